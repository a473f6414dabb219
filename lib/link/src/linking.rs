//! Runs the linkers, over a whole repository or over what has changed since its base. Start at [`Linkers::link`].
//!
//! Both take the same steps: a whole link is an update from an empty base.

use std::{
    collections::BTreeSet,
    panic::{self, AssertUnwindSafe},
};

use forge_parse::{Facts, Parsed, Problem};
use forge_records::{
    Adapter,
    graph::{Diagnostic, FileId, Graph, GraphHeader, Limitation, Node, Notes, Severity},
    scan::Scan,
};
use itertools::Itertools;
use rayon::prelude::*;

use crate::{
    Base, Fragment, Key, Limitations, Memory, Repository,
    assembly::{Assembly, Unsorted},
    changes::{Changes, State},
    declarations::{self, Ids},
    http::{self, Hosting, Traffic, instances},
    memory::{Account, ReadLists, Recorder, Run, SavedPart, lock},
    parts::{self, Part},
    reads::{self, Read},
    system::Share,
};

/// An update links at most this share of the files. Past that a new base costs little more, and later updates less.
const LARGEST_SHARE_TO_UPDATE: f64 = 0.25;
/// So many files are updated however small the repository is.
const ALWAYS_FEW: usize = 64;

/// Links one language, or one kind of build or deployment. It is run again only if one of its files has to be linked, or
/// if something else that it read has changed.
pub struct Linker {
    /// The kinds of the bodies that it gives to [`Repository::link_each`] or [`Repository::sift`].
    pub bodies: &'static [&'static str],
    /// Names what a file with such a body offers to others, each with its [`place`](crate::Offer::place).
    pub offers: fn(&Facts, &mut dyn FnMut(Key, u32)),
    pub link: for<'a> fn(&Repository<'a>) -> Vec<Fragment<'a>>,
    pub limitations: &'static [Limitations],
}

impl Linker {
    /// A linker that reads all its files at once, as suits the few files of a build.
    pub const fn of_whole(
        link: for<'a> fn(&Repository<'a>) -> Vec<Fragment<'a>>,
        limitations: &'static [Limitations],
    ) -> Self {
        Self { bodies: &[], offers: |_, _| {}, link, limitations }
    }

    pub(crate) fn links(&self, facts: &Facts) -> bool {
        self.bodies.contains(&facts.body_kind())
    }
}

pub struct Linkers {
    pub all: Vec<&'static Linker>,
    /// How the applications of each stack serve requests.
    pub hostings: Vec<&'static Hosting>,
    /// The key of the node that stands for a package in the repositories that need it as a library.
    pub published_as: fn(Node) -> Option<String>,
}

/// What a linker gave, now or for the base.
#[derive(Default)]
pub(crate) struct Output<'a> {
    pub parts: Vec<Part<'a>>,
    reads: Vec<Read>,
    /// Whether what it says of HTTP may differ from what it said for the base.
    has_other_traffic: bool,
    has_failed: bool,
}

/// What one go at linking gives.
struct Outcome {
    rows: Unsorted,
    /// The encoded account, if the reads were recorded.
    account: Vec<u8>,
    /// The encoded share, if this is one repository of a system.
    share: Vec<u8>,
    /// Whether every linker came to its end, and all that was prepared for the base still holds.
    is_sound: bool,
}

impl Linkers {
    /// Equal facts give an equal graph, whatever the number of threads. `traffic` is routed beside that of the files.
    pub fn link(&self, parsed: &Parsed, traffic: Traffic) -> Graph {
        if parsed.scan.header.origin.is_system() {
            return self.link_members(parsed, |_, member| self.link(member, Traffic::default()));
        }
        let empty = Base::default();
        let changes = Changes::since(&empty, parsed, &self.all);
        let outcome = self.run(&Repository::new(parsed, &changes, None, None), &Account::default(), traffic, None);
        outcome.rows.into_graph().with_appendix(outcome.share.into())
    }

    /// Like [`Self::link`], and gives what makes the graph's base fit for [`Self::update`].
    pub fn link_for_updates(&self, parsed: Parsed) -> (Graph, Memory) {
        let (empty, recorder) = (Base::default(), Recorder::new(parsed.scan.files.len()));
        let changes = Changes::since(&empty, &parsed, &self.all);
        let repository = Repository::new(&parsed, &changes, None, Some(&recorder));
        let Outcome { rows, account, share, is_sound } =
            self.run(&repository, &Account::default(), Traffic::default(), Some(&recorder));
        drop(repository);
        parsed.free();
        let (graph, memory) = rayon::join(
            || rows.into_graph().with_appendix(share.into()),
            || Memory {
                offers: changes.into_offers(),
                reads: ReadLists::new(recorder.reads),
                reads_on_behalf: ReadLists::new(recorder.reads_on_behalf),
                account: account.into(),
            },
        );
        (graph, if is_sound { memory } else { Memory::default() })
    }

    /// The graph that [`Self::link`] would give, as a new top layer over the base. `None` if a new base is due.
    pub fn update(&self, base: &Base, parsed: &Parsed) -> Option<Graph> {
        let account: Account = postcard::from_bytes(&base.memory.account).ok()?;
        let (files, manifest) = (&parsed.scan.files, &parsed.scan.header.origin.manifest);
        if account.manifest != Some(manifest.hash()) || base.tables.node_count() == 0 {
            return None;
        }
        let most = ALWAYS_FEW.max((files.len() as f64 * LARGEST_SHARE_TO_UPDATE) as usize);
        let changes = Changes::since(base, parsed, &self.all);
        let to_link = changes.states.iter().filter(|&&state| state != State::Fresh).count();
        let may_clash = || account.has_odd_paths || !Ids::new(files).odd_paths.is_empty();
        if to_link > most || changes.affect(&account.preparation) || (changes.has_other_paths && may_clash()) {
            return None;
        }
        let repository = Repository::new(parsed, &changes, Some(&account.sifts), None);
        let outcome = self.run(&repository, &account, Traffic::default(), None);
        outcome.is_sound.then(|| outcome.rows.into_graph().with_appendix(outcome.share.into()))
    }

    fn run<'a>(
        &self,
        repository: &Repository<'a>,
        before: &Account<'a>,
        mut traffic: Traffic,
        recorder: Option<&Recorder>,
    ) -> Outcome {
        let (scan, changes) = (repository.parsed.scan, repository.changes);
        let ids = Ids::new(&scan.files);
        let linkers = self.all.par_iter().enumerate();
        let (files, outputs): (_, Vec<Output>) = rayon::join(
            || declarations::of_files(repository, &ids),
            || linkers.map(|(index, linker)| output_of(repository, linker, before.runs.get(index))).collect(),
        );
        let mut assembly = Assembly::new(repository, &ids, files);
        let mut placed = assembly.pour(outputs.iter().flat_map(|output| &output.parts));
        let has_same_traffic = !outputs.iter().any(|output| output.has_other_traffic);
        let settled = || {
            instances::settle(placed.par_iter().map(|placed| assembly.report(placed)).collect(), &mut traffic);
            traffic
        };
        let mut share = Vec::new();
        let join_output = match before.runs.last().filter(|run| has_same_traffic && !changes.affect(&run.reads)) {
            _ if scan.header.origin.is_member => {
                share = parts::encode(&Share {
                    declaration_counts: changes.declaration_counts.clone(),
                    traffic: settled(),
                });
                Output::default()
            }
            Some(run) => Output { parts: run.parts.iter().map(Part::from_base).collect(), ..Output::default() },
            None => guarded(repository, || vec![http::join(repository, &self.hostings, settled())]),
        };
        placed.extend(assembly.pour(join_output.parts.iter()));

        let problems = problems(repository, before);
        let notes = self.notes(scan, &problems, std::mem::take(&mut assembly.diagnostics));
        let outputs: Vec<&Output> = outputs.iter().chain([&join_output]).collect();
        let is_sound = !repository.needs_whole_link() && !outputs.iter().any(|output| output.has_failed);
        let account = recorder.map_or_else(Vec::new, |recorder| {
            let mut node_ids = placed.into_iter().map(|placed| placed.node_ids);
            let account = Account {
                manifest: Some(notes.header.manifest_hash),
                has_odd_paths: !ids.odd_paths.is_empty(),
                preparation: lock(&recorder.preparation).iter().copied().sorted_unstable().dedup().collect(),
                sifts: std::mem::take(&mut lock(&recorder.sifts)),
                problems,
                runs: outputs.iter().map(|output| output.to_run(&mut node_ids)).collect(),
            };
            postcard::to_stdvec(&account).expect("every list has a known length")
        });
        Outcome { rows: assembly.finish(notes), account, share, is_sound }
    }

    pub(crate) fn notes(&self, scan: &Scan, problems: &[(FileId, Vec<Problem>)], of_linkers: Vec<Diagnostic>) -> Notes {
        let mut diagnostics = Vec::new();
        for (file, problems) in problems {
            diagnostics.extend(problems.iter().map(|problem| problem.in_file(&scan.files[file.index()].path)));
        }
        diagnostics.extend(scan.skipped.iter().filter_map(|skipped| skipped.warning()));
        diagnostics.extend(of_linkers);
        diagnostics.sort_by(|a, b| a.file.cmp(&b.file));
        diagnostics.dedup();

        let adapters = adapters_in_use(scan);
        let lists = self.all.iter().flat_map(|linker| linker.limitations);
        let limitations = (lists.copied().flatten().filter(|(adapter, _)| adapters.contains(adapter)))
            .map(|&(adapter, message)| Limitation { adapter, message: message.to_owned() })
            .collect();
        let versions = adapters.into_iter().map(|adapter| (adapter, env!("CARGO_PKG_VERSION").to_owned())).collect();
        let header = GraphHeader::new(scan.header.scan_id.clone(), scan.header.origin.clone(), versions);
        Notes { header, diagnostics, limitations }
    }
}

impl Output<'_> {
    /// `node_ids` gives those of each part in turn.
    fn to_run(&self, node_ids: &mut impl Iterator<Item = Vec<forge_records::graph::NodeId>>) -> Run<'_> {
        let mut parts = Vec::new();
        for (Part { saved, .. }, node_ids) in self.parts.iter().zip(node_ids) {
            if !saved.rows.is_empty() || !saved.traffic.is_empty() {
                let (rows, traffic) = (saved.rows[..].into(), saved.traffic[..].into());
                parts.push(SavedPart { file: saved.file, rows, traffic, node_ids });
            }
        }
        Run { reads: self.reads.clone(), parts }
    }
}

/// The parts of a linker, in the order of their files and then those of no file. Those that still hold come from the base.
fn output_of<'a>(repository: &Repository<'a>, linker: &Linker, before: Option<&Run<'a>>) -> Output<'a> {
    let Some(before) = before else {
        let mut output = guarded(repository, || (linker.link)(repository));
        output.parts.sort_by_key(|part| (part.saved.file.is_none(), part.saved.file));
        return output;
    };
    let changes = repository.changes;
    let mut to_link = changes.files_that_are(State::Changed).chain(changes.files_that_are(State::Stale));
    let must_run = to_link.any(|file| linker.links(repository.parsed.facts(file))) || changes.affect(&before.reads);
    let mut output = if must_run { guarded(repository, || (linker.link)(repository)) } else { Output::default() };
    output.has_other_traffic = output.parts.iter().any(|part| !part.saved.traffic.is_empty());
    let mut parts: Vec<(Option<FileId>, Part)> = output.parts.drain(..).map(|part| (part.saved.file, part)).collect();
    for saved in &before.parts {
        let file = saved.file.and_then(|former| changes.present_ids[former.index()]);
        let holds = match saved.file {
            Some(_) => file.is_some_and(|file| changes.states[file.index()] == State::Fresh),
            None => !must_run,
        };
        if holds {
            parts.push((file, Part::from_base(saved)));
        } else {
            output.has_other_traffic |= !saved.traffic.is_empty();
        }
    }
    parts.sort_by_key(|&(file, _)| (file.is_none(), file));
    output.parts = parts.into_iter().map(|(_, part)| part).collect();
    output
}

/// Runs a linker or the join. A fault in it costs only what it would have added.
pub(crate) fn guarded<'a>(repository: &Repository<'a>, link: impl FnOnce() -> Vec<Fragment<'a>>) -> Output<'a> {
    let (result, reads) = reads::collect(|| panic::catch_unwind(AssertUnwindSafe(link)));
    let has_failed = result.is_err();
    let fragments = result.unwrap_or_else(|_| {
        let mut fragment = Fragment::default();
        fragment.diagnostic(Severity::Error, "linker-fault", None, "a linker failed, so the map lacks its edges");
        vec![fragment]
    });
    let parts = fragments.into_par_iter().map(|fragment| Part::new(repository, fragment)).collect();
    Output { parts, reads, has_other_traffic: true, has_failed }
}

/// What the parsers found wrong in the present files, sorted by file.
fn problems(repository: &Repository, before: &Account) -> Vec<(FileId, Vec<Problem>)> {
    let changes = repository.changes;
    let kept = before.problems.iter().filter_map(|(former, problems)| Some((changes.if_unchanged(*former)?, problems)));
    let new = changes.files_that_are(State::Changed).map(|file| (file, &repository.parsed.facts(file).problems));
    let all = kept.merge_by(new, |a, b| a.0 < b.0).filter(|(_, problems)| !problems.is_empty());
    all.map(|(file, problems)| (file, problems.clone())).collect()
}

fn adapters_in_use(scan: &Scan) -> BTreeSet<Adapter> {
    let declared =
        scan.header.origin.manifest.components.iter().flat_map(|component| component.adapters.iter().copied());
    let mut adapters: BTreeSet<Adapter> = declared.collect();
    adapters.extend(scan.files.iter().map(|file| file.adapter).dedup());
    adapters
}
