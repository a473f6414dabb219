//! Adds one entry to the text of a settings file, or takes it out, and leaves every other byte. Start at [`Settings`].
//!
//! Each edit is parsed again, and is refused unless it changes that entry and nothing else.

use std::ops::Range;

use jsonc_parser::{ast, common::Ranged};
use serde_json::{Map, Value, json};

/// The name of the server in each agent's settings.
const NAME: &str = "forge";
const UNUSUAL: &str = "its layout is too unusual to edit safely";

/// How to read one file.
#[derive(Clone, Copy)]
pub struct Settings<'a> {
    /// Otherwise it is JSON, which may have comments.
    pub is_toml: bool,
    /// The object that holds the servers.
    pub table: &'a str,
}

impl Settings<'_> {
    pub fn server(self, text: &str) -> Result<Option<Value>, String> {
        Ok(self.parts(text)?.1)
    }

    /// The text with the server, and the piece that was put into it.
    pub fn add(self, text: &str, server: &Value) -> Result<(String, String), String> {
        let (others, _) = self.parts(text)?;
        let (position, mut piece) =
            if self.is_toml { (text.len(), self.toml_piece(text, server)?) } else { self.json_piece(text, server)? };
        if text.contains("\r\n") {
            piece = piece.replace('\n', "\r\n");
        }
        let edited = [&text[..position], &piece, &text[position..]].concat();
        if self.parts(&edited) != Ok((others, Some(server.clone()))) {
            return Err(UNUSUAL.to_owned());
        }
        Ok((edited, piece))
    }

    /// The text without the server. If it still holds the `piece` that was put in, just that goes.
    pub fn remove(self, text: &str, piece: Option<&str>) -> Result<String, String> {
        let expected = Ok((self.parts(text)?.0, None));
        let mut cuts = Vec::new();
        if let Some(piece) = piece {
            cuts.extend(text.match_indices(piece).map(|(start, _)| without(text, start..start + piece.len())));
        }
        cuts.extend(if self.is_toml { vec![self.toml_without(text)] } else { self.json_without(text) });
        cuts.into_iter().find(|edited| self.parts(edited) == expected).ok_or_else(|| UNUSUAL.to_owned())
    }

    /// All but the server, and the server. A table with no entry counts as absent.
    fn parts(self, text: &str) -> Result<(Map<String, Value>, Option<Value>), String> {
        let text = text.trim_start_matches('\u{feff}');
        let mut all: Map<String, Value> = if self.is_toml {
            // Its own message would quote the line, which may hold a key.
            toml::from_str(text).map_err(|cause| format!("it is not valid TOML ({})", cause.message().trim()))?
        } else {
            let options = jsonc_parser::ParseOptions { allow_missing_commas: false, ..Default::default() };
            match jsonc_parser::parse_to_serde_value(text, &options) {
                Ok(Some(Value::Object(all))) => all,
                Ok(None) => Map::new(),
                Ok(Some(_)) => return Err("it holds no JSON object".to_owned()),
                Err(cause) => return Err(format!("it is not valid JSON ({cause})")),
            }
        };
        let Some(servers) = all.get_mut(self.table) else { return Ok((all, None)) };
        let servers = servers.as_object_mut().ok_or_else(|| format!("its {} is no object", self.table))?;
        let server = servers.remove(NAME);
        if servers.is_empty() {
            all.remove(self.table);
        }
        Ok((all, server))
    }

    fn toml_piece(self, text: &str, server: &Value) -> Result<String, String> {
        let table = toml::to_string(&json!({self.table: {NAME: server}})).map_err(|cause| cause.to_string())?;
        Ok(if text.is_empty() { table } else { format!("\n{table}") })
    }

    /// Leaves out the server's table and those below it, but not the comments that follow them.
    fn toml_without(self, text: &str) -> String {
        let headers = [format!("[{}.{NAME}]", self.table), format!("[{}.{NAME}.", self.table)];
        let (mut kept, mut is_inside) = (String::new(), false);
        for line in text.split_inclusive('\n') {
            let words = line.trim().replace('"', "");
            if words.starts_with('[') {
                is_inside = headers.iter().any(|header| words.starts_with(header));
            }
            if !is_inside || words.starts_with('#') {
                kept.push_str(line);
            }
        }
        kept
    }

    /// The entry goes first in its object, where no comma or comment of another is in the way.
    fn json_piece(self, text: &str, server: &Value) -> Result<(usize, String), String> {
        let Some((offset, top)) = top_object(text) else {
            let separator = if text.is_empty() || text.ends_with('\n') { "" } else { "\n" };
            return Ok((text.len(), format!("{separator}{:#}\n", json!({self.table: {NAME: server}}))));
        };
        let (object, depth, name, value) = match top.get_object(self.table) {
            Some(servers) => (servers, 2, NAME, server.clone()),
            None => (&top, 1, self.table, json!({NAME: server})),
        };
        let margin = |depth: usize| format!("\n{}", "  ".repeat(depth));
        let entry = format!("\n\"{name}\": {value:#}").replace('\n', &margin(depth));
        let end = if object.properties.is_empty() { margin(depth - 1) } else { ",".to_owned() };
        Ok((offset + object.start() + 1, entry + &end))
    }

    /// The ways to cut the entry out with one comma, the tidiest first.
    fn json_without(self, text: &str) -> Vec<String> {
        let Some((offset, top)) = top_object(text) else { return Vec::new() };
        let Some(entry) = top.get_object(self.table).and_then(|servers| servers.get(NAME)) else { return Vec::new() };
        let (before, after) = (&text[..offset + entry.start()], &text[offset + entry.end()..]);
        let (start, rest) = match (after.trim_start().strip_prefix(','), before.trim_end().strip_suffix(',')) {
            (Some(rest), _) => (before, rest),
            (None, Some(start)) => (start, after),
            // A comment between the entry and a comma would leave that one behind, which plain JSON forbids.
            (None, None) if top.get_object(self.table).is_some_and(|it| it.properties.len() > 1) => return Vec::new(),
            (None, None) => (before, after),
        };
        // The line feed before the entry may be what ends a comment.
        vec![[start.trim_end(), rest].concat(), [start, rest].concat()]
    }
}

/// The object that a JSON text holds, and the length of the byte order mark, after which its positions start.
fn top_object(text: &str) -> Option<(usize, ast::Object<'_>)> {
    let body = text.trim_start_matches('\u{feff}');
    match jsonc_parser::parse_to_ast(body, &Default::default(), &Default::default()).ok()?.value? {
        ast::Value::Object(object) => Some((text.len() - body.len(), object)),
        _ => None,
    }
}

fn without(text: &str, range: Range<usize>) -> String {
    [&text[..range.start], &text[range.end..]].concat()
}
