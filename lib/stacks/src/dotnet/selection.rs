use forge_records::paths;

use crate::selection::Family;

pub static FAMILY: Family = Family {
    sources: &["cs", "fs", "vb"],
    programs: &["dotnet"],
    reads: |path| matches!(paths::extension(path), "csproj" | "fsproj" | "vbproj"),
    ..Family::PLAIN
};
