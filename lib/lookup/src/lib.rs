//! What every answer needs of a map. Start at [`target::find`] for a node, and at [`reach::Reach`] for what it leads to.

pub mod binding;
pub mod reach;
pub mod scope;
pub mod source;
pub mod target;
pub mod wording;
