//! Build scripts, and the scripts that they apply.

use forge_parse::{FactsBuilder, config::is_plain_value};

use super::{
    Holder, Need, NeedKind, Script, path_of, statement,
    tokens::{
        self,
        Token::{self, Mark, Name, Text},
    },
};

/// What the braces around a statement make of it.
#[derive(Clone, Copy)]
struct Block {
    holder: Holder,
    kind: BlockKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum BlockKind {
    Dependencies,
    /// Versions that are only recommended.
    Constraints,
    Plugins,
    Other,
}

pub(super) fn read(builder: &mut FactsBuilder) -> Script {
    let (tokens, offsets) = tokens::split(builder.text);
    let mut script = Script::default();
    let mut block = Block { holder: Holder::Own, kind: BlockKind::Other };
    let mut outer_blocks = Vec::new();
    let mut start = 0;
    for (index, token) in tokens.iter().enumerate() {
        let (before, rest) = (&tokens[start..index], &tokens[index..]);
        match token {
            Mark(b'{') => {
                outer_blocks.push(block);
                block = inner_block(builder, block, before);
            }
            Mark(b'}') => block = outer_blocks.pop().unwrap_or(block),
            _ => {}
        }
        if matches!(token, Mark(b'{' | b'}' | b';')) {
            start = index + 1;
            continue;
        }
        if let [Name(name), Mark(b'='), Text(value), ..] | [Name(name @ ("group" | "version")), Text(value), ..] = rest
            && block.kind == BlockKind::Other
            && (!name.ends_with("group") || block.holder != Holder::Own || outer_blocks.is_empty())
        {
            script.assign(builder, name.rsplit('.').next().unwrap_or(name), value);
        }
        if let [Name("id"), Text(id), Name("version"), Text(version), ..]
        | [Name("id"), Mark(b'('), Text(id), Mark(b')'), Name("version"), Text(version), ..] = rest
        {
            script.assign(builder, &format!("{id}.version"), version);
        }
        let configuration = configuration(block, before);
        if let Some((kind, name)) = need(block, before, rest, !configuration.is_empty())
            && is_plain_value(&name)
        {
            script.needs.push(Need {
                holder: block.holder,
                kind,
                name: builder.intern(&name),
                configuration: builder.intern(configuration),
                position: builder.lines.position(offsets[index] + usize::from(matches!(token, Text(_)))),
            });
        }
    }
    script
}

fn inner_block(builder: &mut FactsBuilder, outer: Block, head: &[Token]) -> Block {
    let mentions = |word: &str| head.iter().any(|token| matches!(token, Name(name) if name.contains(word)));
    let holder = match head {
        [Name("project"), Mark(b'('), Text(path), Mark(b')')] => Holder::Project(builder.intern(path)),
        _ if mentions("allprojects") => Holder::AllProjects,
        // Which projects are configured is computed, and to assume too many costs only an extra check.
        [Name("configure"), Mark(b'('), Name(first), ..] if *first != "rootProject" => Holder::Subprojects,
        [Name("configure"), Mark(b'('), Mark(b'['), ..] => Holder::Subprojects,
        _ if mentions("subprojects") => Holder::Subprojects,
        _ => outer.holder,
    };
    let kind = match head {
        [Name("constraints" | "dependencyManagement")] => BlockKind::Constraints,
        _ if outer.kind == BlockKind::Constraints => BlockKind::Constraints,
        [Name(name)] if name.rsplit('.').next() == Some("dependencies") => BlockKind::Dependencies,
        [Name("plugins")] => BlockKind::Plugins,
        [Name("if" | "else"), ..] => outer.kind,
        _ => BlockKind::Other,
    };
    Block { holder, kind }
}

/// The configuration that a statement with this start adds a dependency to.
fn configuration<'a>(block: Block, before: &[Token<'a>]) -> &'a str {
    match before {
        [Name("dependencies.add"), Mark(b'('), Text(name), ..] => name,
        _ if block.kind != BlockKind::Dependencies => "",
        [Name("def" | "val" | "var" | "if" | "exclude"), ..] | [Name("add"), Mark(b'(')] => "",
        [Name("add"), Mark(b'('), Text(name), ..] | [Name(name) | Text(name), ..] => name,
        _ => "",
    }
}

/// What the tokens at the start of `rest` depend on. `before` is the part of their statement that precedes them.
fn need(block: Block, before: &[Token], rest: &[Token], is_dependency: bool) -> Option<(NeedKind, String)> {
    let is_plugin = block.kind == BlockKind::Plugins;
    let is_applied = || !statement(rest).contains(&Name("false"));
    let (kind, name) = match rest {
        // With a block, this configures the project.
        [Name("project"), Mark(b'('), Text(_), Mark(b')'), Mark(b'{'), ..] if before.is_empty() => return None,
        [Name(name), Mark(b'('), arguments @ ..] if is_project_lookup(name) => match arguments {
            [Text(path), Mark(b')' | b','), ..] if !path.contains('$') => (NeedKind::Project, *path),
            _ => match argument(arguments, "path").filter(|path| !path.contains('$')) {
                Some(path) => (NeedKind::Project, path),
                None if is_dependency => (NeedKind::Project, ""),
                None => return None,
            },
        },
        [Name("rootProject"), ..] if is_dependency => (NeedKind::Project, ":"),
        [Name(name), ..] if name.starts_with("projects.") => (NeedKind::ProjectAccessor, &name["projects.".len()..]),
        [Name("id"), Text(id), ..] | [Name("id"), Mark(b'('), Text(id), ..] if is_plugin && is_applied() => {
            (NeedKind::Plugin, *id)
        }
        [Name(id), Mark(b';' | b'}'), ..] if is_plugin && before.is_empty() => (NeedKind::Plugin, *id),
        [Name(name), ..] if name.contains('.') && (is_dependency || (is_plugin && is_applied())) => {
            (NeedKind::CatalogAccessor, name.trim_end_matches(".get"))
        }
        [Name("apply"), arguments @ ..] => {
            return match arguments.strip_prefix(&[Mark(b'(')]).unwrap_or(arguments) {
                [Name("from"), value @ ..] => Some((NeedKind::Script, path_of(value)?)),
                _ => Some((NeedKind::Plugin, argument(arguments, "plugin")?.to_owned())),
            };
        }
        [Name("group"), ..] if is_dependency => {
            let (group, name) = (argument(rest, "group")?, argument(rest, "name")?);
            let version = argument(rest, "version").unwrap_or_default();
            return Some((NeedKind::Library, format!("{group}:{name}:{version}")));
        }
        [Text(text), ..] if is_dependency && !text.starts_with(':') && is_coordinates(text) => {
            (NeedKind::Library, text.split('@').next()?)
        }
        [Text(text), ..] if !is_dependency && text.starts_with(':') && is_coordinates(&text[1..]) => {
            let is_project = before.iter().rev().take(4).any(|it| matches!(it, Name(name) if is_project_lookup(name)));
            (!is_project).then_some((NeedKind::Task, *text))?
        }
        _ => return None,
    };
    Some((kind, name.to_owned()))
}

fn is_project_lookup(name: &str) -> bool {
    matches!(name.rsplit('.').next(), Some("project" | "findProject" | "evaluationDependsOn"))
}

fn is_coordinates(text: &str) -> bool {
    text.contains(':') && !text.contains([' ', '/'])
}

/// The string that a named argument has in the statement.
fn argument<'a>(tokens: &[Token<'a>], name: &str) -> Option<&'a str> {
    statement(tokens).windows(3).find_map(|window| match *window {
        [Name(key), Mark(b':' | b'='), Text(value)] if key == name => Some(value),
        _ => None,
    })
}
