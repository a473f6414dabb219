//! Prints a plan in each of its forms.

use std::io::Write;

use forge_records::{
    Error, Result,
    stream::{self, Stream, Writer},
    text::printable_line,
};
use serde_json::json;

use super::{
    Plan, Run,
    records::{PlanRecord, RunRecord},
};

impl Plan {
    /// A header, a line for each run, and an end line.
    pub fn write_stream(&self, output: &mut dyn Write) -> Result<()> {
        let mut fields = json!(PlanRecord { root: Some(self.binding.root.clone()), ..self.record::<()>(None) });
        // The envelope states the version.
        fields.as_object_mut().and_then(|fields| fields.shift_remove("version"));
        let mut writer = Writer::open(output, Stream::Plan, &fields)?;
        self.runs.iter().try_for_each(|run| writer.lines(&self.run_line(run)))?;
        writer.close()
    }

    /// The `run` lines alone, which hold none of the answers.
    pub fn write_runs(&self, output: &mut dyn Write) -> Result<()> {
        self.runs.iter().try_for_each(|run| output.write_all(&self.run_line(run))).map_err(Error::output)
    }

    /// One object on one line.
    pub fn write_object(&self, output: &mut dyn Write) -> Result<()> {
        let runs = self.runs.iter().map(|run| self.run_record(run, &self.assignment(run).worker_input));
        crate::write_line(output, &self.record(Some(runs.collect())))
    }

    /// What a person needs to approve it.
    pub fn to_text(&self) -> String {
        let Self { id, binding, model, repetitions, cases, runs, .. } = self;
        let lines = [
            format!("Plan   {}", id.0),
            format!("Tree   {} at {}", binding.root, binding.snapshot_id),
            format!("Model  {} {} {}", model.provider, model.name, json!(model.settings)),
            format!("Runs   {} (cases {} × repetitions {repetitions} × 2 arms)", runs.len(), cases.len()),
            String::new(),
            "Nothing was run. Save the plan with --output or `>`, then give a runner its --runs-of.".to_owned(),
        ];
        lines.iter().map(|line| format!("{}\n", printable_line(line))).collect()
    }

    fn run_line(&self, run: &Run) -> Vec<u8> {
        let record = self.run_record(run, &self.assignment(run).worker_input);
        let alone = RunRecord { plan_id: Some(self.id.clone()), binding: Some(self.binding.clone()), ..record };
        let mut line = Vec::new();
        stream::encode(&mut line, "run", &alone);
        line
    }
}
