//! Reads facts out of the files that products export. Start at [`collect`]. Collectors contact nothing.

mod docker;
mod http;
mod nuxt;
mod predicates;
mod runtime;
mod spring;

use std::{
    fmt,
    fs::File,
    io::{self, BufRead, BufReader, Read, Take},
    marker::PhantomData,
    path::Path,
};

use forge_records::{
    Error, Result,
    digest::Hasher,
    graph::Graph,
    manifest::{ArtifactFormat, Ownership},
    paths,
};
use forge_store::Map;
use rustc_hash::FxHashSet;
use serde::{
    Deserialize, Deserializer,
    de::{DeserializeOwned, MapAccess, SeqAccess, Visitor, value},
};

use crate::{
    redaction,
    runtime::{Details, Fact, FactKind},
};

const LARGEST_ARTIFACT: u64 = 256 << 20;
const MOST_FACTS: usize = 50_000;

/// Where an export was made.
pub struct Place<'a> {
    pub graph: &'a Graph,
    /// The tree, or the copy of it, whose files the export names.
    pub root: &'a Path,
    pub component: &'a str,
}

impl<'a> Place<'a> {
    /// The place of an export in or beside the mapped tree. Unless a `component` is named, it is about the one that
    /// holds the file, or else the first.
    pub fn of(map: &'a Map, file: &Path, component: Option<&str>) -> Result<Self> {
        let manifest = map.graph.manifest();
        let path = file.strip_prefix(&map.root).ok().and_then(Path::to_str).unwrap_or_default();
        let component = match component {
            Some(id) => manifest.require_component(id)?,
            None => &manifest.components[Ownership::new(manifest)?.owner(path).unwrap_or(0)],
        };
        Ok(Self { graph: &map.graph, root: &map.root, component: &component.id })
    }
}

/// The facts of one observation, each once and in the order found.
#[derive(Default)]
pub struct Collected {
    pub facts: Vec<Fact>,
    seen: FxHashSet<Fact>,
    empty_artifacts: Vec<String>,
    is_cut: bool,
}

impl Collected {
    pub fn limitations(&self) -> Vec<String> {
        let empty = self.empty_artifacts.iter().map(|name| format!("{name} holds no facts"));
        empty.chain(self.is_cut.then(|| format!("only the first {MOST_FACTS} facts are kept"))).collect()
    }
}

/// Adds the facts of one export to `collected`, and returns the export's digest.
pub fn collect(format: ArtifactFormat, path: &Path, place: &Place, collected: &mut Collected) -> Result<String> {
    let name = path.strip_prefix(place.root).unwrap_or(path).to_string_lossy();
    if forge_records::secrets::is_secret_path(&name) {
        return Err(Error::input(format!("{name} has the name of a secret, so it is not opened; rename it")));
    }
    let unreadable = |cause: io::Error| Error::unreadable(&name, &cause);
    let file = File::open(path).map_err(unreadable)?;
    let state = || file.metadata().map(|it| it.is_file().then(|| (it.len(), it.modified().ok()))).map_err(unreadable);
    let before = state()?;
    let too_large = || Error::input(format!("{name} is larger than the limit of 256 MiB"));
    if before.is_some_and(|(size, _)| size > LARGEST_ARTIFACT) {
        return Err(too_large());
    }

    let mut input = BufReader::new(Hashing((&file).take(LARGEST_ARTIFACT + 1), Hasher::default()));
    if input.fill_buf().map_err(unreadable)?.starts_with("\u{feff}".as_bytes()) {
        input.consume(3);
    }
    let mut sink = Sink { place, directory: paths::parent(&name), collected, is_empty: true };
    let result = match format {
        ArtifactFormat::NuxtComponents => text(&mut input).and_then(|text| nuxt::components(&text, &mut sink)),
        ArtifactFormat::NuxtImports => text(&mut input).and_then(|text| nuxt::imports(&text, &mut sink)),
        ArtifactFormat::SpringMappings => json(&mut input).and_then(|export| spring::mappings(export, &mut sink)),
        ArtifactFormat::SpringBeans => json(&mut input).and_then(|export| spring::beans(export, &mut sink)),
        ArtifactFormat::DockerInspect => json(&mut input).map(|export| docker::containers(export, &mut sink)),
        ArtifactFormat::HttpTrace => json(&mut input).and_then(|export| http::requests(export, &mut sink)),
        ArtifactFormat::ForgeRuntime => json(&mut input).and_then(|export| runtime::facts(export, &mut sink)),
    };
    let (is_empty, Hashing(rest, hasher)) = (sink.is_empty, input.into_inner());
    if rest.limit() == 0 {
        return Err(too_large());
    }
    result.map_err(|problem| Error::input(format!("{name} is not the export that its format names: {problem}")))?;
    if state()? != before {
        return Err(Error::failed(format!("{name} changed while it was read")));
    }
    if is_empty {
        collected.empty_artifacts.push(redaction::name(&name));
    }
    Ok(hasher.finish().digest())
}

/// What is wrong with an export.
type Outcome<T = ()> = std::result::Result<T, String>;

/// Takes the facts of one export. All that reaches a report passes through here and is redacted.
struct Sink<'a> {
    place: &'a Place<'a>,
    /// Where the export lies, from the root.
    directory: &'a str,
    collected: &'a mut Collected,
    is_empty: bool,
}

impl Sink<'_> {
    fn add(&mut self, kind: FactKind, name: &str, mut details: Details) {
        const LONGEST_LIST: usize = 200;
        let Details { export_name, method, path, r#type, scope, state, service, dependencies, networks, .. } =
            &mut details;
        let lists = [dependencies, networks].into_iter().flatten().flat_map(|list| {
            list.truncate(LONGEST_LIST);
            list
        });
        for text in [export_name, method, path, r#type, scope, state, service].into_iter().flatten().chain(lists) {
            *text = redaction::name(text);
        }
        let fact = Fact::new(kind, redaction::name(name), self.place.component.to_owned(), details);
        self.is_empty = false;
        let Collected { facts, seen, is_cut, .. } = &mut *self.collected;
        if facts.len() == MOST_FACTS {
            *is_cut |= !seen.contains(&fact);
        } else if seen.insert(fact.clone()) {
            facts.push(fact);
        }
    }

    /// A route or a request.
    fn add_http(&mut self, kind: FactKind, method: &str, path: String, status: Option<u16>) {
        let (name, method) = (format!("{method} {path}"), Some(method.to_owned()));
        self.add(kind, &name, Details { method, path: Some(path), status, ..Details::default() });
    }
}

/// Reads as a stream, so that the bodies and headers that are skipped never fill memory.
fn json<T: DeserializeOwned>(input: impl Read) -> Outcome<T> {
    serde_json::from_reader(input).map_err(|cause| cause.to_string())
}

/// An export that is parsed whole. One past the limit is not, since its syntax tree would take many times as much.
fn text(input: &mut BufReader<Hashing<Take<&File>>>) -> Outcome<String> {
    let text = io::read_to_string(&mut *input).map_err(|cause| cause.to_string())?;
    if input.get_ref().0.limit() == 0 { Err("it is too large".to_owned()) } else { Ok(text) }
}

struct Hashing<R>(R, Hasher);

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&length| self.1.update(&buffer[..length]))
    }
}

/// An object or an array. Unlike an untagged enum, it does not hold the whole input to find out which.
enum Either<O, E> {
    Object(O),
    Array(Vec<E>),
}

impl<'de, O: Deserialize<'de>, E: Deserialize<'de>> Deserialize<'de> for Either<O, E> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        struct Shape<T>(PhantomData<T>);

        impl<'de, O: Deserialize<'de>, E: Deserialize<'de>> Visitor<'de> for Shape<Either<O, E>> {
            type Value = Either<O, E>;

            fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
                formatter.write_str("an object or an array")
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> std::result::Result<Self::Value, A::Error> {
                O::deserialize(value::MapAccessDeserializer::new(map)).map(Either::Object)
            }

            fn visit_seq<A: SeqAccess<'de>>(self, entries: A) -> std::result::Result<Self::Value, A::Error> {
                Vec::deserialize(value::SeqAccessDeserializer::new(entries)).map(Either::Array)
            }
        }
        deserializer.deserialize_any(Shape::<Self>(PhantomData))
    }
}
