//! What forge asks of the operating system beyond the standard library's portable part.
//!
//! A port to another system starts at [`unix`].

pub mod homes;
pub mod private;
pub mod unix;
