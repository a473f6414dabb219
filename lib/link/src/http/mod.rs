//! What a stack says of HTTP, and the [`join`] of requests with the endpoints that serve them.
//!
//! A stack reports its endpoints, requests and [`Applications`] as [`Traffic`].

mod applications;
mod descriptions;
pub mod detours;
pub mod gateway;
pub mod instances;
mod join;
pub mod rules;
pub mod traffic;
pub mod url;

pub use self::{
    applications::{Applications, Dependency, Hosting, Place, Setup, Standing, Unit, Values},
    descriptions::{Descriptions, Implementation, NamedRoute, Operation},
    join::join,
    traffic::*,
    url::{HOLES, bracketed, flatten},
};
