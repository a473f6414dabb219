//! The projects of C#, F# and Visual Basic.

use forge_records::{manifest::Category, paths};

use crate::discovery::{Command, Listing, Module};

/// In lower case, the starts of the packages and SDKs that make a project one of tests.
const TEST_PACKAGES: [&str; 6] = ["microsoft.net.test.sdk", "microsoft.testing.", "mstest", "xunit", "nunit", "tunit"];

#[derive(Default)]
struct Project {
    has_tests: bool,
    /// The paths of other projects and of linked sources, from its directory.
    includes: Vec<String>,
}

pub fn modules<'a>(listing: &Listing<'a>) -> Vec<Module<'a>> {
    let files = listing.build_files(|path| matches!(paths::extension(path), "csproj" | "fsproj" | "vbproj"));
    let mut directories: Vec<&str> = files.iter().map(|path| paths::parent(path)).collect();
    directories.sort_unstable();
    let module = |path: &'a str| {
        let (directory, project) = (paths::parent(path), listing.xml(path, read));
        let mut used = Vec::new();
        for included in project.includes.iter().filter_map(|included| paths::join(directory, included)) {
            let holder = paths::ancestors(&included).find_map(|above| directories.binary_search(&above).ok());
            used.extend(holder.map(|index| directories[index]));
        }
        // The packages of test projects are often named once for all, in `Directory.Build.props`.
        let is_named_so = ["Test", "Tests", "Specs"].iter().any(|end| paths::stem(path).ends_with(end));
        let (verb, category) =
            if project.has_tests || is_named_so { ("test", Category::Test) } else { ("build", Category::Build) };
        let commands = vec![Command::new("dotnet", category, directory, &["dotnet", verb, paths::file_name(path)])];
        // A reference through a property could lead anywhere.
        let is_known = !project.includes.iter().any(|included| included.contains(['$', '*']));
        Module { directory, commands, dependencies: is_known.then_some(used), ..Module::default() }
    };
    files.into_iter().map(module).collect()
}

fn read(root: roxmltree::Node) -> Project {
    let mut project = Project::default();
    let is_for_tests = |name: &str| TEST_PACKAGES.iter().any(|start| name.to_ascii_lowercase().starts_with(start));
    for element in root.descendants() {
        let included = element.attribute("Include").unwrap_or_default();
        match element.tag_name().name() {
            "Project" => project.has_tests |= element.attribute("Sdk").is_some_and(is_for_tests),
            "PackageReference" => project.has_tests |= is_for_tests(included),
            "IsTestProject" => project.has_tests |= element.text().is_some_and(|it| it.eq_ignore_ascii_case("true")),
            "ProjectReference" | "Compile" => {
                project.includes.extend(included.split(';').map(|path| path.trim().replace('\\', "/")));
            }
            _ => {}
        }
    }
    project
}
