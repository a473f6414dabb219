//! `settings.gradle` and `settings.gradle.kts`.

use forge_parse::FactsBuilder;

use super::{
    Settings, path_of,
    tokens::{
        self,
        Token::{self, Mark, Name, Text},
    },
};

pub(super) fn read(builder: &mut FactsBuilder) -> Settings {
    let (tokens, offsets) = tokens::split(builder.text);
    let mut settings = Settings::default();
    for index in 0..tokens.len() {
        match &tokens[index..] {
            [Name("rootProject.name"), Mark(b'='), Text(name), ..] => settings.root_name = builder.intern(name),
            [Name(verb @ ("include" | "settings.include" | "includeFlat")), rest @ ..] => {
                let is_listed = |token: &&Token| matches!(token, Text(_) | Mark(b'(' | b',' | b'[' | b'\\'));
                for (token, offset) in rest.iter().take_while(is_listed).zip(&offsets[index + 1..]) {
                    let Text(path) = token else { continue };
                    if path.contains('$') {
                        continue;
                    }
                    let project = builder.intern(path);
                    settings.includes.push((project, builder.lines.position(offset + 1)));
                    if *verb == "includeFlat" {
                        settings.directories.push((project, builder.intern(&format!("../{path}"))));
                    }
                }
            }
            [Name("includeBuild"), rest @ ..] => settings.builds.extend(path_of(rest).map(|it| builder.intern(&it))),
            [Name("project" | "findProject"), Mark(b'('), Text(path), Mark(b')'), rest @ ..] => {
                let marks = rest.iter().take_while(|token| matches!(token, Mark(b'?' | b'!' | b'.'))).count();
                match &rest[marks..] {
                    [Name("projectDir"), Mark(b'='), value @ ..] => {
                        let directory = path_of(value).map(|it| (builder.intern(path), builder.intern(&it)));
                        settings.directories.extend(directory);
                    }
                    [Name("name"), Mark(b'='), Text(name), ..] => {
                        settings.names.push((builder.intern(path), builder.intern(name)));
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }
    settings
}
