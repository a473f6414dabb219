//! The tree that every run starts from: the repository less the benchmark's own files. Start at [`Baseline::of`].
//!
//! Those files are known by their content. A plan does not name them, they may have come through a pipe, and an older
//! plan or a second file of cases gives the answers away just as well.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
};

use forge_lookup::binding::Binding;
use forge_pack::{LARGEST_INPUT, cases::Case};
use forge_records::{Error, Result, paths, typed::Document};
use forge_roles::{LARGEST_DEFINITION, Model};
use forge_scan::{Inputs, Survey, Tree};
use forge_store::Map;
use forge_system::unix;
use rayon::prelude::*;
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    LARGEST_RECORDS,
    plan::{Arms, Plan},
};

pub struct Baseline {
    pub inputs: Inputs,
    /// The benchmark's files inside the root, which a checkout must not hold.
    pub withheld: Vec<String>,
}

impl Baseline {
    /// `named` are files to withhold whatever they hold, such as the one that the output is about to fill.
    /// If the plan's `model` is not known, every file that holds a model is withheld.
    pub fn of(root: &Path, model: Option<&Model>, named: &[&Path]) -> Result<Self> {
        let identity = |path: &Path| fs::metadata(path).ok().map(|metadata| unix::identity(&metadata));
        let named: Vec<_> = named.iter().filter_map(|path| identity(path)).collect();
        let is_withheld = |path: &&String| {
            let absolute = root.join(path);
            identity(&absolute).is_some_and(|identity| named.contains(&identity))
                || belongs_to_benchmark(&absolute, path, model).unwrap_or(false)
        };
        let mut inputs = Inputs::of(root)?;
        let withheld: Vec<String> =
            inputs.files.par_iter().map(|(path, _)| path).filter(is_withheld).cloned().collect();
        inputs.files.retain(|(path, _)| withheld.binary_search(path).is_err());
        Ok(Self { inputs, withheld })
    }

    /// The binding of a map that was made without the withheld files.
    pub(crate) fn binding(&self, map: &Map) -> Result<Binding> {
        match self.withheld.iter().find(|path| map.graph.file_at(path).is_some()) {
            Some(path) => Err(Error::input(format!(
                "the graph maps {path}, which workers must not see; leave out --graph, or move the file and map again"
            ))),
            None => Binding::of(map, &self.inputs),
        }
    }
}

/// It is stale unless `tree` is the one that the plan is bound to. `named` is as for [`Baseline::of`].
pub fn require_bound(plan: &Plan, tree: Tree, named: &[&Path]) -> Result<()> {
    let Baseline { inputs, withheld } = Baseline::of(&tree.root, plan.arms.is_none().then_some(&plan.model), named)?;
    let header = forge_scan::scan(&Tree { withheld, ..tree }, &Survey::default())?.0.header;
    let (origin, manifest) = (&header.origin, &header.origin.manifest);
    let found =
        Binding::new(origin.root.clone(), header.scan_id, inputs.digest(), manifest.hash(), manifest.scenario_hash());
    match differences(&found, &plan.binding) {
        fields if fields.is_empty() => Ok(()),
        fields => Err(Error::stale(format!(
            "the plan's binding is not that of {}: it differs in {}; make a new plan, or leave out --root to score \
             this one as it is",
            found.root,
            fields.join(", ")
        ))),
    }
}

/// The names of the fields in which two bindings differ.
pub(crate) fn differences(one: &Binding, other: &Binding) -> Vec<&'static str> {
    let fields = [
        ("root", one.root != other.root),
        ("snapshotId", one.snapshot_id != other.snapshot_id),
        ("inputDigest", one.input_digest != other.input_digest),
        ("manifestHash", one.manifest_hash != other.manifest_hash),
        ("scenarioHash", one.scenario_hash != other.scenario_hash),
    ];
    fields.into_iter().filter_map(|(name, differs)| differs.then_some(name)).collect()
}

/// `None` for a file that cannot be read as JSON.
fn belongs_to_benchmark(absolute: &Path, path: &str, model: Option<&Model>) -> Option<bool> {
    const START: u64 = 256;
    let (mut file, mut start) = (File::open(absolute).ok()?, Vec::new());
    file.by_ref().take(START).read_to_end(&mut start).ok()?;
    if start.is_empty() {
        // At the end of a pipe, as in `| tee plan.jsonl`, the shell has made the file and nothing has filled it yet.
        let is_named_so = ["plan", "observations"].iter().any(|word| paths::stem(path).contains(word));
        return Some(is_named_so && matches!(paths::extension(path), "json" | "jsonl"));
    }
    if !String::from_utf8_lossy(&start).trim_start_matches('\u{feff}').trim_start().starts_with(['{', '[']) {
        return None;
    }
    let document = Document::from_reader(path, start.chain(file), LARGEST_RECORDS).ok()?;
    let marks: Marks = document.decode_unchecked(document.pieces().ok()?.first()?.get()).ok()?;
    let is_small = document.text().len() as u64 <= LARGEST_DEFINITION;
    Some(
        marks.is_of_a_plan()
            || marks.is_of_swe_bench()
            || (document.text().len() as u64 <= LARGEST_INPUT && Case::all_in(&document).is_ok())
            || (is_small && document.value::<Arms>().is_ok_and(|arms| arms.are_described()))
            || (is_small && document.value::<Model>().is_ok_and(|found| model.is_none_or(|model| found == *model))),
    )
}

/// The fields by which a plan, its runs, their observations and their results are known, and SWE-bench's instances.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Marks {
    plan_id: Option<IgnoredAny>,
    run_id: Option<IgnoredAny>,
    repetitions: Option<IgnoredAny>,
    total_pairs: Option<IgnoredAny>,
    artifact_observed: Option<IgnoredAny>,
    binding: Option<IgnoredAny>,
    plan: Option<Box<Marks>>,
    #[serde(rename = "test_patch")]
    test_patch: Option<IgnoredAny>,
    #[serde(rename = "FAIL_TO_PASS")]
    fail_to_pass: Option<IgnoredAny>,
}

impl Marks {
    fn is_of_swe_bench(&self) -> bool {
        self.test_patch.and(self.fail_to_pass).is_some()
    }

    fn is_of_a_plan(&self) -> bool {
        let is_bound = self.plan_id.and(self.binding).and(self.run_id.or(self.repetitions).or(self.total_pairs));
        is_bound.or(self.run_id.and(self.artifact_observed)).is_some()
            || self.plan.as_ref().is_some_and(|plan| plan.is_of_a_plan())
    }
}
