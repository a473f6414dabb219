//! Lowers strings, f-strings, and annotations that are written as strings.

use ruff_python_ast as ast;
use ruff_text_size::Ranged;

use super::{
    Reader,
    ir::{Expr, ExprId, Role},
    literals,
};

/// This also bounds how deeply such an annotation nests.
const LONGEST_QUOTED_TYPE: usize = 160;

impl Reader<'_, '_, '_> {
    pub(super) fn string(&mut self, it: &ast::ExprStringLiteral) -> ExprId {
        if !self.place.is_annotation {
            let text = self.text(it.value.to_str());
            if text != ExprId::PLAIN && literals::is_dotted_name(it.value.to_str()) {
                self.mention(text, if self.place.names_code { Role::Code } else { Role::Text }, it.start());
            }
            return text;
        }
        match it.value.as_slice() {
            [only] if only.range.len().to_usize() <= LONGEST_QUOTED_TYPE => {
                let parsed = ruff_python_parser::parse_string_annotation(self.builder.text, only);
                parsed.map_or(ExprId::UNKNOWN, |parsed| self.expression(parsed.expr()))
            }
            _ => ExprId::UNKNOWN,
        }
    }

    pub(super) fn interpolation(&mut self, it: &ast::ExprFString) -> Expr {
        let mut parts = Vec::new();
        for part in it.value.iter() {
            match part {
                ast::FStringPart::Literal(literal) => parts.push(self.text(&literal.value)),
                ast::FStringPart::FString(string) => {
                    parts.extend(string.elements.iter().map(|element| self.interpolated(element)));
                }
            }
        }
        let has_text = parts.iter().any(|&part| matches!(self.module[part], Expr::Text(_)));
        if has_text || !parts.contains(&ExprId::PLAIN) { Expr::Joined(self.list(&parts)) } else { Expr::Plain }
    }

    pub(super) fn interpolated(&mut self, element: &ast::InterpolatedStringElement) -> ExprId {
        match element {
            ast::InterpolatedStringElement::Literal(literal) => self.text(&literal.value),
            ast::InterpolatedStringElement::Interpolation(field) => {
                let value = self.expression(&field.expression);
                let Some(format) = &field.format_spec else { return value };
                format.elements.iter().for_each(|element| _ = self.interpolated(element));
                ExprId::UNKNOWN
            }
        }
    }

    fn text(&mut self, text: &str) -> ExprId {
        let Some(kept) = self.place.keep.part_of(text) else { return ExprId::PLAIN };
        let kept = self.name(kept);
        self.add_shared(Expr::Text(kept))
    }
}
