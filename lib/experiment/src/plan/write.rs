//! Prints a plan in each of its forms.

use std::io::Write;

use forge_records::{
    Error, Result,
    stream::{self, Stream, Writer},
    text::printable_line,
};
use forge_wording::count;
use serde_json::json;

use super::{
    Plan, Run,
    records::{PlanRecord, RunRecord},
};
use crate::statistics::{self, FEWEST_UNEQUAL_CASES};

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

    /// The `run` lines alone, which hold none of the expected files.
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
        let Self { id, binding, repetitions, cases, runs, .. } = self;
        let mut lines = vec![format!("Plan   {}", id.0), format!("Tree   {} at {}", binding.root, binding.snapshot_id)];
        for (side, (_, arm)) in self.sides().iter().enumerate() {
            lines.push(format!("Arm    {}: {}", arm.name, self.describe_arm(side)));
        }
        let with_oracle = cases.iter().filter(|case| case.oracle.is_some()).count();
        lines.extend([
            format!("Runs   {} (cases {} × repetitions {repetitions} × 2 arms)", runs.len(), cases.len()),
            format!(
                "Judge  hidden tests in {with_oracle} of the cases, and a reviewer in {}",
                cases.len() - with_oracle
            ),
            String::new(),
            self.sensitivity(),
            "Nothing was run. Save the plan with --output or `>`, then give a runner its --runs-of.".to_owned(),
        ]);
        lines.iter().map(|line| format!("{}\n", printable_line(line))).collect()
    }

    /// How large a difference in success this many cases could show, in a sentence.
    pub fn sensitivity(&self) -> String {
        let cases = count(self.cases.len(), "case");
        match statistics::detectable_difference(self.cases.len()) {
            Some(share) => format!(
                "With {cases}, a difference in success shows 4 times in 5 only if one arm does better in {:.0}% of such \
                 cases, and worse in none.",
                share * 100.0
            ),
            None => format!("With {cases}, no difference in success can be shown; it takes {FEWEST_UNEQUAL_CASES}."),
        }
    }

    /// All that decides how the workers of one side are called.
    pub(crate) fn describe_arm(&self, side: usize) -> String {
        let (model, (_, arm)) = (self.model_of(side), &self.sides()[side]);
        let packet = if arm.has_packet() { "a packet" } else { "no packet" };
        let instructions = arm.instructions.as_ref().map(|text| format!(", and the instructions {}", json!(text)));
        let settings = json!(model.settings);
        format!("{} {} {settings} with {packet}{}", model.provider, model.name, instructions.unwrap_or_default())
    }

    fn run_line(&self, run: &Run) -> Vec<u8> {
        let record = self.run_record(run, &self.assignment(run).worker_input);
        let alone = RunRecord { plan_id: Some(self.id.clone()), binding: Some(self.binding.clone()), ..record };
        let mut line = Vec::new();
        stream::encode(&mut line, "run", &alone);
        line
    }
}
