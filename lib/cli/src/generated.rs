//! What `--generate` prints: a manual page, or completions for a shell.

use std::io::{self, Write};

use clap::{Command, ValueEnum};
use clap_complete::Shell;
use clap_mangen::Man;
use forge_records::{Error, Exit, Result};

#[derive(Clone, Copy, ValueEnum)]
pub enum Generated {
    Man,
    Bash,
    Zsh,
    Fish,
}

impl Generated {
    pub fn print(self, command: Command) -> Result<Exit> {
        let text = match self {
            Self::Man => manual_page(command).map_err(Error::output)?,
            Self::Bash => completions(Shell::Bash, command),
            Self::Zsh => completions(Shell::Zsh, command),
            Self::Fish => completions(Shell::Fish, command),
        };
        io::stdout().write_all(&text).map_err(Error::output)?;
        Ok(Exit::Done)
    }
}

fn completions(shell: Shell, mut command: Command) -> Vec<u8> {
    let (name, mut text) = (command.get_name().to_owned(), Vec::new());
    clap_complete::generate(shell, &mut command, name, &mut text);
    text
}

/// The page of `forge` refers to those of its tools. A tool's page describes each of its verbs in place.
fn manual_page(command: Command) -> io::Result<Vec<u8>> {
    let mut command = command.disable_help_subcommand(true);
    let mut page = Vec::new();
    if command.get_name() == "forge" || !command.has_subcommands() {
        Man::new(command).render(&mut page)?;
        return Ok(page);
    }
    command.build();
    let tool = Man::new(command.clone());
    tool.render_title(&mut page)?;
    tool.render_name_section(&mut page)?;
    tool.render_synopsis_section(&mut page)?;
    tool.render_description_section(&mut page)?;
    tool.render_options_section(&mut page)?;
    for verb in command.get_subcommands().filter(|verb| !verb.is_hide_set()) {
        write_verb(verb, &mut page)?;
    }
    tool.render_extra_section(&mut page)?;
    tool.render_version_section(&mut page)?;
    Ok(page)
}

fn write_verb(verb: &Command, page: &mut Vec<u8>) -> io::Result<()> {
    let (man, mut text) = (Man::new(verb.clone()), Vec::new());
    man.render_synopsis_section(&mut text)?;
    man.render_description_section(&mut text)?;
    man.render_options_section(&mut text)?;
    if verb.get_after_help().is_some() {
        man.render_extra_section(&mut text)?;
    }
    writeln!(page, ".SH \"VERB: {}\"", verb.get_name())?;
    // What would be the sections of a page of its own become subsections.
    page.write_all(String::from_utf8_lossy(&text).replace("\n.SH ", "\n.SS ").as_bytes())
}
