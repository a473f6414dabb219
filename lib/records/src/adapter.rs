use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{FromRepr, IntoStaticStr, VariantArray};

/// The stack that a file or component belongs to.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    FromRepr,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
#[repr(u8)]
pub enum Adapter {
    TypeScript,
    JavaScript,
    Vue,
    Nuxt,
    Java,
    Spring,
    Maven,
    Gradle,
    Docker,
    /// Any other file, which gives only its words. A manifest cannot name this one.
    Text,
}
