//! A live line for each task on a terminal, and messages that do not tear those lines.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
    time::Duration,
};

use forge_cli::Console;
use forge_records::text::printable_line;
use forge_store::Observer;
use indicatif::{MultiProgress, ProgressBar, ProgressStyle};

/// Draws nothing unless standard error is a terminal.
pub struct Progress<'a> {
    console: &'a Console,
    screen: MultiProgress,
    lines: Mutex<HashMap<String, ProgressBar>>,
}

impl<'a> Progress<'a> {
    pub fn new(console: &'a Console) -> Self {
        Self { console, screen: MultiProgress::new(), lines: Mutex::default() }
    }

    /// Shows what a task is doing now. Its first stage adds its line and starts its clock.
    pub fn stage(&self, task: &str, stage: &str) {
        if self.screen.is_hidden() {
            return;
        }
        let mut lines = self.lines.lock().unwrap_or_else(PoisonError::into_inner);
        let line = lines.entry(task.to_owned()).or_insert_with(|| {
            let style = ProgressStyle::with_template("{spinner} {prefix:20!.bold} {elapsed_precise:.dim}  {wide_msg}");
            let line = self.screen.add(ProgressBar::new_spinner().with_style(style.expect("the template is valid")));
            line.set_prefix(printable_line(task).into_owned());
            line.enable_steady_tick(Duration::from_millis(120));
            line
        });
        line.set_message(printable_line(stage).into_owned());
    }

    /// Takes a task's line away.
    pub fn finish(&self, task: &str) {
        if let Some(line) = self.lines.lock().unwrap_or_else(PoisonError::into_inner).remove(task) {
            line.finish_and_clear();
            self.screen.remove(&line);
        }
    }

    /// Runs `print` with the lines out of its way.
    pub fn above<T>(&self, print: impl FnOnce() -> T) -> T {
        self.screen.suspend(print)
    }

    pub fn say(&self, message: &str) {
        self.above(|| self.console.say(message));
    }
}

impl Observer for Progress<'_> {
    fn warn(&self, message: &str) {
        self.above(|| self.console.warn(message));
    }
}

impl Drop for Progress<'_> {
    fn drop(&mut self) {
        self.lines.get_mut().unwrap_or_else(PoisonError::into_inner).values().for_each(ProgressBar::finish_and_clear);
    }
}
