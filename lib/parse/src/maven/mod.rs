use crate::{Body, FactsBuilder};

pub(crate) fn parse(_: &mut FactsBuilder) -> Body {
    Body::Unsupported
}
