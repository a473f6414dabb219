//! What the selection of checks and tests asks of a stack. Start at [`Family`], and at [`Rules`] for a stack whose
//! code is linked.

mod family;
mod others;
pub mod role;
mod scene;
pub mod tokens;
pub mod words;

use forge_records::{
    graph::{File, Graph},
    manifest::{Category, ProjectCheck},
};
use schemars::JsonSchema;
use serde::Serialize;

pub(crate) use self::scene::has_cases;
pub use self::{
    family::Family,
    others::is_glue,
    role::Role,
    scene::{Loaders, Scene, Users, par_files},
};

/// What a stack knows of its tests, builds and routes.
pub trait Rules: Sync {
    /// The role of a path, where the stack's conventions decide it.
    fn role(&self, path: &str) -> Option<Role>;

    /// The file that makes its directory a package or module, and lists what that depends on.
    fn descriptor(&self) -> &'static str;

    /// Whether the commands of a package usually cover the packages inside it.
    fn has_workspaces(&self) -> bool {
        false
    }

    /// Whether the file is run as a test, though it has neither a test's name nor cases that the map knows.
    fn is_test(&self, scene: &Scene, file: File) -> bool;

    /// Whether a test that is run by an integration command alone would be overlooked.
    fn is_unit_test(&self, _file: File) -> bool {
        false
    }

    fn drives_browser(&self, _file: File) -> bool {
        false
    }

    /// Whether a test may run code in another process.
    fn starts_programs(&self, test: File) -> bool;

    fn lists_directories(&self, file: File) -> bool;

    /// Whether the text of a file bears out what its terms told [`Self::lists_directories`].
    fn spells_listing(&self, _text: &str) -> bool {
        true
    }

    /// Whether the comments of a file may give the types that its users are checked against.
    fn has_types_in_comments(&self, _path: &str) -> bool {
        false
    }

    /// Whether a file may read or run code by its path.
    fn may_name_paths(&self, file: File) -> bool;

    /// Whether code can be run by the path of its file, as a script or worker is.
    fn runs_by_path(&self) -> bool {
        false
    }

    /// Whether a framework or build tool may read a changed file that is not code, whoever else names it.
    fn is_read_by_convention(&self, _path: &str) -> bool {
        false
    }

    /// Whether a framework starts the code of the file, so that it needs no other user.
    fn is_started_by_framework(&self, _file: File) -> bool {
        false
    }

    /// The test that keeps its expected output in this path.
    fn test_of_snapshot(&self, _path: &str) -> Option<String> {
        None
    }

    /// The names by which other code would use the file.
    fn names_of(&self, _scene: &Scene, path: &str) -> Vec<String> {
        vec![role::module_name(path).to_owned()]
    }

    /// Whether a line with a path says only where a module is, and does not read or run what lies there.
    fn only_locates(&self, _line: &str) -> bool {
        false
    }

    /// Whether the tests of a component may use all that its build file names by a path. Otherwise the [`Tracer`] tells.
    fn builds_with_named_paths(&self) -> bool {
        false
    }

    /// Whether a build file that is gone may have been extended from anywhere.
    fn is_extended_by_path(&self, _path: &str) -> bool {
        false
    }

    /// The directories of the packages whose resolved versions differ between two texts of a lockfile. `None` for any
    /// other file, and where that cannot be told.
    fn relocked(&self, _scene: &Scene, _path: &str, _before: &str, _after: &str) -> Option<Vec<String>> {
        None
    }

    /// Whether a check of this kind may read a document of its component.
    fn reads_prose(&self, category: Option<Category>, path: &str) -> bool;

    /// Whether the commands that build also run the tests.
    fn tests_as_it_builds(&self) -> bool {
        false
    }

    /// Tells whether changed code may have declared a route. It is given the former text if that is known.
    fn former_routes<'a>(&self, scene: &'a Scene<'a>) -> FormerRoutes<'a>;

    /// Whether the file starts an application that serves the routes of the modules that it depends on.
    fn starts_application(&self, _file: File) -> bool {
        false
    }

    /// Whether the file is run by the build alone, before anything of the project is started.
    fn is_build_logic(&self, _path: &str) -> bool {
        false
    }

    /// Whether a dependency with this scope is for a module's own tests alone.
    fn is_test_scope(&self, _scope: &str) -> bool {
        false
    }

    /// The files whose packages a dependency could mean, beyond the candidates that the map lists for it.
    fn further_candidates<'a>(&self, _graph: &'a Graph, _reason: &str) -> Vec<File<'a>> {
        Vec::new()
    }

    fn tracer<'a>(&self, scene: &'a Scene<'a>) -> Box<dyn Tracer<'a> + 'a>;

    /// One command that does the work of several which would repeat each other's tests. Those that can be joined have
    /// the same [`Self::build_of`].
    fn join(&self, _checks: &[&ProjectCheck]) -> Option<Vec<String>> {
        None
    }

    fn build_of(&self, _check: &ProjectCheck) -> Option<String> {
        None
    }

    /// Whether a check only starts others among `all`, or with `only_tests` runs no test that those do not.
    fn only_gathers(&self, _scene: &Scene, _check: &ProjectCheck, _all: &[&ProjectCheck], _only_tests: bool) -> bool {
        false
    }

    /// `None` if the command is not known to be one that can be told which tests to run.
    fn runner<'a>(&self, scene: &'a Scene<'a>, directory: &str, argv: &[String]) -> Option<Box<dyn Runner<'a> + 'a>>;
}

pub type FormerRoutes<'a> = Box<dyn Fn(&Affected, Option<&[u8]>) -> bool + 'a>;

/// Follows one change through the code of one stack.
pub trait Tracer<'a> {
    /// Notes that a file is affected: where it differs from `before`, or without that as a whole. False if only its
    /// comments and layout differ.
    fn start(&mut self, file: File<'a>, before: Option<&str>) -> bool;

    /// The files that what was noted since the last call is proven to affect, nearest first.
    fn follow(&mut self) -> Vec<Use<'a>>;

    /// The files that may use something newly affected in a way that leaves no edge. Those of the tracer's own stack
    /// are noted too.
    fn guess(&mut self, affected: &[Affected<'a>]) -> Vec<Guess<'a>>;

    /// Like [`Self::guess`], for a tracer that starts from what it has noted since the last call, though that may lie in
    /// files which were affected before.
    fn guess_further(&mut self) -> Vec<Use<'a>> {
        Vec::new()
    }

    /// The files in which only a type checker would notice the change. Unless they are asked for the sake of checks,
    /// they need be found only where some test is type-checked.
    fn follow_types(&mut self, _is_for_checks: bool) -> Vec<Use<'a>> {
        Vec::new()
    }

    /// Whether a test fails if its types do not check.
    fn checks_types_of(&self, _test: File) -> bool {
        false
    }
}

/// A command that can be told which tests to run.
pub trait Runner<'a> {
    /// Equal for commands that run a test in the same way, so that one of them is enough.
    fn manner(&self) -> String;

    /// Whether the whole command may run the test. `None` if naming the test could run what it leaves out.
    fn runs(&self, test: File<'a>) -> Option<bool>;

    /// The command for some of the tests that it runs. `others` are the rest of them.
    fn narrowed(&self, tests: &[File<'a>], others: &[File<'a>]) -> Vec<String>;

    /// The command for what else it does, such as compiling.
    fn without_tests(&self) -> Option<Vec<String>>;

    /// Whether the whole command also runs the tests of what its component depends on, or of those inside that.
    fn runs_more_than_its_own(&self) -> bool {
        true
    }

    /// Roughly what a test costs beside its cases, counted in cases.
    fn overhead(&self, _test: File<'a>) -> usize {
        5
    }
}

#[derive(Clone, Copy)]
pub struct Use<'a> {
    pub user: File<'a>,
    pub used: File<'a>,
}

/// A path that changed, or a file that the change has reached.
#[derive(Clone, Copy)]
pub struct Affected<'a> {
    pub path: &'a str,
    /// `None` if the file is deleted, or left out of the map.
    pub file: Option<File<'a>>,
    pub role: Role,
    pub component: Option<usize>,
    pub reason: Reason,
}

impl Affected<'_> {
    pub fn is_changed(&self) -> bool {
        self.reason == Reason::Changed
    }
}

#[derive(Clone, Copy)]
pub struct Guess<'a> {
    pub user: File<'a>,
    /// The place of what it may use among those that were asked about.
    pub used: usize,
    pub reason: Reason,
    /// Whether the user names it. Only then does the guess account for how a changed file is used.
    pub is_named: bool,
}

impl<'a> Guess<'a> {
    pub fn new(user: File<'a>, used: usize, reason: Reason) -> Self {
        Self { user, used, reason, is_named: false }
    }

    pub fn by_name(user: File<'a>, used: usize) -> Self {
        Self { user, used, reason: Reason::MayUse, is_named: true }
    }
}

/// Why a test is affected, from the surest reason to the weakest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
#[schemars(rename = "TestReason")]
pub enum Reason {
    /// The test itself changed, or its snapshot did.
    Changed,
    /// Edges lead from it to the change.
    Uses,
    /// The manifest says that a changed path triggers it.
    Declared,
    /// The way has a step that the map cannot confirm.
    MayUse,
    /// It is type-checked, and uses types that the change reaches.
    UsesTypes,
    /// The change reaches a file that its runner loads.
    RunnerSetup,
    SpringContext,
    /// It runs code that it does not import, or could not be read.
    Opaque,
    /// A changed file near it reaches no test, or bears on all.
    Fallback,
}
