//! The words of a task, each with its weight. Start at [`Wording::new`].

use std::{collections::BTreeMap, sync::LazyLock};

use forge_parse::words::{self, Parts};
use forge_records::graph::Term;
use rustc_hash::FxHashMap;

use super::{portuguese, term_set::TermSet};

/// Bounds the work for a pasted report. What matters comes first.
const MOST_WORDS: usize = 256;

/// Words that say nothing of a task. Spaces part them.
pub const STOP_WORDS: &str = "a about after all also an and any are as at be been before being but by can cannot could did \
    do does doesn don for from had has have how i if in instead into is isn it its just more my no not of on only or \
    our please should so some than that the their then there these they this those to via was we were what when where \
    which while who why will with without would you";

/// Words that say that something should change, and not what.
const GENERIC_WORDS: &str = "add added adding adds adjust allow avoid better broken bug change changes chore correct \
    correctly debug edit enhance ensure explain feat feature fix fixed fixes fixing implement improve improved \
    improvement improves investigate issue make modify new optimize perf prevent problem proper properly refactor \
    resolve review support update updated updates use using wrong 修复 修改 修正 问题 优化 新增 添加 增加 支持 更新";

/// Words that say that something fails, and not where. They are worth a search only if the task names nothing.
const SYMPTOM_WORDS: &str = "because caused crash crashed crashes err error errors exception exceptions fail failed \
    failing fails failure get gets gives got http npe null responds return returned returning returns stack \
    stacktrace status threw throw throwing thrown throws trace uncaught undefined unexpected unhandled 报错 异常 返回";

/// Abbreviations and the like that code uses in place of a task's word. Commas part the groups.
pub const KINDRED_WORDS: &str = "a11y accessibility aria,admin administrator,app application,arg argument,attr attribute,\
    auth authentication authorization,btn button,calc calculate,config configuration,ctx context,db database,\
    delete remove,dep dependency,desc description,dev development,dialog modal popup,dir directory folder,\
    doc document,env environment,err error exception,gen generate,i18n locale translation localization,img image,\
    info information,init initialize,js javascript,lang language,link url,login signin,max maximum,md markdown,\
    min minimum,msg message,nav navigation,param parameter,perm permission,pkg package,prop property,pwd password,\
    ref reference,repo repository,req request,settings preference,signup register,spec specification,\
    stat statistic,style css,sync synchronize,ts typescript,util utility";

/// The words to search for.
pub struct Wording {
    /// Sorted by term.
    pub words: Vec<Word>,
    terms: TermSet,
}

pub struct Word {
    pub term: u32,
    /// As it is shown in reasons.
    pub text: String,
    pub kind: WordKind,
    /// A weak word orders files, but is no reason to include one.
    pub is_weak: bool,
    /// Which of the task's words it came from, counted without the stop words.
    pub place: usize,
    /// Whether it is in the brackets of `fix(scope): subject`.
    pub is_in_scope: bool,
    root_length: usize,
}

impl Word {
    /// What its other forms start with.
    pub fn root(&self) -> &str {
        &self.text[..self.root_length]
    }
}

/// How a word came from the task. Where two ways give one term, the earlier kind holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WordKind {
    /// A whole identifier of several words.
    Compound,
    Plain,
    /// One word of such an identifier.
    Part,
    Generic,
    /// Two neighbouring words, joined.
    Pair,
    /// A word as it was written, where its stem says much less: `settings` is no `set`.
    Inflection,
    Kindred,
}

impl Wording {
    /// `named` holds the tokens that were found as they stand, such as the name of a class.
    pub fn new(task: &str, named: &[&str], has_mentions: bool) -> Self {
        let mut tokens = Vec::new();
        let task = without_commit_type(task);
        words::tokens(task, |token| tokens.push(token));
        tokens.truncate(MOST_WORDS * 16);
        let tokens: Vec<(&str, Parts)> = tokens.into_iter().map(|token| (token, Parts::of(token))).collect();
        let is_portuguese = portuguese::is_language_of(tokens.iter().flat_map(|(_, parts)| parts.words()));

        let mut collected = Collected::default();
        let mut previous: Option<(&str, bool)> = None;
        let scope = commit_scope(task).as_bytes().as_ptr_range();
        for (token, parts) in &tokens {
            collected.is_in_scope = scope.contains(&token.as_ptr());
            let is_named = named.contains(token);
            for part in parts.words() {
                let is_stop = is_stop_word(part) || (is_portuguese && portuguese::is_stop_word(part));
                let english = if is_portuguese { portuguese::english(part) } else { None };
                let is_generic = !parts.is_compound() && !is_named && is_generic(english.unwrap_or(part));
                let is_filler = has_mentions && !parts.is_compound() && is_symptom(english.unwrap_or(part));
                let is_weak = is_stop || is_generic || is_named || is_filler;
                if !is_stop {
                    collected.place += 1;
                    let plain = if parts.is_compound() { WordKind::Part } else { WordKind::Plain };
                    let spellings = english.into_iter().flat_map(str::split_whitespace).chain([part]);
                    spellings.for_each(|text| {
                        collected.add(text, if is_generic { WordKind::Generic } else { plain }, is_weak)
                    });
                }
                if !is_weak {
                    let inflection = words::terms_of(part).1;
                    if let Some(term) = inflection {
                        collected.add_term(term, part, WordKind::Inflection, false);
                    }
                    kindred_words(english.unwrap_or(part))
                        .for_each(|text| collected.add(text, WordKind::Kindred, false));
                }
                if let Some((previous, was_weak)) = previous.filter(|_| !part.starts_with(words::is_ideographic)) {
                    collected.add(&[previous, part].concat(), WordKind::Pair, was_weak || is_weak);
                }
                previous = Some((part, is_weak));
            }
            if parts.is_compound() {
                collected.add(parts.joined(), WordKind::Compound, false);
            }
        }
        let mut words: Vec<Word> = collected.words.into_values().collect();
        // A task such as "update" has nothing else to go by.
        if !has_mentions && words.iter().all(|word| word.is_weak) {
            for word in words.iter_mut() {
                word.is_weak = word.kind == WordKind::Pair;
            }
        }
        Self { terms: TermSet::new(words.iter().map(|word| word.term)), words }
    }

    /// The term of the task's one telling word, if it has no other.
    pub fn lone_word(&self) -> Option<u32> {
        let mut telling = self.words.iter().filter(|word| !word.is_weak && word.kind <= WordKind::Part);
        let first = telling.next()?;
        telling.next().is_none().then_some(first.term)
    }

    pub fn is_about_tests(&self) -> bool {
        let is_plain = |word: usize| self.words[word].kind == WordKind::Plain;
        ["test", "e2e"].iter().any(|text| self.index_of(words::term(text)).is_some_and(is_plain))
    }

    /// The index of each word that `terms` hold, with its counts.
    #[inline]
    pub fn found_in<'a>(&'a self, terms: &'a [Term]) -> impl Iterator<Item = (usize, [u8; 4])> {
        terms.iter().filter_map(|term| Some((self.index_of(term.0)?, term.1)))
    }

    #[inline]
    pub fn index_of(&self, term: u32) -> Option<usize> {
        self.terms.index_of(term)
    }
}

#[derive(Default)]
struct Collected {
    words: BTreeMap<u32, Word>,
    /// These two are for the words that are being added.
    place: usize,
    is_in_scope: bool,
}

impl Collected {
    fn add(&mut self, text: &str, kind: WordKind, is_weak: bool) {
        self.add_term(words::term(text), text, kind, is_weak);
    }

    fn add_term(&mut self, term: u32, text: &str, kind: WordKind, is_weak: bool) {
        if text.len() > 1 && self.words.len() < MOST_WORDS {
            let (place, is_in_scope) = (self.place, self.is_in_scope);
            let new = || {
                let root_length = words::root(text).len();
                Word { term, text: text.to_owned(), kind, is_weak, place, is_in_scope, root_length }
            };
            let word = self.words.entry(term).or_insert_with(new);
            word.kind = word.kind.min(kind);
            word.is_weak &= is_weak;
        }
    }
}

/// Whether a task adds something, mends it, removes it or reworks it. Each changes other kinds of line.
pub fn intent(task: &str) -> [bool; 4] {
    const STARTS: [&[&str]; 4] = [
        &["add", "feat", "support", "allow", "implement", "introduc", "new", "新增", "添加", "增加", "支持"],
        &["fix", "bug", "prevent", "wrong", "fail", "error", "never", "broken", "crash", "修复", "修正"],
        &["remov", "delet", "drop", "clean", "unused", "deprecat", "删除", "移除"],
        &["refactor", "renam", "mov", "extract", "replac", "migrat", "simplif", "重构"],
    ];
    let (opening, mut intent) = (task[..task.floor_char_boundary(200)].to_lowercase(), [false; 4]);
    words::tokens(&opening, |token| {
        for (holds, starts) in intent.iter_mut().zip(STARTS) {
            *holds |= starts.iter().any(|start| token.starts_with(start));
        }
    });
    intent
}

/// Whether a word in lower case says anything about where to look.
pub fn is_telling(word: &str) -> bool {
    let word = portuguese::english(word).unwrap_or(word);
    !is_stop_word(word) && !is_generic(word) && !portuguese::is_stop_word(word)
}

pub fn is_stop_word(word: &str) -> bool {
    STOP_WORDS.split(' ').any(|stop| stop == word)
}

fn kindred_words(word: &str) -> impl Iterator<Item = &'static str> {
    static GROUPS: LazyLock<FxHashMap<u32, &str>> = LazyLock::new(|| {
        let with_terms = |group: &'static str| group.split(' ').map(move |word| (words::term(word), group));
        KINDRED_WORDS.split(',').flat_map(with_terms).collect()
    });
    GROUPS.get(&words::term(word)).into_iter().flat_map(|group| group.split(' '))
}

fn is_generic(word: &str) -> bool {
    GENERIC_WORDS.split(' ').any(|generic| generic == word)
}

fn is_symptom(word: &str) -> bool {
    let is_failing_status = matches!(word.parse::<u16>(), Ok(400..=599));
    is_failing_status || SYMPTOM_WORDS.split(' ').any(|symptom| symptom == word)
}

/// Drops the `fix` of a conventional commit's `fix(scope): subject`. The scope stays.
pub fn without_commit_type(task: &str) -> &str {
    const TYPES: [&str; 10] = ["build", "chore", "ci", "docs", "feat", "fix", "perf", "refactor", "style", "test"];
    let Some(end) = task.find([':', '(', '!']) else { return task };
    if TYPES.iter().any(|name| task[..end].eq_ignore_ascii_case(name)) { &task[end..] } else { task }
}

/// The `scope` of a task that opens with `(scope):` or `[scope]`, or else an empty slice of the task.
fn commit_scope(task: &str) -> &str {
    let scope = task.strip_prefix(['(', '[']).and_then(|rest| rest.split_once([')', ']']));
    scope.map_or(&task[..0], |(scope, _)| scope)
}
