//! The places that could use a node in a way that the map does not follow. Start at [`to_node`].
//!
//! An answer may say that there is no use only if there is no such place. Equal names prove nothing, so a lead never
//! becomes an edge: it only says where to look.

use forge_lookup::{reach, source};
use forge_parse::words::Field;
use forge_records::{
    FileType,
    graph::{EdgeKind, File, FileStatus, Node, NodeKind, SymbolKind},
    paths,
    scan::SkipReason,
};
use forge_select::checks::words::Names;
use forge_stacks::{
    conventions::{self, Conventions, Imports, Spelling, conventions_of, module_name},
    format_of,
};
use forge_store::Map;
use forge_wording::count;
use rustc_hash::FxHashSet;
use schemars::JsonSchema;
use serde::Serialize;

use crate::frameworks;

/// Of the files whose words have a name, this many are read for the line. The others are leads as a whole.
const MOST_READ: usize = 300;
const MOST_NAMED_IN_SUMMARY: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
pub struct Lead<'a> {
    /// A file, or a directory that was skipped.
    #[serde(rename = "file")]
    pub path: &'a str,
    /// The first line to look at.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    pub reason: LeadReason,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum LeadReason {
    /// The file hands on the target's module as a whole.
    WholeModule,
    /// The file has the name, and lies in another repository, which needs a package of the target's.
    OtherRepository,
    /// The file has the name, and is not analysed, or only in part.
    Unparsed,
    /// The file is analysed, and has the name where no edge starts.
    Named,
    /// The target is declared in a way that a framework or library may call.
    Framework,
    /// It was not opened.
    Skipped,
}

struct Search<'a> {
    map: &'a Map,
    /// Those of the target's language. Without them, as for endpoints, any code can name it.
    conventions: Option<&'static Conventions>,
    spellings: Vec<Spelling>,
    /// `None` for several endpoints.
    target: Option<Node<'a>>,
}

/// With `is_thorough`, the lines of analysed files are searched too. That finds namesakes as well as uses, so it is
/// for an answer that would otherwise be empty.
pub fn to_node<'a>(map: &'a Map, target: Node<'a>, is_thorough: bool) -> Vec<Lead<'a>> {
    let mut leads = elsewhere(map, target, is_thorough);
    leads.extend(own_file(target));
    if let Some((file, at)) = target.file().zip(target.location())
        && is_thorough
        && frameworks::may_call(map, target)
    {
        leads.push(Lead { path: file.path(), line: Some(at.line), reason: LeadReason::Framework });
    }
    tidy(&mut leads);
    leads
}

/// Keeps the first lead of each file, and puts the likeliest kinds first.
pub fn tidy(leads: &mut Vec<Lead>) {
    leads.sort_by_key(|lead| lead.path);
    leads.dedup_by_key(|lead| lead.path);
    leads.sort_by_key(|lead| lead.reason);
}

/// The target's file, if that is not analysed, or only in part.
pub fn own_file(target: Node<'_>) -> Option<Lead<'_>> {
    let file = target.file().filter(|file| file.status() != FileStatus::Analyzed)?;
    Some(Lead { path: file.path(), line: None, reason: LeadReason::Unparsed })
}

fn elsewhere<'a>(map: &'a Map, target: Node<'a>, is_thorough: bool) -> Vec<Lead<'a>> {
    let Some(file) = target.file() else { return Vec::new() };
    match target.kind() {
        NodeKind::Endpoint => return to_endpoints(map, &[target], is_thorough),
        NodeKind::File | NodeKind::Symbol | NodeKind::Store | NodeKind::UiComponent => {}
        _ => return Vec::new(),
    }
    // What is nested in a function is not used from outside by its name.
    if reach::runner(target).is_some_and(|runner| runner.kind() != NodeKind::UiComponent) && !is_member(target) {
        return Vec::new();
    }
    let search = Search {
        map,
        conventions: conventions_of(file.path()),
        spellings: spellings(target, file),
        target: Some(target),
    };
    let mut leads = whole_imports(target, file);
    leads.extend(search.run(is_thorough));
    leads
}

/// The places that have the last word of the path of one of the endpoints, outside the requests of the map.
pub fn to_endpoints<'a>(map: &'a Map, endpoints: &[Node<'a>], is_thorough: bool) -> Vec<Lead<'a>> {
    let mut words: Vec<&str> = endpoints.iter().filter_map(|endpoint| last_word(endpoint.name())).collect();
    words.sort_unstable();
    words.dedup();
    let spellings = words.into_iter().map(|word| Spelling::Segment(word.to_owned())).collect();
    Search { map, conventions: None, spellings, target: None }.run(is_thorough)
}

/// The leads to a target and to what reaches it. Each search reads the words of every file, so only the nearest
/// callers have one.
pub fn to_callers<'a>(map: &'a Map, callers: impl Iterator<Item = Node<'a>>, endpoints: &[Node<'a>]) -> Vec<Lead<'a>> {
    const MOST_CALLERS: usize = 64;
    let symbols = callers.filter(|node| !matches!(node.kind(), NodeKind::File | NodeKind::Endpoint)).take(MOST_CALLERS);
    let mut leads: Vec<Lead> = symbols
        .flat_map(|node| to_node(map, node, node.incoming().all(|edge| edge.kind() == EdgeKind::Contains)))
        .collect();
    if !endpoints.is_empty() {
        leads.extend(to_endpoints(map, endpoints, false));
    }
    leads
}

/// The last segment of a route that is plain text.
pub fn last_word(route: &str) -> Option<&str> {
    route.split('/').skip(1).filter(|segment| !segment.is_empty() && !segment.contains(['{', '*'])).last()
}

/// A sentence to append, which says where to look.
pub fn sentence(leads: &[Lead]) -> String {
    if leads.is_empty() {
        return String::new();
    }
    let places: Vec<String> = leads.iter().take(MOST_NAMED_IN_SUMMARY).map(Lead::place).collect();
    let more = if leads.len() > places.len() { " and more" } else { "" };
    format!(
        " {} that the map does not follow might hold a use: {}{more}.",
        count(leads.len(), "place"),
        places.join(", ")
    )
}

/// Whether a node is a file that is imported by its path, or what such a file could export.
pub fn is_importable(node: Node) -> bool {
    node.file().and_then(imports_of).is_some()
        && matches!(node.kind(), NodeKind::File | NodeKind::Symbol | NodeKind::Store | NodeKind::UiComponent)
        && is_outermost(node)
}

fn imports_of(file: File) -> Option<&'static Imports> {
    conventions_of(file.path())?.imports.as_ref()
}

fn is_outermost(node: Node) -> bool {
    node.kind() == NodeKind::File || node.parent().is_some_and(|parent| parent.kind() == NodeKind::File)
}

fn is_member(node: Node) -> bool {
    matches!(node.symbol_kind(), Some(SymbolKind::Method | SymbolKind::Field))
}

fn spellings(target: Node, file: File) -> Vec<Spelling> {
    match conventions_of(file.path()) {
        Some(conventions) => (conventions.spellings)(target, file),
        None if target.kind() == NodeKind::File => vec![Spelling::Module(module_name(file.path()).to_owned())],
        None => vec![Spelling::Word(target.name().to_owned())],
    }
}

/// The files that hand on the target's module as a whole, and have no edge to the target.
fn whole_imports<'a>(target: Node<'a>, file: File<'a>) -> Vec<Lead<'a>> {
    if target.kind() == NodeKind::File || !is_importable(target) {
        return Vec::new();
    }
    let users: FxHashSet<_> = target.incoming().filter_map(|edge| Some(edge.from().file()?.id)).collect();
    let mut leads = Vec::new();
    for import in file.node().incoming().filter(|edge| edge.kind() == EdgeKind::Imports) {
        if let Some(importer) = import.from().file().filter(|importer| !users.contains(&importer.id))
            && import.metadata().contains_key("whole")
        {
            let line = import.position().map(|at| at.line);
            leads.push(Lead { path: importer.path(), line, reason: LeadReason::WholeModule });
        }
    }
    leads
}

impl<'a> Search<'a> {
    fn run(&self, is_thorough: bool) -> Vec<Lead<'a>> {
        let graph = &self.map.graph;
        let names = Names::new(self.spellings.iter().map(Spelling::text));
        let (mut leads, mut read, dependents) = (Vec::new(), 0, self.dependent_repositories());
        for file in graph.files() {
            let has_edges = conventions::all().any(|stack| stack.linked_adapters.contains(&file.adapter()));
            let is_foreign = dependents.iter().any(|repository| paths::within(repository, file.path()).is_some());
            let is_analysed = has_edges && file.status() == FileStatus::Analyzed && !is_foreign;
            if is_analysed && !is_thorough || !names.occur_in(file) || !self.can_be_named_in(file.path()) {
                continue;
            }
            let reason = match (is_foreign, is_analysed) {
                (true, _) => LeadReason::OtherRepository,
                (_, true) => LeadReason::Named,
                (_, false) => LeadReason::Unparsed,
            };
            read += 1;
            match (read <= MOST_READ).then(|| source::text(self.map, file)) {
                Some(Ok(text)) => {
                    let line = self.first_line(file, &text, is_analysed);
                    leads.extend(line.map(|line| Lead { path: file.path(), line: Some(line), reason }));
                }
                _ => leads.push(Lead { path: file.path(), line: None, reason }),
            }
        }
        let skipped = graph.skipped().filter(|&(path, reason)| self.may_hide_a_use(path, reason));
        leads.extend(skipped.map(|(path, _)| Lead { path, line: None, reason: LeadReason::Skipped }));
        leads
    }

    /// The other repositories of a system that may need a package of the target's, at any remove.
    fn dependent_repositories(&self) -> Vec<&'a str> {
        let (graph, origin) = (&self.map.graph, &self.map.graph.header().origin);
        let Some(own) = self.target.and_then(Node::file).filter(|_| origin.is_system()) else { return Vec::new() };
        let (mut found, mut next) = (vec![origin.repository_at(own.path())], 0);
        let unsure: Vec<_> = graph.unresolved().filter(|entry| entry.from().kind() == NodeKind::Package).collect();
        while let Some(&used) = found.get(next) {
            let repository = |node: Node<'a>| node.file().map(|file| origin.repository_at(file.path()));
            let builds = graph.files_below(used).filter(|file| format_of(file.path()).is_build_file());
            let packages = builds.flat_map(File::nodes).filter(|node| node.kind() == NodeKind::Package);
            let users = packages.flat_map(Node::incoming).map(|edge| edge.from());
            let possible = unsure.iter().filter(|entry| entry.candidates().any(|it| repository(it) == Some(used)));
            for user in users.chain(possible.map(|entry| entry.from())).filter_map(repository) {
                if !found.contains(&user) {
                    found.push(user);
                }
            }
            next += 1;
        }
        found.split_off(1)
    }

    fn can_be_named_in(&self, path: &str) -> bool {
        match self.conventions {
            Some(conventions) => conventions.can_be_named_in(path),
            None => conventions::may_send_requests(path),
        }
    }

    fn may_hide_a_use(&self, path: &str, reason: SkipReason) -> bool {
        let name = paths::file_name(path);
        let may_be_directory = !name.contains('.') && FileType::of(path).is_none() && !matches!(name, "doc" | "docs");
        // A library's bundle and the declarations that a tool writes use nothing of the repository.
        let is_source = || self.can_be_named_in(path) && !name.contains(".min.") && !conventions::only_declares(path);
        match reason {
            SkipReason::Unreadable | SkipReason::ManifestExclusion | SkipReason::OutsideComponents => {
                may_be_directory || is_source()
            }
            SkipReason::Ignored => path.split('/').any(|it| it == "src") && (may_be_directory || is_source()),
            SkipReason::SizeLimit | SkipReason::Binary | SkipReason::Data => is_source(),
            // A long line may be in source, but outside the target's component it is in a bundle, which imports nothing.
            SkipReason::Minified => {
                let root = self.target.and_then(Node::component).map(|component| component.root.normalized());
                is_source() && root.is_none_or(|root| paths::within(&root, path).is_some())
            }
            _ => false,
        }
    }

    /// The first line that has a spelling, and that the map does not account for.
    fn first_line(&self, file: File, text: &str, is_analysed: bool) -> Option<u32> {
        let known = KnownLines::of(file, self.target)?;
        let is_own = self.target.and_then(Node::file).is_some_and(|own| own.id == file.id);
        let is_build_file = format_of(file.path()).is_build_file();
        let is_export = |line: &str| imports_of(file).is_some_and(|imports| (imports.is_export)(line));
        // There, a call that may be the repository's own has an edge or is unresolved.
        let are_calls_known = is_analysed && conventions_of(file.path()).is_some_and(|it| it.is_resolved_by_types);
        let is_lead = |&(line, number): &(&str, u32)| {
            let is_comment = Field::of(line) == Field::Comment;
            let has = |spelling: &Spelling| match spelling {
                Spelling::Module(name) => {
                    let is_path = |before: &str, after: &str| {
                        let quotes = ['\'', '"', '`'];
                        let is_whole_string = before.ends_with(quotes) && after.starts_with(quotes);
                        // A framework may name a file alone, such as a middleware.
                        is_whole_string && self.target.is_some_and(|it| it.kind() == NodeKind::File)
                            || before.ends_with('/') && (after.starts_with(quotes) || after.starts_with(['.', '?']))
                    };
                    !is_own && !known.imports.contains(&number) && occurs(line, name, is_path)
                }
                Spelling::Word(_) | Spelling::Property(_) if known.has_namesake || known.uses.contains(&number) => {
                    false
                }
                Spelling::Word(_) if is_own && is_export(line) => false,
                Spelling::Word(name) => {
                    let is_in_string = |before: &str| before.matches('"').count() % 2 == 1;
                    if are_calls_known
                        && self.target.is_some_and(|it| it.symbol_kind() == Some(SymbolKind::Constructor))
                    {
                        return false;
                    }
                    occurs(line, name, |before, after| {
                        !are_calls_known || !after.starts_with('(') || is_in_string(before)
                    })
                }
                Spelling::Property(name) => !is_analysed && !is_build_file && occurs(line, name, |_, _| true),
                Spelling::Segment(word) => {
                    let is_path = |before: &str, after: &str| before.ends_with('/') || after.starts_with('/');
                    !known.uses.contains(&number) && !known.imports.contains(&number) && occurs(line, word, is_path)
                }
            };
            !is_comment && self.spellings.iter().any(has)
        };
        text.lines().zip(1..).find(is_lead).map(|(_, number)| number)
    }
}

/// The lines of a file on which the map knows what a name means.
#[derive(Default)]
struct KnownLines {
    uses: FxHashSet<u32>,
    imports: FxHashSet<u32>,
    /// Whether the name of an outermost target is another's in the whole file.
    has_namesake: bool,
}

impl KnownLines {
    /// `None` if the whole file is accounted for.
    fn of(file: File, target: Option<Node>) -> Option<Self> {
        let mut known = Self::default();
        if target.is_some_and(|target| target.index == file.node().index) {
            return None;
        }
        for node in file.nodes() {
            let imports = node.outgoing().filter(|edge| edge.kind() == EdgeKind::Imports);
            known.imports.extend(imports.filter_map(|edge| Some(edge.position()?.line)));
            let extent = node.location().into_iter().flat_map(|it| it.start_line..=it.end_line);
            let Some(target) = target else {
                match node.kind() {
                    NodeKind::Endpoint => return None,
                    NodeKind::HttpCall | NodeKind::Page => known.uses.extend(extent),
                    _ => {}
                }
                continue;
            };
            let is_namesake = |other: Node| other.is_named(target.name());
            if node.index == target.index && node.kind() != NodeKind::File {
                known.uses.extend(extent);
            } else if is_namesake(node) || matches!(node.kind(), NodeKind::Test | NodeKind::TestSuite) {
                known.uses.extend(node.location().map(|it| it.line));
            }
            for edge in node.outgoing().filter(|edge| is_namesake(edge.to())) {
                known.uses.extend(edge.position().map(|at| at.line));
                known.has_namesake |=
                    edge.to().index != target.index && is_outermost(edge.to()) && is_outermost(target);
            }
        }
        Some(known)
    }
}

/// Whether a line has a whole word whose surroundings fit.
fn occurs(line: &str, word: &str, fits: impl Fn(&str, &str) -> bool) -> bool {
    let continues = |character: char| character.is_alphanumeric() || matches!(character, '_' | '$');
    line.match_indices(word).any(|(at, _)| {
        let (before, after) = (&line[..at], &line[at + word.len()..]);
        !before.ends_with(|it| continues(it) && it != '$') && !after.starts_with(continues) && fits(before, after)
    })
}

impl Lead<'_> {
    pub fn place(&self) -> String {
        self.line.map_or_else(|| self.path.to_owned(), |line| format!("{}:{line}", self.path))
    }
}
