//! Filters records with a jq program.

use forge_records::{Error, Result, text::printable};
use jaq_core::{
    Compiler, Ctx, Vars,
    data::JustLut,
    load::{Arena, File, Loader},
};
use jaq_json::Val;

pub struct Jq {
    filter: jaq_core::Filter<JustLut<Val>>,
    /// The option that gave the program, for messages.
    option: &'static str,
    is_raw: bool,
}

impl Jq {
    /// With `is_raw`, a result that is a string is printed without quotes.
    pub fn compile(option: &'static str, program: &str, is_raw: bool) -> Result<Self> {
        let refuse = |problem: &str| Error::input(format!("the {option} filter `{program}` {problem}"));
        let arena = Arena::default();
        let loader = Loader::new(jaq_core::defs().chain(jaq_std::defs()).chain(jaq_json::defs()));
        let modules =
            loader.load(&arena, File { code: program, path: () }).map_err(|_| refuse("has a syntax error"))?;
        let compiler = Compiler::default().with_funs(jaq_core::funs().chain(jaq_std::funs()).chain(jaq_json::funs()));
        let filter = compiler.compile(modules).map_err(|errors| {
            let names: Vec<&str> = errors.iter().flat_map(|(_, errors)| errors).map(|(name, _)| *name).collect();
            refuse(&format!("uses what is not defined: {}", names.join(", ")))
        })?;
        Ok(Self { filter, option, is_raw })
    }

    /// Appends a line to `lines` for each result of the filter on one JSON `record`.
    pub fn apply(&self, record: &[u8], lines: &mut Vec<u8>) -> Result<()> {
        self.run(record, |value| {
            match value {
                Val::TStr(text) if self.is_raw => lines.extend(printable(&String::from_utf8_lossy(&text)).bytes()),
                value => lines.extend(value.to_string().bytes()),
            }
            lines.push(b'\n');
        })
    }

    /// Whether the filter gives a result for the JSON `record`, and none that is false or null.
    pub fn holds(&self, record: &[u8]) -> Result<bool> {
        let mut verdict = None;
        self.run(record, |value| {
            verdict = Some(verdict != Some(false) && !matches!(value, Val::Null | Val::Bool(false)));
        })?;
        Ok(verdict == Some(true))
    }

    fn run(&self, record: &[u8], mut take: impl FnMut(Val)) -> Result<()> {
        let input = jaq_json::read::parse_single(record);
        let input = input.map_err(|_| Error::input("--jq filters JSON; leave out --format, or leave out --jq"))?;
        let context = Ctx::<JustLut<Val>>::new(&self.filter.lut, Vars::new([]));
        for result in self.filter.id.run((context, input)) {
            take(result.map_err(|exception| match exception.get_err() {
                Ok(cause) => Error::input(format!("the {} filter failed: {cause}", self.option)),
                Err(_) => Error::failed(format!("the {} filter halted", self.option)),
            })?);
        }
        Ok(())
    }
}
