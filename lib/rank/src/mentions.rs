//! Finds what a task names exactly: node ids, paths, stack frames, routes and symbols. Start at [`Mentions::find`].

use std::cell::OnceCell;

use forge_lookup::target;
use forge_parse::words::{self, Field, Parts, PathField};
use forge_records::{
    Adapter,
    graph::{File, Graph, Node, NodeKind, SymbolKind, Term},
    paths,
};
use forge_select::checks::is_test_path;
use forge_stacks::{
    format_of,
    traces::{self, Frame},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::wording;

/// A name or path that fits more files than this is an ordinary word.
const MOST_FILES: usize = 4;
/// Bounds the searches for a pasted report.
const MOST_LOOKUPS: usize = 200;

pub struct Mention<'a> {
    pub node: Node<'a>,
    pub reason: String,
    /// The line that a stack frame or a `path:line` points at.
    pub line: Option<u32>,
    pub is_frame: bool,
}

#[derive(Default)]
pub struct Mentions<'a, 't> {
    /// In the order of the task, but frames always from the innermost outward.
    pub found: Vec<Mention<'a>>,
    /// The tokens that led to them.
    pub named: Vec<&'t str>,
    /// The task without its stack frames and paths, whose words would only mislead. Beside a mention, the same
    /// goes for stock phrases and for the exceptions of libraries.
    pub prose: String,
}

impl<'a, 't> Mentions<'a, 't> {
    pub fn find(graph: &'a Graph, task: &'t str) -> Self {
        let (by_name, tried, foreign_exceptions, mentions) = Default::default();
        let telling = |piece: &&str| Parts::of(piece).words().any(wording::is_telling);
        let is_one_word = pieces(task).filter(telling).take(2).count() == 1;
        let mut finder = Finder { graph, by_name, tried, foreign_exceptions, is_one_word, mentions };
        for line in task.lines().map(str::trim) {
            if !finder.stack_frame(line) {
                finder.sentence(line);
            }
        }
        if task.lines().map(str::trim).any(traces::ends_innermost) {
            let frames: Vec<Mention> = finder.mentions.found.extract_if(.., |mention| mention.is_frame).collect();
            finder.mentions.found.extend(frames.into_iter().rev());
        }
        if !finder.mentions.found.is_empty() {
            finder.drop_boilerplate();
        }
        finder.mentions
    }
}

struct Finder<'a, 't> {
    graph: &'a Graph,
    by_name: OnceCell<FxHashMap<&'a str, Vec<File<'a>>>>,
    tried: FxHashSet<(Option<&'t str>, &'t str)>,
    /// The pieces that name an exception which is not declared here.
    foreign_exceptions: FxHashSet<&'t str>,
    /// Whether the task has a single telling word, which a capital letter is then enough to make a name.
    is_one_word: bool,
    mentions: Mentions<'a, 't>,
}

impl<'a, 't> Finder<'a, 't> {
    /// False for a line that is no frame of a stack trace.
    fn stack_frame(&mut self, text: &'t str) -> bool {
        match traces::frame(text) {
            None => return false,
            Some(Frame::Foreign) => {}
            Some(_) if !self.may_try(None, text) => {}
            Some(Frame::Qualified { path, line }) => {
                let files = self.files_at(&path).into_iter().filter(|file| file.path().ends_with(&path)).collect();
                self.add_files(files, Some(line), true);
            }
            Some(Frame::Installed { package, path, line }) => {
                let is_it = |node: &Node| {
                    node.kind() == NodeKind::Package
                        && package
                            .strip_suffix(node.name())
                            .is_some_and(|start| start.is_empty() || start.ends_with('/'))
                };
                let roots = self.graph.nodes().filter(is_it).filter_map(Node::file).map(|it| paths::parent(it.path()));
                let files = roots.filter_map(|root| self.graph.file_at(&paths::child(root, path))).collect();
                self.add_files(files, Some(line), true);
            }
            Some(Frame::Located { path, line, function }) => {
                let has_file = self.add_files(self.files_at(path), line, true);
                // A bundle hides the file, but may keep the name.
                if !has_file && function.len() > 3 && !self.symbol(function, true) {
                    self.symbol(last_name(function), false);
                }
            }
        }
        true
    }

    fn sentence(&mut self, line: &'t str) {
        let mut method = None;
        for raw in pieces(line) {
            let piece = raw.trim_start_matches(['`', '(', '[']).trim_end_matches(['`', ')', ']', '.', ':', '!', '?']);
            if self.id(raw.trim_matches('`')) || self.id(piece) || self.place(piece) {
                continue;
            }
            let is_lone_type = self.is_one_word && piece.starts_with(char::is_uppercase);
            let is_code = raw.starts_with('`') || raw.contains("()") || is_lone_type;
            if self.route(method, piece) || self.symbol(piece.split('(').next().unwrap_or(piece), is_code) {
                // A plain word that happens to be a name is still a word to search for.
                if !piece.chars().skip(1).all(char::is_lowercase) {
                    words::tokens(piece, |token| self.mentions.named.push(token));
                }
            } else if is_exception(piece) && !self.mentions.named.contains(&last_name(piece)) {
                self.foreign_exceptions.insert(raw);
            }
            method = matches!(piece, "GET" | "POST" | "PUT" | "PATCH" | "DELETE" | "HEAD").then_some(piece);
            if method.is_none() || !line.contains('/') {
                self.mentions.prose.extend([raw, " "]);
            }
        }
        self.mentions.prose.push('\n');
    }

    fn drop_boilerplate(&mut self) {
        let pieces = self.mentions.prose.split_inclusive([' ', '\n']);
        let prose: String = pieces.filter(|piece| !self.foreign_exceptions.contains(piece.trim_end())).collect();
        self.mentions.prose = traces::stock_phrases().fold(prose, |prose, phrase| prose.replace(phrase, ""));
    }

    fn id(&mut self, text: &'t str) -> bool {
        let is_in_file = text.split_once('#').is_some_and(|(path, _)| self.graph.file_at(path).is_some());
        let Some(node) = is_in_file.then(|| self.graph.node_with_id(text)).flatten() else { return false };
        self.add(node, "exact-id".to_owned());
        true
    }

    fn place(&mut self, text: &str) -> bool {
        let (path, line) = traces::split_line(text);
        let is_path = path.contains(['.', '/', '\\']) || format_of(path).adapter != Adapter::Text;
        is_path && !traces::is_library(path) && self.add_files(self.files_at(path), line, false)
    }

    /// Reads a path or a URL. A proxy or a context path may have put segments before the route.
    fn route(&mut self, method: Option<&'t str>, text: &'t str) -> bool {
        const LONGEST_PREFIX: usize = 2;
        let path = text.split_once("://").map_or(Some(text), |(_, rest)| rest.find('/').map(|at| &rest[at..]));
        let Some(path) = path.filter(|path| path.starts_with('/') && self.may_try(method, path)) else { return false };
        for (at, _) in path.match_indices('/').take(1 + LONGEST_PREFIX) {
            let mut nodes = target::routes_matching(self.graph, [method.unwrap_or(""), &path[at..]].join(" ").trim());
            // A route of variables alone fits anything.
            nodes.retain(|node| node.name().split('/').skip(1).any(|own| own.starts_with(char::is_alphanumeric)));
            if !nodes.is_empty() {
                for node in nodes {
                    self.add(node, format!("exact-route:{}", node.name()));
                }
                return true;
            }
        }
        false
    }

    /// Reads `name`, `Owner.name`, `Owner#name` and `Owner::name`. A plain word counts only if it `is_code`.
    fn symbol(&mut self, text: &'t str, is_code: bool) -> bool {
        let mut names = text.rsplit(['.', '#', ':']).filter(|name| !name.is_empty());
        let (Some(name), owner) = (names.next(), names.next()) else { return false };
        let parts = Parts::of(name);
        let is_name = parts.is_compound() || owner.is_some() || (is_code && wording::is_telling(parts.joined()));
        if !is_name || text.contains('/') || !self.may_try(owner, name) {
            return false;
        }
        // The terms say which files to look in, which saves reading every node.
        let term = words::term(parts.joined());
        let holds = |terms: &[Term], field: usize| Term::find(terms, term).is_some_and(|term| term.1[field] > 0);
        let may_declare = |file: &File| {
            holds(file.terms(), Field::Declared as usize) || holds(file.path_terms(), PathField::Name as usize)
        };
        let declared_in = |file: File<'a>| {
            let mut named = file.nodes().filter(|node| node.is_named(name) && is_declaration(*node));
            named.find(|node| owner.is_none_or(|owner| is_owned_by(*node, owner))).or_else(|| {
                let is_file_name = owner.is_none() && parts.is_compound() && paths::stem(file.path()) == name;
                is_file_name.then(|| file.node())
            })
        };
        let mut nodes: Vec<Node> = self.graph.files().filter(may_declare).filter_map(declared_in).collect();
        // A type or function is meant before the fields and the test doubles that share its name.
        let standing = |node: &Node| {
            let is_value = matches!(node.symbol_kind(), Some(SymbolKind::Field | SymbolKind::Variable));
            (node.file().is_some_and(|file| is_test_path(file.path())), is_value)
        };
        let best = nodes.iter().map(standing).min();
        nodes.retain(|node| Some(standing(node)) == best);
        if nodes.is_empty() || nodes.len() > MOST_FILES {
            // The member may be one that the task asks to add.
            return owner.is_some_and(|owner| self.symbol(owner, false));
        }
        for node in nodes {
            self.add(node, format!("exact-symbol:{name}"));
        }
        true
    }

    /// The files whose paths end most like `path`, which may be absolute, a URL, or only a name.
    fn files_at(&self, path: &str) -> Vec<File<'a>> {
        let path = path.split('?').next().unwrap_or(path).replace('\\', "/");
        if let Some(file) = self.graph.file_at(&path) {
            return vec![file];
        }
        let by_name = self.by_name.get_or_init(|| {
            let mut by_name: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for file in self.graph.files() {
                by_name.entry(paths::file_name(file.path())).or_default().push(file);
            }
            by_name
        });
        let wanted = || path.rsplit('/').filter(|segment| !matches!(*segment, "" | "." | ".." | "@" | "~"));
        let shared = |file: &File| {
            let count = file.path().rsplit('/').zip(wanted()).take_while(|(own, wanted)| own == wanted).count();
            let is_enough = count >= 2 || count == wanted().count() || !file.path().contains('/');
            if is_enough { count } else { 0 }
        };
        let files = by_name.get(paths::file_name(&path)).map_or(&[][..], Vec::as_slice);
        let most = files.iter().map(shared).max().filter(|&most| most > 0);
        files.iter().filter(|file| Some(shared(file)) == most).copied().collect()
    }

    fn add_files(&mut self, files: Vec<File<'a>>, line: Option<u32>, is_frame: bool) -> bool {
        if files.is_empty() || files.len() > MOST_FILES {
            return false;
        }
        for file in files {
            let kind = if is_frame { "stack-frame" } else { "exact-path" };
            let reason = line.map_or_else(|| kind.to_owned(), |line| format!("{kind}:line {line}"));
            let node = line.and_then(|line| target::at_line(file, line)).unwrap_or(file.node());
            if self.mentions.found.len() < MOST_LOOKUPS {
                self.mentions.found.push(Mention { node, reason, line, is_frame });
            }
        }
        true
    }

    fn add(&mut self, node: Node<'a>, reason: String) {
        self.mentions.found.push(Mention { node, reason, line: None, is_frame: false });
    }

    /// False for a repeat, and once the task has had its share of searches.
    fn may_try(&mut self, qualifier: Option<&'t str>, text: &'t str) -> bool {
        self.tried.len() < MOST_LOOKUPS && self.tried.insert((qualifier, text))
    }
}

/// Cuts at spaces and at what cannot be part of a name or path. Ideographs are set apart from their neighbours.
fn pieces(text: &str) -> impl Iterator<Item = &str> {
    let is_gap = |c: char| c.is_whitespace() || "\"',;<>“”‘’，。：；、（）「」！？".contains(c);
    text.split(is_gap).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let starts_ideographic = words::is_ideographic(rest.chars().next()?);
            let is_file = paths::extension(rest).len() > 1 && rest.contains('/') && !starts_ideographic;
            let end = rest.find(|c| !is_file && words::is_ideographic(c) != starts_ideographic);
            let piece;
            (piece, rest) = rest.split_at(end.unwrap_or(rest.len()));
            Some(piece)
        })
    })
}

/// Such as `java.lang.NullPointerException` and `TypeError`, but not `handleError`.
fn is_exception(text: &str) -> bool {
    let name = last_name(text);
    let has_ending = |ending: &&str| name.strip_suffix(ending).is_some_and(|_| text != *ending);
    name.starts_with(char::is_uppercase) && ["Exception", "Error"].iter().any(has_ending)
}

fn last_name(qualified: &str) -> &str {
    qualified.rsplit('.').next().unwrap_or(qualified)
}

fn is_declaration(node: Node) -> bool {
    use NodeKind::{Dependency, Endpoint, File, HttpCall, Page};
    !matches!(node.kind(), File | Endpoint | HttpCall | Page | Dependency)
}

/// The owner may be the declaration around the node, a variable of its type, its file or its package.
fn is_owned_by(node: Node, owner: &str) -> bool {
    let path = node.file().map_or("", File::path);
    let parent = node.parent().map_or("", Node::name);
    [node.receiver().unwrap_or(parent), paths::stem(path), paths::file_name(paths::parent(path))]
        .iter()
        .any(|name| name.eq_ignore_ascii_case(owner))
}
