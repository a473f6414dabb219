//! What may be shown of a Compose file, and of a Dockerfile: its instructions, without comments, here-documents or
//! assigned values.

use std::ops::Range;

use forge_parse::config::{Page, is_plain_value, yaml_keys};
use forge_records::{FileType, paths, secrets::may_name_credential};
use parse_dockerfile::{Command, Instruction, Keyword, Source};

use super::{assignments, is_compose, is_routing_field};

/// Programs whose arguments are packages, tasks and paths.
const PLAIN_PROGRAMS: &str = "adduser addgroup apk apt apt-get bun bundle cargo cd chmod chown composer corepack cp dnf \
    dotnet go gradle gradlew groupadd ln make microdnf mkdir mv mvn mvnw npm pip pip3 pnpm poetry rm set tar touch uv yarn yum";

/// With these verbs, the same programs take credentials.
const LOGIN_VERBS: [&str; 8] = ["adduser", "auth", "config", "login", "nuget", "publish", "push", "source"];

pub fn compose(page: &mut Page) {
    yaml_keys::reveal(page, |_| start_of_compose_value);
}

pub fn any_yaml(page: &mut Page) {
    yaml_keys::reveal(
        page,
        |document| if is_compose(document) { start_of_compose_value } else { yaml_keys::KEYS_ONLY },
    );
}

fn start_of_compose_value<'v>(keys: &[&str], value: &'v str) -> Option<&'v str> {
    // What follows `?` is the query of a URL or the message of a required variable.
    if is_routing_field(keys) && is_plain_value(value) && !value.contains('?') {
        return Some(value);
    }
    match keys {
        ["services", _, "environment" | "labels"] | ["services", _, "build", "args"] => {
            Some(&value[..=value.find('=')?])
        }
        _ => None,
    }
}

pub fn dockerfile(page: &mut Page) {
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
    let is_command = matches!(instruction, Instruction::Run(_) | Instruction::Cmd(_) | Instruction::Entrypoint(_));
    show_arguments(page, keyword.span.end..end, is_command);
}

/// Shows the words of an instruction up to the first that could set a secret. After `--password` or `TOKEN="`, nothing
/// says where the value ends. Any program may take a secret as `-pSECRET` or as a bare word, so of one that is not known
/// to be plain, only its name and the files that it is given are shown.
fn show_arguments(page: &mut Page, span: Range<usize>, is_command: bool) {
    let (mut is_program_next, mut is_plain, mut is_quoted) = (is_command, !is_command, false);
    let arguments = page.text.get(span).unwrap_or_default();
    let is_list = arguments.trim_start().starts_with('[');
    let lines = arguments.lines().filter(|line| !line.trim_start().starts_with('#'));
    for word in lines.flat_map(str::split_whitespace).take_while(|word| !word.starts_with('#')) {
        let (name, value) = word.split_at(word.find('=').map_or(word.len(), |equals| equals + 1));
        let bare = name.trim_matches(['[', ']', '"', '\'', ',', ';']);
        let is_joint = !is_quoted && matches!(word, "&&" | "||" | "|" | ";" | "\\");
        let is_program = is_program_next && !is_joint && !bare.is_empty() && !name.ends_with('=');
        if is_program {
            is_plain = PLAIN_PROGRAMS.split(' ').any(|plain| plain == paths::file_name(bare));
            is_program_next = false;
        } else if LOGIN_VERBS.contains(&bare) && is_command {
            is_plain = false;
        }
        let is_file =
            !bare.starts_with('-') && (FileType::of(bare).is_some_and(FileType::is_code) || bare.ends_with(".jar"));
        let is_harmless = is_plain || is_joint || is_program || is_program_next || (is_file && !is_quoted);
        if is_harmless && is_plain_value(&name.replace(['=', '"'], "")) {
            page.show_part(if name == "--from=" { word } else { name });
        }
        if may_name_credential(name) || value.contains(['"', '\'']) {
            return;
        }
        is_quoted ^= !is_list && word.matches(['"', '\'']).count() % 2 == 1;
        is_program_next |= is_command && !is_quoted && ((is_joint && word != "\\") || word.ends_with(';'));
    }
}

fn show_keys(page: &mut Page, keyword: &Keyword, arguments: &Range<usize>) {
    page.show(keyword.span.clone());
    for (name, _) in assignments(page.text.get(arguments.clone()).unwrap_or_default()) {
        page.show_part(name);
    }
}
