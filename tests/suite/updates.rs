//! An update gives the bytes of a whole link, and reads only what a change affects.

use std::{collections::BTreeSet, sync::Mutex};

use forge_link::Base;
use forge_parse::Parsed;
use forge_records::{
    digest::Hash,
    graph::{FileId, Graph},
    scan::{FileRecord, Scan, ScanHeader, snapshot_id},
};
use forge_scan::{Survey, Tree};
use forge_stacks::{format_of, linkers};
use proptest::{prelude::*, sample::Index};

use crate::{
    graph_cases::all_cases,
    support::{Repo, seeded},
};

/// A repository in memory. It keeps the manifest that it was first given.
#[derive(Clone)]
struct Version {
    header: ScanHeader,
    files: Vec<(FileRecord, String)>,
}

/// What an update gave, with the files whose facts it read.
struct Update {
    bytes: Vec<u8>,
    read: BTreeSet<String>,
}

impl Version {
    fn new(files: &[(&str, &str)]) -> Self {
        let repo = Repo::new(files);
        let (scan, _) = forge_scan::scan(&Tree::at(repo.root.clone()), &Survey::default()).unwrap();
        let with_text = |record: FileRecord| {
            let text = repo.read(&record.path);
            (record, text)
        };
        Self { header: scan.header, files: scan.files.into_iter().map(with_text).collect() }
    }

    /// Writes a file or, without a text, removes it.
    fn with(&self, path: &str, text: Option<&str>) -> Self {
        let mut next = self.clone();
        let neighbour = self.files.iter().find(|(record, _)| *record.path >= *path).or(self.files.last());
        let component = neighbour.and_then(|(record, _)| record.component.clone());
        next.files.retain(|(record, _)| record.path != path);
        if let Some(text) = text {
            let (hash, size, adapter) = (Hash::of(text.as_bytes()), text.len() as u32, format_of(path).adapter);
            next.files.push((FileRecord { path: path.to_owned(), hash, size, component, adapter }, text.to_owned()));
            next.files.sort_by(|a, b| a.0.path.cmp(&b.0.path));
        }
        next
    }

    /// Also returns the files whose facts `work` read.
    fn parsed<T>(&self, work: impl FnOnce(Parsed) -> T) -> (T, BTreeSet<String>) {
        let files: Vec<FileRecord> = self.files.iter().map(|(record, _)| record.clone()).collect();
        let scan_id = snapshot_id(&self.header.origin, files.iter().map(|file| (&*file.path, file.hash)));
        let scan = Scan { header: ScanHeader { scan_id, ..self.header.clone() }, files, skipped: Vec::new() };
        let read = Mutex::new(BTreeSet::new());
        let load = |file: FileId| {
            let (record, text) = &self.files[file.index()];
            read.lock().unwrap().insert(record.path.clone());
            format_of(&record.path).parse(text.as_bytes())
        };
        let result = work(Parsed::on_demand(&scan, &load));
        (result, read.into_inner().unwrap())
    }

    fn link_whole(&self) -> (Base, Vec<u8>) {
        let ((graph, memory), _) = self.parsed(|parsed| linkers().link_for_updates(parsed));
        (Base { tables: graph.base().clone(), memory }, bytes_of(&graph))
    }

    fn update(&self, base: &Base) -> Option<Update> {
        let (graph, read) = self.parsed(|parsed| linkers().update(base, &parsed));
        Some(Update { bytes: bytes_of(&graph?), read })
    }
}

/// The stream, and the ways through the graph that the stream does not show.
fn bytes_of(graph: &Graph) -> Vec<u8> {
    let mut bytes = Vec::new();
    graph.write(&mut bytes).unwrap();
    for node in graph.nodes() {
        let incoming: Vec<_> = node.incoming().map(|edge| (edge.from().index, edge.kind(), edge.position())).collect();
        let unresolved: Vec<_> = node.unresolved().map(|entry| entry.name()).collect();
        bytes.extend(format!("{incoming:?} {unresolved:?}\n").bytes());
    }
    for file in graph.files() {
        bytes.extend(format!("{:?}\n", file.nodes().map(|node| node.index).collect::<Vec<_>>()).bytes());
    }
    bytes
}

/// Updates each version from the other's base. Returns the update to `after`, if no new base was due.
#[track_caller]
fn check_both_ways(name: &str, before: &Version, after: &Version) -> Option<Update> {
    let [(first_base, first), (second_base, second)] = [before, after].map(Version::link_whole);
    let (forward, backward) = (after.update(&first_base), before.update(&second_base));
    for (update, whole) in [(&forward, second), (&backward, first)] {
        let Some(update) = update else { continue };
        let [updated, whole] = [&update.bytes, &whole].map(|bytes| String::from_utf8_lossy(bytes));
        let difference = updated.lines().zip(whole.lines()).find(|(one, other)| one != other);
        assert_eq!(difference, None, "{name}: the update differs from a whole link");
    }
    forward
}

/// Changes a file in a way that `choice` picks.
fn edited(version: &Version, (record, text): &(FileRecord, String), kind: u8, choice: Index) -> Version {
    let mut lines: Vec<&str> = text.lines().collect();
    let line = choice.index(lines.len().max(1));
    let text = match kind {
        0 => return version.with(&record.path, None),
        1 if !lines.is_empty() => {
            lines.remove(line);
            lines.join("\n")
        }
        2 if record.path.ends_with(".java") => text.replacen('{', "{\n class Added {} void added() {}\n", 1),
        2 => format!("function added() {{}}\n{text}"),
        3 => text.replace("'/", "'/other/").replace("\"/", "\"/other/") + "\n",
        _ => String::new(),
    };
    // A file that comes first gives every other one a new id.
    version.with(&record.path, Some(&text)).with("0.md", (choice.index(2) == 0).then_some("# First"))
}

/// `FORGE_UPDATES` sets how many edits are tried.
#[test]
fn any_edit_of_a_case_gives_the_bytes_of_a_whole_link() {
    let (cases, updates) = (all_cases(), Mutex::new(0));
    let count = std::env::var("FORGE_UPDATES").map_or(200, |count| count.parse().unwrap());
    seeded(count, (any::<[Index; 3]>(), 0..5u8), |([case, file, choice], kind)| {
        let case = case.get(&cases);
        let before = Version::new(&case.files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>());
        let file = file.get(&before.files);
        let name = format!("{}, edit {kind} of {}", case.name, file.0.path);
        let update = check_both_ways(&name, &before, &edited(&before, file, kind, choice));
        *updates.lock().unwrap() += u32::from(update.is_some());
    });
    assert!(updates.into_inner().unwrap() > count / 3, "most edits needed a new base");
}

const PROJECT: [(&str, &str); 21] = [
    ("README.md", "# Shed"),
    ("api/pom.xml", "<project><groupId>shed</groupId><artifactId>api</artifactId></project>"),
    ("api/src/Apart.java", "package shed; class Apart { void rest() { rest(); } }"),
    ("api/src/Base.java", "package shed; class Base { Saw tool() { return null; } void take(Object any) {} }"),
    ("api/src/Drill.java", "package shed; class Drill { void use() {} }"),
    ("api/src/Middle.java", "package shed; class Middle extends Base {}"),
    ("api/src/Paths.java", "package shed; class Paths { static final String TOOLS = \"/tools\"; }"),
    (
        "api/src/Routes.java",
        "package shed; import org.springframework.web.bind.annotation.*;
         @RestController class Routes { @GetMapping(Paths.TOOLS) void list() {} }",
    ),
    ("api/src/Saw.java", "package shed; class Saw { void use() {} }"),
    (
        "api/src/User.java",
        "package shed; import other.*;
         class User { void work(Middle shelf) { shelf.tool().use(); shelf.take(\"\"); new Rake(); shelf.lock.open(); } }",
    ),
    ("api/src/other/Rake.java", "package other; public class Rake {}"),
    ("web/apart.ts", "export function rest() { rest() }"),
    ("web/barrel/index.ts", "export * from '../first'; export * from '../unused'"),
    ("web/first.ts", "export function pick() {}"),
    ("web/main.ts", "import { pick } from './barrel'; import { load } from './wrap'; pick(); load('/tools'); shared()"),
    ("web/package.json", "{\"dependencies\": {\"axios\": \"1\"}}"),
    ("web/resource.ts", "export class Resource { constructor(private path: string) {} all() { fetch(this.path) } }"),
    ("web/second.ts", "export function pick() {}"),
    ("web/tools.ts", "import { Resource } from './resource'; new Resource('/tools').all()"),
    ("web/unused.ts", "export function wait() {}"),
    ("web/wrap.ts", "export function load(url: string) { return fetch(url) }"),
];

/// Each changes what another file means: a name, a path, what to replace in it or nothing for a new file, and with what.
const ACROSS_FILES: [(&str, &str, &str, &str); 14] = [
    ("a return type", "api/src/Base.java", "Saw tool", "Drill tool"),
    ("an overload", "api/src/Base.java", "void take", "void take(String text) {} void take"),
    ("an override", "api/src/Middle.java", "{}", "{ Drill tool() { return null; } }"),
    ("a supertype", "api/src/Middle.java", "extends Base", ""),
    ("an inherited field", "api/src/Base.java", "void take", "Lock lock; class Lock { void open() {} } void take"),
    ("a constant", "api/src/Paths.java", "/tools", "/gear"),
    ("a class that shadows another", "api/src/Rake.java", "", "package shed; class Rake {}"),
    ("a namesake", "api/test/Saw.java", "", "package shed; class Saw { void use() {} }"),
    ("a barrel", "web/barrel/index.ts", "first", "second"),
    ("an export that a barrel passes on", "web/first.ts", "pick", "other"),
    ("a module that shadows another", "web/barrel.ts", "", "export function pick() {}"),
    ("a global", "web/globals.d.ts", "", "declare function shared(): void"),
    ("the body of a wrapper", "web/wrap.ts", "fetch(url)", "fetch('/v2' + url)"),
    ("the body of a base class", "web/resource.ts", "this.path", "this.path + '/all'"),
];

#[test]
fn an_edit_reaches_the_files_that_it_affects_and_no_others() {
    let before = Version::new(&PROJECT);
    for (name, path, old, new) in ACROSS_FILES {
        let text = PROJECT.iter().find(|file| file.0 == path).map_or(new.to_owned(), |file| file.1.replace(old, new));
        let update = check_both_ways(name, &before, &before.with(path, Some(&text)));
        let read = update.unwrap_or_else(|| panic!("{name} needed a new base")).read;
        assert!(read.len() > 1 && !read.iter().any(|path| path.to_lowercase().contains("apart")), "{name}: {read:?}");
    }
}

#[test]
fn an_edit_of_prose_reads_nothing_else() {
    let before = Version::new(&PROJECT);
    let update = check_both_ways("prose", &before, &before.with("README.md", Some("# Tool shed"))).unwrap();
    assert_eq!(update.read, BTreeSet::from(["README.md".to_owned()]));
}

#[test]
fn an_edit_behind_a_barrel_spares_those_who_use_its_other_names() {
    let before = Version::new(&PROJECT);
    let after = before.with("web/unused.ts", Some("function first() {}\nexport function wait() { first() }"));
    let read = check_both_ways("behind a barrel", &before, &after).unwrap().read;
    assert!(!read.contains("web/main.ts"), "{read:?}");
}
