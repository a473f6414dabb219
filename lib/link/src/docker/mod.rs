use crate::{Fragment, Limitations, Repository};

pub const LIMITATIONS: Limitations = &[];

/// What routing needs to know of the containers.
#[derive(Default)]
pub struct Deployment;

pub fn link<'a>(_: &Repository<'a>) -> (Vec<Fragment<'a>>, Deployment) {
    (Vec::new(), Deployment)
}
