use std::{
    io::{self, IsTerminal, Write},
    sync::RwLock,
};

use forge_records::text::printable;
use forge_store::Observer;
use indicatif::{ProgressBar, ProgressStyle};

/// Messages and progress, on standard error.
pub struct Console {
    tool: String,
    progress: RwLock<Option<ProgressBar>>,
}

impl Console {
    /// Fewer files are parsed before a bar could be seen.
    const FEWEST_FILES_FOR_A_BAR: usize = 300;

    pub(crate) fn new(tool: &str) -> Self {
        Self { tool: tool.to_owned(), progress: RwLock::new(None) }
    }

    /// Prints a message, each line after the tool's name. A closed standard error is no reason to stop.
    pub fn say(&self, message: &str) {
        self.with_bar(ProgressBar::finish_and_clear);
        let lines: String = printable(message).lines().map(|line| format!("{}: {line}\n", self.tool)).collect();
        _ = io::stderr().write_all(lines.as_bytes());
    }

    fn with_bar(&self, action: impl FnOnce(&ProgressBar)) {
        if let Ok(Some(bar)) = self.progress.read().as_deref() {
            action(bar);
        }
    }
}

impl Observer for Console {
    fn warn(&self, message: &str) {
        self.say(&format!("warning: {message}"));
    }

    fn parsing(&self, files: usize) {
        if let (true, Ok(mut progress)) = (io::stderr().is_terminal(), self.progress.write()) {
            let style = ProgressStyle::with_template("mapping {bar:30} {pos}/{len} files").ok();
            let style = style.filter(|_| files >= Self::FEWEST_FILES_FOR_A_BAR);
            *progress = style.map(|style| ProgressBar::new(files as u64).with_style(style));
        }
    }

    fn parsed(&self) {
        self.with_bar(|bar| {
            bar.inc(1);
            if Some(bar.position()) == bar.length() {
                bar.finish_and_clear();
            }
        });
    }
}
