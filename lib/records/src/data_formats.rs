//! The general formats of configuration, which belong to no stack. Start at [`DataFormat::of`].

use crate::paths;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DataFormat {
    Json,
    /// A JSON file of messages for people, in one of their languages.
    Translations,
    Xml,
    Yaml,
    Properties,
    Toml,
    Ini,
}

impl DataFormat {
    pub fn of(path: &str) -> Option<Self> {
        Self::of_extension(path).or_else(|| Self::of_copy(paths::file_name(path)))
    }

    /// The format that the last extension of a path names.
    pub fn of_extension(path: &str) -> Option<Self> {
        match paths::extension(path) {
            "json" | "jsonc" | "json5" if holds_translations(path) => Some(Self::Translations),
            "json" | "jsonc" | "json5" => Some(Self::Json),
            "xml" | "csproj" | "fsproj" | "vbproj" | "props" | "targets" | "slnx" | "resx" | "plist" => Some(Self::Xml),
            "toml" => Some(Self::Toml),
            "yaml" | "yml" => Some(Self::Yaml),
            "properties" => Some(Self::Properties),
            "ini" | "cfg" | "conf" | "cnf" => Some(Self::Ini),
            _ => None,
        }
    }

    /// Copies and templates such as `app.yml.example` hold the same values as the originals.
    fn of_copy(name: &str) -> Option<Self> {
        if paths::extension(name) == "md" {
            return None;
        }
        if [".env-", ".env_", ".dev.vars"].iter().any(|prefix| name.starts_with(prefix)) {
            return Some(Self::Ini);
        }
        name.split('.').skip(1).find_map(|extension| match &*extension.to_ascii_lowercase() {
            "yaml" | "yml" => Some(Self::Yaml),
            "properties" => Some(Self::Properties),
            "toml" => Some(Self::Toml),
            "json" => Some(Self::Json),
            "ini" | "cfg" | "conf" | "cnf" | "env" => Some(Self::Ini),
            _ => None,
        })
    }
}

/// Whether a file lies among translations, or is named after a locale, as `pt-BR.json` and `messages.de.json` are.
fn holds_translations(path: &str) -> bool {
    const DIRECTORIES: [&str; 9] =
        ["_locales", "i18n", "l10n", "lang", "langs", "languages", "locale", "locales", "translations"];
    const LOCALES: [&str; 12] = ["de", "en", "es", "fr", "it", "ja", "ko", "nl", "pl", "pt", "ru", "zh"];
    let locale = paths::stem(path).rsplit('.').next().unwrap_or_default();
    let (language, region) = locale.split_once(['-', '_']).unwrap_or((locale, ""));
    (LOCALES.contains(&language) && matches!(region.len(), 0 | 2))
        || paths::ancestors(path).take(3).any(|directory| DIRECTORIES.contains(&paths::file_name(directory)))
}
