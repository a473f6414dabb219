use crate::{Fragment, Limitations, Repository, modules::Modules};

pub const LIMITATIONS: Limitations = &[];

pub fn link<'a>(_: &Repository<'a>, _: &Modules) -> Vec<Fragment<'a>> {
    Vec::new()
}
