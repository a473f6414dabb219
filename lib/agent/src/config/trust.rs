//! Records in the user's file that a project's own commands may start.

use std::path::PathBuf;

use forge_records::{Error, Result, typed::Document};
use forge_system::private;
use serde_json::{Map, Value, json};

use super::{FILE_NAME, LARGEST_FILE, Layer, home, read_project};
use crate::Workspace;

/// Trusts each project file from the repository's root down to the workspace, and says what may now start.
pub fn trust(workspace: &Workspace) -> Result<String> {
    let home = home()?;
    let (mut directories, mut report) = (Vec::new(), String::new());
    for (directory, path) in super::project_files(workspace, &home) {
        let Layer { hooks, verify, mcp_servers, command_tools, .. } = read_project(workspace, &path, true, &|_| {})?;
        let commands = Layer { hooks, verify, mcp_servers, command_tools, ..Layer::default() };
        if commands != Layer::default() {
            report += &format!("{} is trusted, now and as it changes. It names:\n", path.display());
            report += &format!("{:#}\n", json!(commands));
            directories.push(json!(directory.to_string_lossy()));
        }
    }
    if directories.is_empty() {
        return Err(Error::input(format!("no .forge/{FILE_NAME} here names a hook, an extension or a verification")));
    }
    // The file may be a link into the user's collection of such files.
    let path: PathBuf = home.join(FILE_NAME).canonicalize().unwrap_or(home.join(FILE_NAME));
    let mut fields = Map::new();
    if path.symlink_metadata().is_ok() {
        let document = Document::read(&path, LARGEST_FILE)?;
        document.value::<Layer>()?;
        fields = document.decode_unchecked(document.text())?;
    }
    if let Value::Array(trusted) = fields.entry("trustedWorkspaces").or_insert(json!([])) {
        directories.retain(|directory| !trusted.contains(directory));
        trusted.extend(directories);
    }
    private::replace(&path, format!("{:#}\n", Value::Object(fields)).as_bytes())
        .map_err(|cause| Error::failed(format!("cannot write {}: {cause}", path.display())))?;
    Ok(report)
}
