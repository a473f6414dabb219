//! Folds the paths that configuration files compute. Configuration is read, never run.

use forge_records::{graph::FileId, paths};

use crate::script::link::{Evaluator, Library, Piece, Value};

/// Stands for the root of the repository at the start of an absolute path.
const ROOT: &str = "/";

impl<'a> Evaluator<'_, 'a> {
    /// The repository path that a value in a configuration file folds to, through `path.resolve`, `__dirname`,
    /// `new URL(…, import.meta.url)` and the like. A plain string starts at the configuration's directory.
    pub fn path(&mut self, config: FileId, value: Value<'a>) -> Option<String> {
        let directory = paths::parent(self.program.repository.path(config));
        let is_plain = matches!(value, Value::String(_));
        let text = self.path_text(config, value)?;
        paths::join(if text.starts_with(ROOT) && !is_plain { "" } else { directory }, &text)
    }

    fn path_text(&mut self, config: FileId, value: Value<'a>) -> Option<String> {
        self.bounded(None, |evaluator| {
            let pieces = evaluator.pieces(value);
            let text = |piece| match piece {
                Piece::Text(text) => Some(text.to_owned()),
                Piece::Value(Value::Library(library)) => evaluator.library_path(config, evaluator.origin(library)),
                Piece::Value(_) => None,
            };
            pieces.into_iter().map(text).collect()
        })
    }

    /// `file` is where the value is written, as far as that is known.
    fn library_path(&mut self, file: FileId, library: Library<'a>) -> Option<String> {
        let own = [ROOT, self.program.repository.path(file)].concat();
        let (callee, scope, call) = match library {
            Library::Global("__filename") | Library::Member(_, "url" | "filename") => return Some(own),
            Library::Global("__dirname") | Library::Member(_, "dirname") => return Some(own + "/.."),
            Library::Member(url, "pathname" | "href") => return self.path_text(file, Value::Library(url)),
            Library::Result(callee, scope, call) => (callee, scope, call),
            _ => return None,
        };
        let mut arguments = Vec::new();
        for index in 0..self.script(scope)[call].arguments.1 as usize {
            let argument = self.argument(scope, call, index);
            arguments.push(self.path_text(scope.file, argument)?);
        }
        let (Library::Member(_, function) | Library::Global(function)) = self.origin(callee) else { return None };
        match (function, &arguments[..]) {
            ("cwd", []) => Some(own + "/.."),
            ("fileURLToPath" | "normalize" | "normalizePath", [path]) => Some(path.clone()),
            ("dirname", [path]) => Some(format!("{path}/..")),
            ("URL", [relative, base]) => Some(format!("{base}/../{relative}")),
            ("join", _) => Some(arguments.join("/")),
            ("resolve", _) => {
                Some(arguments[arguments.iter().rposition(|it| it.starts_with(ROOT)).unwrap_or(0)..].join("/"))
            }
            _ => None,
        }
    }
}
