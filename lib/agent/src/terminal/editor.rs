//! The line editor, with its keys, menu and history.

use std::borrow::Cow;

use forge_records::{Error, Result};
use forge_system::private;
use reedline::{
    ColumnarMenu, EditCommand, Emacs, FileBackedHistory, History, HistoryItem, KeyCode, KeyModifiers, MenuBuilder,
    Prompt, PromptEditMode, PromptHistorySearch, Reedline, ReedlineEvent, ReedlineMenu, SearchDirection, SearchQuery,
    Signal, SimpleMatchHighlighter, default_emacs_keybindings,
};

use super::completion::Completion;
use crate::{Workspace, config::Config, key::Key};

const MENU: &str = "completion";
const HISTORY_LENGTH: usize = 1000;

pub struct Editor {
    reedline: Reedline,
    /// The file gets each line redacted, so it is not the editor's own history.
    saved: FileBackedHistory,
}

struct Marker;

impl Editor {
    pub fn new(config: &Config, workspace: &Workspace, has_colors: bool) -> Result<Self> {
        let path = config.home.join("history");
        let unusable = |cause: String| Error::input(format!("cannot open {}: {cause}", path.display()));
        let created = private::create_directory(&config.home)
            .and_then(|()| private::file().create(true).append(true).open(&path));
        created.map_err(|cause| unusable(cause.to_string()))?;
        let saved =
            FileBackedHistory::with_file(HISTORY_LENGTH, path.clone()).map_err(|cause| unusable(cause.to_string()))?;
        let mut history = FileBackedHistory::default();
        for entry in saved.search(SearchQuery::everything(SearchDirection::Forward, None)).into_iter().flatten() {
            _ = history.save(entry);
        }
        let menu = ColumnarMenu::default().with_name(MENU).with_marker("> ").with_columns(1).with_word_chars("_-./@");
        let reedline = Reedline::create()
            .use_bracketed_paste(true)
            // Without this, Enter after fast typing would pick from a menu that is out of date.
            .with_quick_completions(true)
            .with_ansi_colors(has_colors)
            .with_highlighter(Box::new(SimpleMatchHighlighter::default()))
            .with_history(Box::new(history))
            .with_completer(Box::new(Completion::new(config.home.clone(), workspace.clone())))
            .with_menu(ReedlineMenu::EngineCompleter(Box::new(menu)))
            .with_edit_mode(Box::new(keys()));
        Ok(Self { reedline, saved })
    }

    /// Keeps a line for later conversations. A history that cannot be kept is no reason to lose the prompt.
    pub fn save(&mut self, line: &str, key: &Key) {
        _ = self.saved.save(HistoryItem::from_command_line(key.redact(line.to_owned())));
        _ = self.saved.sync();
    }

    /// The next entry, or none if the user leaves.
    pub fn read(&mut self) -> Result<Option<String>> {
        loop {
            match self.reedline.read_line(&Marker) {
                Ok(Signal::Success(line)) => return Ok(Some(line)),
                Ok(Signal::CtrlD) => return Ok(None),
                Ok(_) => {}
                Err(cause) => return Err(Error::failed(format!("cannot read the terminal: {cause}"))),
            }
        }
    }
}

fn keys() -> Emacs {
    let mut keys = default_emacs_keybindings();
    let open_menu = || ReedlineEvent::Menu(MENU.into());
    for sign in ['/', '@'] {
        let typed = ReedlineEvent::Edit(vec![EditCommand::InsertChar(sign)]);
        for modifiers in [KeyModifiers::NONE, KeyModifiers::SHIFT] {
            keys.add_binding(modifiers, KeyCode::Char(sign), ReedlineEvent::Multiple(vec![typed.clone(), open_menu()]));
        }
    }
    let tab = ReedlineEvent::UntilFound(vec![open_menu(), ReedlineEvent::MenuAccept]);
    keys.add_binding(KeyModifiers::NONE, KeyCode::Tab, tab);
    for (modifiers, key) in [(KeyModifiers::ALT, KeyCode::Enter), (KeyModifiers::CONTROL, KeyCode::Char('j'))] {
        keys.add_binding(modifiers, key, ReedlineEvent::Edit(vec![EditCommand::InsertNewline]));
    }
    Emacs::new(keys)
}

impl Prompt for Marker {
    fn render_prompt_left(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_right(&self) -> Cow<'_, str> {
        "".into()
    }

    fn render_prompt_indicator(&self, _: PromptEditMode) -> Cow<'_, str> {
        "> ".into()
    }

    fn render_prompt_multiline_indicator(&self) -> Cow<'_, str> {
        "  ".into()
    }

    fn render_prompt_history_search_indicator(&self, search: PromptHistorySearch) -> Cow<'_, str> {
        format!("(search: {}) ", search.term).into()
    }
}
