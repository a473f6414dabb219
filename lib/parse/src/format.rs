//! How one kind of file is read. Each stack describes its files as [`Format`]s.

use std::{
    borrow::Cow,
    panic::{self, AssertUnwindSafe},
};

use forge_records::{
    Adapter, DataFormat,
    graph::Severity,
    secrets::{self, Syntax},
    text,
};

use crate::{
    Facts, FactsBuilder,
    config::{Page, ini, json, properties, toml, xml, yaml_keys},
};

/// The code of the problem of a file in another encoding.
pub const NOT_UTF_8: &str = "not-utf-8";

/// Together with the content, a format decides the facts. It is all that a parser knows of a path.
pub struct Format {
    /// No two formats have the same.
    pub name: &'static str,
    pub adapter: Adapter,
    pub purpose: Purpose,
    /// Declares what the file holds, and gives it a body if the linker has a use for it.
    pub read: fn(&mut FactsBuilder),
    pub shown: Shown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Code that the linker follows.
    Program,
    /// It says how other files are built or resolved.
    Build,
    /// It says how programs are set up or deployed.
    Settings,
    Other,
}

/// The part of a file that may be indexed or shown.
#[derive(Clone, Copy)]
pub enum Shown {
    /// Everything but the credentials that are written into it.
    AllBut(Syntax),
    /// Only what this copies to a blank page.
    Only(fn(&mut Page)),
}

impl Format {
    /// A file that gives only its words.
    pub const TEXT: Self = Self::words_only("text", Shown::AllBut(Syntax::Any));

    /// The format of a configuration file that no stack reads.
    pub const fn of_data(format: DataFormat) -> &'static Self {
        match format {
            DataFormat::Json => &const { Self::words_only("json", Shown::Only(json::reveal_keys)) },
            DataFormat::Translations => &const { Self::words_only("translations", Shown::Only(json::reveal_messages)) },
            DataFormat::Xml => &const { Self::words_only("xml", Shown::Only(xml::reveal)) },
            DataFormat::Yaml => &const { Self::words_only("yaml", Shown::Only(yaml_keys::reveal_keys)) },
            DataFormat::Properties => &const { Self::words_only("properties", Shown::Only(properties::reveal_keys)) },
            DataFormat::Toml => &const { Self::words_only("toml", Shown::Only(toml::reveal_keys)) },
            DataFormat::Ini => &const { Self::words_only("ini", Shown::Only(ini::reveal)) },
        }
    }

    const fn words_only(name: &'static str, shown: Shown) -> Self {
        Self { name, adapter: Adapter::Text, purpose: Purpose::Other, read: |_| {}, shown }
    }

    pub fn is_build_file(&self) -> bool {
        self.purpose == Purpose::Build
    }

    /// Never fails: a broken file gives what could be read of it, and a problem.
    pub fn parse(&self, bytes: &[u8]) -> Facts {
        let (text, is_valid) = text::decode_checked(bytes);
        let text = &*text;
        let attempt = panic::catch_unwind(AssertUnwindSafe(|| {
            let mut builder = FactsBuilder::new(text);
            if !is_valid {
                let message = "the text is not UTF-8, so some of its words are lost; save the file as UTF-8";
                builder.problem(Severity::Warning, NOT_UTF_8, text.find(char::REPLACEMENT_CHARACTER), message);
            }
            (self.read)(&mut builder);
            builder.finish(self)
        }));
        attempt.unwrap_or_else(|_| {
            let mut builder = FactsBuilder::new(text);
            builder.error("parser-fault", None, "the parser failed on this file");
            builder.finish(self)
        })
    }

    /// The part of a file that may be indexed or shown: of configuration the keys, and the names, images, paths and
    /// ports that routing needs; of any other file everything but the credentials written into it. What is hidden
    /// becomes spaces or stars, so lines and byte offsets stay as they are.
    pub fn searchable_text<'a>(&self, text: &'a str) -> Cow<'a, str> {
        match self.shown {
            Shown::AllBut(syntax) => secrets::mask(text, syntax),
            Shown::Only(reveal) => {
                let mut page = Page::blank(text);
                reveal(&mut page);
                page.into_text().into()
            }
        }
    }
}
