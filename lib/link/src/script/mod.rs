use crate::{Fragment, Limitations, Repository};

pub const LIMITATIONS: Limitations = &[];

pub fn link<'a>(_: &Repository<'a>) -> Vec<Fragment<'a>> {
    Vec::new()
}
