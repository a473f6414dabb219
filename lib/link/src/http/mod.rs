//! Joins requests to the endpoints that serve them. Languages report both as [`Traffic`].

mod traffic;

pub use self::traffic::*;
use crate::{Fragment, Limitations, Repository, docker::Deployment};

pub const LIMITATIONS: Limitations = &[];

pub fn link<'a>(_: &Repository<'a>, _: &Deployment, _: Traffic) -> Fragment<'a> {
    Fragment::default()
}
