use forge_records::Language;

use crate::{Body, FactsBuilder};

pub(crate) fn parse(_: Language, _: &mut FactsBuilder) -> Body {
    Body::Unsupported
}
