//! Maven, whose Surefire plugin always writes JUnit XML.

use forge_pack::cases::Oracle;
use forge_records::paths;

use super::{Snapshot, in_directory, running};

pub(super) fn oracle(snapshot: &Snapshot, changed: &[String]) -> Option<Oracle> {
    let is_source = |path: &&String| matches!(paths::extension(path), "java" | "kt" | "groovy" | "scala");
    let sources: Vec<&String> = changed.iter().filter(is_source).collect();
    let top = *snapshot.directories_with("pom.xml", sources.first()?).last()?;
    let (mut classes, mut modules) = (Vec::new(), Vec::new());
    for path in sources {
        let Some(module) = snapshot.directories_with("pom.xml", path).into_iter().next() else { continue };
        // The names that Surefire runs unless it is told otherwise.
        let class = paths::stem(path);
        if class.starts_with("Test") || ["Test", "Tests", "TestCase"].iter().any(|end| class.ends_with(end)) {
            classes.push(class);
        }
        let module = if module == top { Some(".") } else { paths::within(top, module) };
        modules.extend(module.filter(|module| !modules.contains(module)));
    }
    let program = if snapshot.has(top, "mvnw") { "./mvnw" } else { "mvn" };
    let (only_classes, only_modules) = (format!("-Dtest={}", classes.join(",")), modules.join(","));
    let mut words = vec![program, "--batch-mode", "--quiet", "test", "-Dmaven.test.failure.ignore=true"];
    if !classes.is_empty() {
        // Surefire has renamed this setting, and a module that is built on the way has none of the classes.
        words.extend([&*only_classes, "-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]);
    }
    if modules != ["."] {
        words.extend(["--projects", &only_modules, "--also-make"]);
    }
    Some(in_directory(running(words), top, "**/surefire-reports/TEST-*.xml"))
}
