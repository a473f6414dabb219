//! Tells source from what only looks like it, by name where that is enough and else by content.

use forge_records::{
    Adapter, FileType, paths,
    scan::{LARGEST_FILE, SkipReason},
    secrets, text,
};
use forge_stacks::{STACKS, format_of};

/// The files that make their directory a package or module.
pub fn build_descriptors() -> impl Iterator<Item = &'static str> {
    STACKS.iter().flat_map(|stack| stack.files.build_descriptors).copied()
}

pub fn is_generated(name: &str) -> bool {
    matches!(name, ".git" | ".forge" | ".idea" | ".vscode")
        || STACKS.iter().any(|stack| stack.files.generated_directories.contains(&name))
}

/// The names of the directories that hold copies of libraries, in one that `has` some files.
pub fn library_directories(has: impl Fn(&str) -> bool) -> Vec<&'static str> {
    let all = STACKS.iter().flat_map(|stack| stack.files.library_directories);
    all.filter(|(_, beside)| has(beside)).map(|(name, _)| *name).collect()
}

/// Whether no build writes a file of this name.
pub fn is_written_by_hand(name: &str) -> bool {
    STACKS.iter().any(|stack| (stack.files.is_written_by_hand)(name))
}

/// These are generated only when untracked and beside a build descriptor. A package called `build` is source.
pub fn may_be_build_output(name: &str) -> bool {
    matches!(name, "target" | "build" | "dist" | "out" | "coverage")
}

/// Why a file can be skipped without opening it.
pub fn by_name(path: &str) -> Option<SkipReason> {
    const BINARY: &str = "7z a aac avi avif bin bmp br bz2 class db dll dmg doc docx dylib ear eot exe flac gif gz heic \
        icns ico jar jpeg jpg m4a mkv mov mp3 mp4 node o ogg otf pdf png ppt pptx psd pyc rar so sqlite tar tgz tif \
        tiff ttc ttf war wasm wav webm webp woff woff2 xls xlsx xz zip zst";
    static BINARY_EXTENSIONS: std::sync::LazyLock<rustc_hash::FxHashSet<&str>> =
        std::sync::LazyLock::new(|| BINARY.split(' ').collect());

    let name = paths::file_name(path);
    let is_minified = || paths::stem(name).ends_with(".min") || paths::stem(name).ends_with("-min");
    match &*paths::extension(name).to_ascii_lowercase() {
        "js" | "mjs" | "cjs" | "css" if is_minified() => Some(SkipReason::Minified),
        "map" if matches!(paths::extension(paths::stem(name)), "js" | "mjs" | "cjs" | "css" | "ts") => {
            Some(SkipReason::Minified)
        }
        "lock" | "lockfile" | "log" | "csv" | "tsv" | "jsonl" | "ndjson" | "har" | "svg" | "tsbuildinfo" => {
            Some(SkipReason::Data)
        }
        _ if STACKS.iter().any(|stack| stack.files.lockfiles.contains(&name)) => Some(SkipReason::Data),
        extension if BINARY_EXTENSIONS.contains(extension) => Some(SkipReason::Binary),
        _ if FileType::of(path).is_none() && !FileType::may_be_script(path) => Some(SkipReason::UnknownType),
        _ => None,
    }
}

pub fn by_content(path: &str, bytes: &[u8]) -> Option<SkipReason> {
    let extension = paths::extension(path);
    // A shell creates the target of `> map.json` before the scan starts, so the stream is still empty then.
    if is_stream(bytes) || (bytes.is_empty() && extension == "json") {
        Some(SkipReason::Data)
    } else if is_binary(&bytes[..bytes.len().min(8192)]) {
        Some(SkipReason::Binary)
    } else if format_of(path).adapter == Adapter::Text && secrets::is_secret_content(path, bytes) {
        Some(SkipReason::Sensitive)
    } else if FileType::may_be_script(path) && FileType::of_content(path, bytes).is_none() {
        Some(SkipReason::UnknownType)
    } else if bytes.len() as u64 > LARGEST_FILE {
        Some(SkipReason::SizeLimit)
    } else if matches!(extension, "js" | "mjs" | "cjs" | "css") && is_bundle(bytes) {
        Some(SkipReason::Minified)
    } else {
        None
    }
}

fn is_stream(bytes: &[u8]) -> bool {
    bytes.starts_with(br#"{"type":"header","stream":"#)
}

/// NULs in string literals do not make source binary. In UTF-16 without its mark, about half of the bytes are NUL.
fn is_binary(start: &[u8]) -> bool {
    if memchr::memchr(0, start).is_none() {
        return false;
    }
    let text = text::decode(start);
    let zeros = text.matches('\0').count();
    // The last character may have been cut.
    let is_invalid = text.trim_end_matches(char::REPLACEMENT_CHARACTER).contains(char::REPLACEMENT_CHARACTER);
    zeros > 0 && (zeros * 3 > text.len() || is_invalid)
}

/// Most of a bundle is long lines dense with statements. A long line of data in hand-written code is not.
fn is_bundle(bytes: &[u8]) -> bool {
    let is_packed = |line: &&[u8]| {
        line.len() > 500
            && memchr::memchr3_iter(b';', b'(', b'{', line).count() * 50 > line.len()
            && memchr::memchr_iter(b' ', line).count() * 10 < line.len()
    };
    bytes.split(|&byte| byte == b'\n').filter(is_packed).map(<[u8]>::len).sum::<usize>() * 2 > bytes.len()
}
