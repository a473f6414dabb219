//! What may be shown of a Dockerfile: its instructions, without comments, here-documents or assigned values.

use std::ops::Range;

use forge_records::Language;
use parse_dockerfile::{Command, Instruction, Keyword, Source};

use super::Page;
use crate::docker;

pub(super) fn reveal(_: Language, page: &mut Page) {
    let Ok(instructions) = parse_dockerfile::parse_iter(page.text) else { return };
    instructions.flatten().for_each(|instruction| reveal_instruction(page, &instruction));
}

fn reveal_instruction(page: &mut Page, instruction: &Instruction) {
    let command_end = |command: &Command| match command {
        Command::Exec(command) => command.span.end,
        Command::Shell(command) => command.span.end,
        _ => 0,
    };
    let copy_end =
        |sources: &[Source], destination: &Range<usize>| match sources.iter().all(|it| matches!(it, Source::Path(_))) {
            true => destination.end,
            false => 0,
        };
    let (keyword, end) = match instruction {
        Instruction::From(it) => (&it.from, it.as_.as_ref().map_or(&it.image, |(_, name)| name).span.end),
        Instruction::Copy(it) => (&it.copy, copy_end(&it.src, &it.dest.span)),
        Instruction::Add(it) => (&it.add, copy_end(&it.src, &it.dest.span)),
        Instruction::Run(it) => (&it.run, if it.here_docs.is_empty() { command_end(&it.arguments) } else { 0 }),
        Instruction::Cmd(it) => (&it.cmd, command_end(&it.arguments)),
        Instruction::Entrypoint(it) => (&it.entrypoint, command_end(&it.arguments)),
        Instruction::Expose(it) => (&it.expose, it.arguments.last().map_or(0, |port| port.span.end)),
        Instruction::Workdir(it) => (&it.workdir, it.arguments.span.end),
        Instruction::User(it) => (&it.user, it.arguments.span.end),
        Instruction::Arg(it) => return show_keys(page, &it.arg, &it.arguments.span),
        Instruction::Env(it) => return show_keys(page, &it.env, &it.arguments.span),
        Instruction::Label(it) => return show_keys(page, &it.label, &it.arguments.span),
        Instruction::Healthcheck(it) => (&it.healthcheck, 0),
        Instruction::Volume(it) => (&it.volume, 0),
        Instruction::Onbuild(it) => {
            reveal_instruction(page, &it.instruction);
            (&it.onbuild, 0)
        }
        _ => return,
    };
    page.show(keyword.span.clone());
    show_command(page, keyword.span.end..end);
}

/// Shows the words of a command up to the first that could set a secret. After `--password` or `TOKEN="`, nothing
/// says where the value ends.
fn show_command(page: &mut Page, span: Range<usize>) {
    let lines = page.text.get(span).unwrap_or_default().lines().filter(|line| !line.trim_start().starts_with('#'));
    for word in lines.flat_map(str::split_whitespace).take_while(|word| !word.starts_with('#')) {
        let (name, value) = word.split_at(word.find('=').map_or(word.len(), |equals| equals + 1));
        if super::is_plain_value(&name.replace(['=', '"'], "")) {
            page.show_part(if name == "--from=" { word } else { name });
        }
        if super::is_sensitive_key(name) || value.contains(['"', '\'']) {
            return;
        }
    }
}

fn show_keys(page: &mut Page, keyword: &Keyword, arguments: &Range<usize>) {
    page.show(keyword.span.clone());
    for (name, _) in docker::assignments(page.text.get(arguments.clone()).unwrap_or_default()) {
        page.show_part(name);
    }
}
