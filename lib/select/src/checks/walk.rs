//! Follows a change from file to file. Start at [`spread`].
//!
//! Each stack traces the change through its own code. Beside the edges of the map, the spread follows guesses wherever
//! the map is known to be blind.

use std::collections::BTreeSet;

use forge_records::{
    glob::Globs,
    graph::{Edge, EdgeKind, File, FileId, FileStatus, Node, NodeKind},
    paths, text,
    values::entries,
};
use forge_stacks::selection::{Affected, Family, Guess, Reason, Role, Scene, Tracer, Use, role, tokens, words::Names};
use rustc_hash::FxHashMap;

use super::{
    borrowers::{self, borrowers},
    lost_routes::{first_suspect, unanswered_requests},
    readers::readers,
    spread::{Arrival, Spread, user},
    touched::Touched,
};

const LONGEST_SURE_NAME: usize = 24;

pub fn spread<'a>(scene: &'a Scene<'a>, touched: &'a [Touched<'a>]) -> Spread<'a> {
    let tracers = Family::linked().map(|(family, rules)| (family, rules.tracer(scene))).collect();
    let spread = Spread::empty(scene, touched);
    let is_unread = |file: &File| file.status() != FileStatus::Analyzed && Family::rules_of_code(file.path()).is_some();
    let (unread, borrowing) = (scene.graph.files().filter(is_unread).collect(), borrowers::candidates(scene));
    let mut walk =
        Walk { scene, touched, spread, tracers, followed: 0, loaders: FxHashMap::default(), unread, borrowing };
    for (origin, changed) in touched.iter().enumerate() {
        let Some(file) = changed.file else { continue };
        let before = changed.before.text().map(text::decode);
        if walk.tracer(file).is_none_or(|tracer| tracer.start(file, before.as_deref())) {
            walk.add(file, Foothold::at(origin), Reason::Changed);
        } else {
            walk.spread.inert.insert(changed.path);
        }
    }
    // Guesses wait until the edges are exhausted, so that a file's way is a proven one where there is any.
    let mut guessed = walk.spread.arrivals.len();
    walk.follow();
    let mut round: Vec<_> =
        touched.iter().enumerate().map(|(origin, it)| (it.affected(), Foothold::at(origin))).collect();
    walk.add_callers_of_lost_routes();
    walk.add_triggered();
    loop {
        round.extend(walk.spread.arrivals[guessed..].iter().filter_map(|arrival| walk.lead(arrival)));
        guessed = walk.spread.arrivals.len();
        walk.guess(&round);
        round.clear();
        walk.follow();
        let further: Vec<Use> = walk.tracers.iter_mut().flat_map(|(_, tracer)| tracer.guess_further()).collect();
        further.iter().for_each(|&it| walk.add_use(it, Reason::MayUse));
        walk.follow();
        if further.is_empty() && guessed == walk.spread.arrivals.len() {
            break;
        }
    }
    let has_narrowed_checks = entries(&scene.graph.manifest().checks).iter().any(|check| check.files.is_some());
    let typed: Vec<Use> =
        walk.tracers.iter_mut().flat_map(|(_, tracer)| tracer.follow_types(has_narrowed_checks)).collect();
    typed.into_iter().for_each(|it| walk.add_use(it, Reason::UsesTypes));
    let Walk { mut spread, tracers, .. } = walk;
    let typed =
        spread.arrivals.iter().filter(|arrival| arrival.reason == Reason::UsesTypes).map(|arrival| arrival.file);
    let checked = typed.filter(|&file| tracers.iter().any(|(_, tracer)| tracer.checks_types_of(file)));
    spread.type_checked = checked.map(|file| file.id).collect();
    spread
}

struct Walk<'a> {
    scene: &'a Scene<'a>,
    touched: &'a [Touched<'a>],
    spread: Spread<'a>,
    tracers: Vec<(&'static Family, Box<dyn Tracer<'a> + 'a>)>,
    /// How many arrivals have had their edges followed.
    followed: usize,
    /// By a server's component, those that can load it.
    loaders: FxHashMap<usize, BTreeSet<usize>>,
    /// The code of linked stacks that was not read whole.
    unread: Vec<File<'a>>,
    borrowing: Option<Vec<File<'a>>>,
}

/// Where a further step starts.
#[derive(Clone, Copy)]
struct Foothold {
    origin: usize,
    file: Option<FileId>,
    reason: Reason,
}

impl<'a> Walk<'a> {
    fn tracer(&mut self, file: File) -> Option<&mut Box<dyn Tracer<'a> + 'a>> {
        let own = Family::of_code(file.path())?;
        self.tracers.iter_mut().find(|(family, _)| *family == own).map(|(_, tracer)| tracer)
    }

    fn add(&mut self, file: File<'a>, from: Foothold, reason: Reason) {
        if *self.spread.places.entry(file.id).or_insert(self.spread.arrivals.len()) == self.spread.arrivals.len() {
            let reason = reason.max(from.reason);
            self.spread.arrivals.push(Arrival { file, origin: from.origin, previous: from.file, reason });
        }
    }

    /// Adds a file of which nothing is known to be unaffected.
    fn add_whole(&mut self, file: File<'a>, from: Foothold, reason: Reason) {
        if let Some(tracer) = self.tracer(file) {
            tracer.start(file, None);
        }
        self.add(file, from, reason);
    }

    fn add_use(&mut self, Use { user, used }: Use<'a>, reason: Reason) {
        if let Some(from) = self.spread.arrival(used) {
            self.add(user, from.foothold(), reason);
        }
    }

    fn follow(&mut self) {
        loop {
            let uses: Vec<Use> = self.tracers.iter_mut().flat_map(|(_, tracer)| tracer.follow()).collect();
            uses.into_iter().for_each(|it| self.add_use(it, Reason::Uses));
            if self.followed == self.spread.arrivals.len() {
                return;
            }
            while let Some(&from) = self.spread.arrivals.get(self.followed) {
                self.followed += 1;
                let is_traced = Family::rules_of_code(from.file.path()).is_some();
                let edges = from.file.nodes().flat_map(Node::incoming).flat_map(|it| through_event(self.scene, it));
                for edge in
                    edges.filter(|edge| !is_traced || matches!(edge.kind(), EdgeKind::Requests | EdgeKind::Publishes))
                {
                    let Some(user) = user(edge).filter(|user| user.id != from.file.id) else { continue };
                    if !leaves_process(edge) || self.may_be_served(user, from.file) {
                        self.add_whole(user, from.foothold(), Reason::Uses);
                    } else {
                        self.spread.outsiders.push((user, from.origin));
                    }
                }
            }
        }
    }

    /// Whether a test may see a request of this file answered by the server's code. A unit test of a client cannot.
    fn may_be_served(&mut self, client: File, server: File) -> bool {
        let (Some(own), Some(other)) = (client.node().component_index(), server.node().component_index()) else {
            return true;
        };
        let is_akin = Family::of_code(client.path()) == Family::of_code(server.path());
        role::is_test_path(client.path())
            || (is_akin && self.loaders.entry(other).or_insert_with(|| self.scene.loaders([other])).contains(&own))
    }

    /// What guesses go on from. Nothing more follows from a test that its runner's settings affect.
    fn lead(&self, arrival: &Arrival<'a>) -> Option<(Affected<'a>, Foothold)> {
        let file = arrival.file;
        let (role, component) = (self.scene.role(file), file.node().component_index());
        let affected = Affected { path: file.path(), file: Some(file), role, component, reason: arrival.reason };
        (arrival.reason != Reason::RunnerSetup || !self.scene.is_test(file)).then(|| (affected, arrival.foothold()))
    }

    fn guess(&mut self, round: &[(Affected<'a>, Foothold)]) {
        // A file that is read as text differs in its comments too.
        let (as_text, text_footholds): (Vec<_>, Vec<_>) = round.iter().copied().unzip();
        let (as_code, footholds): (Vec<_>, Vec<_>) =
            round.iter().filter(|it| !self.spread.inert.contains(it.0.path)).copied().unzip();
        // Each with whether a tracer has noted it already.
        let mut found: Vec<(Guess, &str, Foothold, bool)> = Vec::new();
        for (family, tracer) in &mut self.tracers {
            for guess in tracer.guess(&as_code) {
                let is_noted = Family::of_code(guess.user.path()) == Some(*family);
                found.push((guess, as_code[guess.used].path, footholds[guess.used], is_noted));
            }
        }
        for guess in self.namesakes(&as_code) {
            found.push((guess, as_code[guess.used].path, footholds[guess.used], false));
        }
        for guess in readers(self.scene, &as_text, &self.spread.inert) {
            found.push((guess, as_text[guess.used].path, text_footholds[guess.used], false));
        }
        for guess in self.borrowing.iter().flat_map(|candidates| borrowers(self.scene, candidates, &as_code)) {
            self.spread.outsiders.push((guess.user, footholds[guess.used].origin));
            if self.scene.role(guess.user) != Role::Build {
                found.push((guess, as_code[guess.used].path, footholds[guess.used], false));
            }
        }
        found.sort_by_key(|(guess, ..)| guess.reason);
        for (guess, used, from, is_noted) in found {
            if guess.is_named {
                self.spread.namers.entry(used).or_default().push(guess.user);
            }
            match self.scene.role(guess.user) {
                _ if is_noted => self.add(guess.user, from, guess.reason),
                Role::Build if Family::of_code(guess.user.path()).is_none() => {
                    self.spread.outsiders.push((guess.user, from.origin))
                }
                _ => self.add_whole(guess.user, from, guess.reason),
            }
        }
    }

    /// The tests that are named after a changed path, and the code that was not read whole and holds an affected name.
    fn namesakes(&self, affected: &[Affected<'a>]) -> Vec<Guess<'a>> {
        let scene = self.scene;
        let changed = affected.iter().zip(0..).filter(|(item, _)| item.is_changed() && item.role != Role::Prose);
        let subjects: FxHashMap<_, usize> =
            changed.map(|(it, index)| ((it.component, role::module_name(it.path)), index)).collect();
        let components: BTreeSet<Option<usize>> = subjects.keys().map(|(component, _)| *component).collect();
        let is_new = |file: &File| !self.spread.places.contains_key(&file.id);
        let (mut guesses, unread) = (Vec::new(), Vec::from_iter(self.unread.iter().copied().filter(is_new)));
        for file in scene.graph.files().filter(|it| components.contains(&it.node().component_index())).filter(is_new) {
            if let Some(&index) =
                role::subject(file.path()).and_then(|it| subjects.get(&(file.node().component_index(), it)))
                && !file
                    .node()
                    .outgoing()
                    .any(|edge| edge.to().file().is_some_and(|it| it.path() == affected[index].path))
            {
                guesses.push(Guess::new(file, index, Reason::MayUse));
            }
        }
        let mut sought = Vec::new();
        for (index, item) in affected.iter().enumerate().filter(|_| !unread.is_empty()) {
            let names = Family::rules_of_code(item.path).map(|rules| rules.names_of(scene, item.path));
            sought.extend(names.into_iter().flatten().map(|name| (name, index)));
        }
        let names = Names::new(sought.iter().map(|(name, _)| &**name));
        let mut loaders = FxHashMap::default();
        for file in unread {
            // Outside a workspace, code cannot name what its component does not depend on.
            let is_confined = Family::rules_of_code(file.path()).is_some_and(|rules| !rules.has_workspaces());
            let can_load = |&index: &usize| match affected[index].component.zip(file.node().component_index()) {
                Some((used, own)) if is_confined => {
                    loaders.entry(used).or_insert_with(|| scene.loaders([used])).contains(&own)
                }
                _ => true,
            };
            let is_akin = |&index: &usize| Family::of_code(affected[index].path) == Family::of_code(file.path());
            // A very long name is taken for a key and gives no term, so it seems to be in every file.
            let is_spelled = |&at: &usize| {
                let name = &*sought[at].0;
                name.len() <= LONGEST_SURE_NAME || scene.text(file).is_none_or(|text| text.contains(name))
            };
            let is_meant =
                |&at: &usize| is_confined || !means_own_file(scene, file, &sought[at].0, affected[sought[at].1].path);
            let used = names
                .found_in(file)
                .filter(is_spelled)
                .filter(is_meant)
                .map(|at| sought[at].1)
                .filter(is_akin)
                .filter(can_load);
            guesses.extend(used.map(|index| Guess::by_name(file, index)));
        }
        guesses
    }

    /// If the change may have removed or moved a route, the files with a request that nothing answers.
    fn add_callers_of_lost_routes(&mut self) {
        let callers: Vec<File> = unanswered_requests(self.scene.graph).filter_map(Node::file).collect();
        let is_felt = |path: &Touched| !path.is_cosmetic() && !self.spread.inert.contains(path.path);
        if callers.is_empty() {
            return;
        }
        let may_move =
            |path: &Touched| is_felt(path) && path.edit.as_ref().is_none_or(|edit| edit.may_change_constants());
        let has_route = |arrival: &Arrival| {
            !role::is_test_name(arrival.file.path()) && arrival.file.nodes().any(|it| it.kind() == NodeKind::Endpoint)
        };
        let by_route = self.touched.iter().position(may_move).filter(|_| self.spread.arrivals.iter().any(has_route));
        let Some(origin) = by_route.or_else(|| first_suspect(self.scene, self.touched, is_felt)) else { return };
        let loaders = self.scene.loaders(self.touched.iter().filter(|it| is_felt(it)).flat_map(Touched::components));
        for caller in callers {
            let is_near = caller.node().component_index().is_none_or(|component| loaders.contains(&component));
            if is_near && role::is_test_path(caller.path()) {
                self.add_whole(caller, Foothold::at(origin), Reason::MayUse);
            } else {
                self.spread.outsiders.push((caller, origin));
            }
        }
    }

    fn add_triggered(&mut self) {
        for trigger in entries(&self.scene.graph.manifest().triggers) {
            let [paths, tests] =
                [&trigger.paths, &trigger.tests].map(|it| Globs::with_contents(it).unwrap_or_default());
            let Some(origin) = self.touched.iter().position(|changed| paths.matches(changed.path)) else { continue };
            for test in self.scene.graph.files().filter(|&file| tests.matches(file.path()) && self.scene.is_test(file))
            {
                self.add(test, Foothold::at(origin), Reason::Declared);
            }
        }
    }
}

impl Arrival<'_> {
    fn foothold(&self) -> Foothold {
        Foothold { origin: self.origin, file: Some(self.file.id), reason: self.reason }
    }
}

impl Foothold {
    fn at(origin: usize) -> Self {
        Self { origin, file: None, reason: Reason::Changed }
    }
}

/// Whether a file has the name of a path outside its component only in relative paths that stay inside.
fn means_own_file(scene: &Scene, file: File, name: &str, path: &str) -> bool {
    let root = scene.root_of(file);
    let Some(text) = paths::within(root, path).is_none().then(|| scene.text(file)).flatten() else { return false };
    let stays_inside = |word: &str| {
        (word.starts_with("./") || word.starts_with("../"))
            && paths::join(paths::parent(file.path()), word).is_some_and(|it| paths::within(root, &it).is_some())
    };
    // The name of a directory stands for its module only in a specifier.
    let is_directory = paths::stem(path) != name && role::module_name(path) == name;
    let words = tokens::words(text, false).filter(|word| word.text.contains(name));
    let mut words = words.filter(|word| !is_directory || word.is_quoted || word.text.contains('/')).peekable();
    words.peek().is_some() && words.all(|word| stays_inside(word.text))
}

/// The edge itself or, for one from an event to its listener, those that publish the event. A listener inside a test hears
/// nothing while other tests run.
fn through_event<'a>(scene: &Scene, edge: Edge<'a>) -> impl Iterator<Item = Edge<'a>> + use<'a> {
    let event = (edge.kind() == EdgeKind::HandledBy).then(|| edge.from()).filter(|it| it.kind() == NodeKind::Event);
    let event = event.filter(|_| !edge.to().file().is_some_and(|listener| scene.is_test(listener)));
    event.into_iter().flat_map(Node::incoming).chain(event.is_none().then_some(edge))
}

fn leaves_process(edge: Edge) -> bool {
    match edge.kind() {
        EdgeKind::Publishes => edge.to().metadata().get("local").is_none_or(|is_local| is_local != true),
        kind => kind == EdgeKind::Requests,
    }
}
