//! The settings that a Spring application runs with, from its `application*` and `bootstrap*` files.

use forge_link::{
    Repository,
    http::{Values, url},
};
use forge_parse::config::placeholders;
use forge_records::{graph::FileId, paths};

use crate::jvm::parse::spring::canonical_key;

/// Placeholders can form a cycle.
const MOST_LOOKUPS: usize = 32;
const PORTS: [&str; 3] = ["server.port", "quarkus.http.port", "micronaut.server.port"];

#[derive(Default)]
pub struct Settings<'a> {
    /// Under the profiles that the files themselves activate, by canonical key.
    pub values: Values,
    /// The ports of the other profiles.
    other_ports: Vec<&'a str>,
}

/// One document of a file.
struct Document<'a> {
    /// From the file's name.
    profile: Option<&'a str>,
    /// Whether its file lies beside the application, and not among what is packed into it.
    is_external: bool,
    entries: Vec<(&'a str, &'a str)>,
}

impl<'a> Settings<'a> {
    /// Later files override earlier ones.
    pub fn new(repository: &Repository<'a>, files: impl Iterator<Item = FileId>) -> Self {
        let mut documents: Vec<Document> = files.flat_map(|file| documents(repository, file)).collect();
        let mut settings = Self::default();
        let unconditional = documents.iter().filter(|it| it.profile.is_none() && it.conditions().next().is_none());
        for document in unconditional {
            settings.take(document);
        }

        let active = settings.active_profiles();
        let place = |profile: &str| active.iter().position(|active| active == profile);
        let is_active = |profile: &str| place(profile).is_some();
        // The files of a profile override the plain ones, and those of the last profile all others.
        documents.sort_by_key(|document| (document.is_external, document.profile.map(place)));
        for document in &documents {
            let mut conditions = document.conditions().peekable();
            let is_met = conditions.peek().is_none() || conditions.any(|condition| holds(condition, is_active));
            if is_met && document.profile.is_none_or(is_active) {
                settings.take(document);
            } else {
                let ports = document.entries.iter().filter(|(key, _)| PORTS.contains(key));
                settings.other_ports.extend(ports.map(|(_, port)| port));
            }
        }
        settings
    }

    fn take(&mut self, document: &Document) {
        for &(key, value) in &document.entries {
            self.values.insert(key.to_owned(), value.to_owned());
        }
    }

    /// Those that are included, then those that are activated, each followed by the members of its group.
    fn active_profiles(&self) -> Vec<String> {
        let names = |key: &str| -> Vec<String> {
            let list = self.list(key).join(",");
            list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect()
        };
        let mut waiting = [names("spring.profiles.include"), names("spring.profiles.active")].concat();
        if waiting.is_empty() {
            waiting = names("spring.profiles.default");
        }
        if waiting.is_empty() {
            waiting.push("default".to_owned());
        }
        waiting.reverse();
        let mut active = Vec::new();
        while let Some(profile) = waiting.pop() {
            if !active.contains(&profile) {
                waiting.extend(names(&format!("spring.profiles.group.{}", canonical_key(&profile))).into_iter().rev());
                active.push(profile);
            }
        }
        active
    }

    /// The value of a canonical key, with placeholders filled in.
    pub fn get(&self, key: &str) -> Option<String> {
        Some(fill_in(&self.values, self.values.get(key)?))
    }

    /// The items of a list, or the one value.
    pub fn list(&self, key: &str) -> Vec<String> {
        self.get(key).into_iter().chain((0..).map_while(|index| self.get(&format!("{key}[{index}]")))).collect()
    }

    /// What comes before every mapping in a URL. `None` if that is known only at run time.
    pub fn context_path(&self) -> Option<String> {
        const KEYS: [&str; 6] = [
            "server.servlet.contextpath",
            "server.contextpath",
            "spring.webflux.basepath",
            "spring.mvc.servlet.path",
            "quarkus.http.rootpath",
            "micronaut.server.contextpath",
        ];
        let parts = KEYS.map(|key| self.get(key).unwrap_or_default());
        Some(url::join(parts.iter().map(String::as_str))).filter(|path| !path.contains('$'))
    }

    /// The ports of all profiles. `None` is one that is chosen at run time.
    pub fn ports(&self) -> impl Iterator<Item = Option<u16>> {
        let usual = PORTS.iter().find_map(|&key| self.values.get(key)).map_or("8080", String::as_str);
        [usual]
            .into_iter()
            .chain(self.other_ports.iter().copied())
            .map(|it| fill_in(&self.values, it).parse().ok().filter(|&port| port != 0))
    }

    pub fn states_port(&self) -> bool {
        PORTS.iter().any(|&key| self.values.contains_key(key))
    }
}

/// Fills in each `${key:default}`. One with neither a value nor a default stays.
pub fn fill_in(values: &Values, text: &str) -> String {
    fill_in_within(values, text, &mut { MOST_LOOKUPS })
}

fn fill_in_within(values: &Values, text: &str, lookups: &mut usize) -> String {
    placeholders::replace(text, |inner| {
        *lookups = lookups.checked_sub(1)?;
        let (key, default) = inner.split_once(':').map_or((inner, None), |(key, default)| (key, Some(default)));
        let value = values.get(&*canonical_key(key)).map(String::as_str).or(default)?;
        Some(fill_in_within(values, value, lookups))
    })
}

impl Document<'_> {
    /// The profile expressions, of which one must hold.
    fn conditions(&self) -> impl Iterator<Item = &str> {
        let is_condition =
            |key: &str| key.starts_with("spring.config.activate.") || key.split('[').next() == Some("spring.profiles");
        self.entries.iter().filter(move |(key, _)| is_condition(key)).map(|(_, value)| *value)
    }
}

/// Whether a profile expression holds.
fn holds(expression: &str, is_active: impl Fn(&str) -> bool) -> bool {
    // No profile can have this name. It stands for brackets whose content holds.
    const TRUE: &str = "*";
    let is_true = |name: &str| name.trim() == TRUE || is_active(name.trim());
    let term = |term: &str| term.trim().strip_prefix('!').map_or_else(|| is_true(term), |name| !is_true(name));
    let flat = |text: &str| text.split([',', '|']).any(|alternative| alternative.split('&').all(term));
    let mut text = expression.to_owned();
    while let Some((before, rest)) = text.rsplit_once('(') {
        let (inside, after) = rest.split_once(')').unwrap_or((rest, ""));
        text = [before, if flat(inside) { TRUE } else { "" }, after].concat();
    }
    flat(&text)
}

/// `main` for `shop/src/main/resources/application.yml`.
fn source_set(path: &str) -> Option<&str> {
    let (_, below) = path.rsplit_once("src/")?;
    let (name, _) = below.split_once('/')?;
    Some(name)
}

/// How strongly a file overrides the others of its module, if Spring Boot loads it outside tests.
pub fn precedence(path: &str) -> Option<impl Ord + use<>> {
    let name = paths::stem(path).split('-').next()?;
    let source_set = source_set(path);
    let is_loaded = matches!(name, "application" | "bootstrap") && source_set.is_none_or(|name| name == "main");
    let is_in_config = paths::file_name(paths::parent(path)) == "config";
    is_loaded.then_some((
        name == "application",
        source_set.is_none(),
        is_in_config,
        paths::extension(path) == "properties",
    ))
}

fn documents<'a>(repository: &Repository<'a>, file: FileId) -> Vec<Document<'a>> {
    let facts = repository.facts(file);
    let Some(settings) = facts.body::<crate::jvm::parse::spring::Settings>() else { return Vec::new() };
    let profile = paths::stem(repository.path(file)).split_once('-').map(|(_, profile)| profile);
    let is_external = source_set(repository.path(file)).is_none();
    let documents = settings.entries.chunk_by(|one, next| one.document == next.document);
    documents
        .map(|all| Document {
            profile,
            is_external,
            entries: all.iter().map(|it| (&facts[it.key], &facts[it.value])).collect(),
        })
        .collect()
}
