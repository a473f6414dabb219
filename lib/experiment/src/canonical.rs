//! Canonical JSON, put together from parts that are canonical already.
//!
//! A plan repeats each packet once for every repetition. Sorting its keys each time would cost more than all the rest.

use std::collections::BTreeMap;

use forge_records::{digest::Hasher, values::Digest};
use serde::Serialize;
use serde_json::{Value, value::RawValue};

#[derive(Serialize)]
#[serde(untagged)]
pub enum Canonical<'a> {
    Own(Box<RawValue>),
    /// Must come from [`text`].
    Shared(&'a RawValue),
    Array(Vec<Self>),
    Object(BTreeMap<String, Self>),
}

/// The canonical JSON of a value.
pub fn text(value: &impl Serialize) -> Box<RawValue> {
    let text = serde_json_canonicalizer::to_string(value).expect("records have string keys and finite numbers");
    RawValue::from_string(text).expect("canonical JSON is JSON")
}

impl Canonical<'_> {
    pub fn of(value: &impl Serialize) -> Self {
        Self::Own(text(value))
    }

    pub fn object<const N: usize>(fields: [(&str, Self); N]) -> Self {
        Self::Object(fields.into_iter().map(|(name, value)| (name.to_owned(), value)).collect())
    }

    /// The fields of a record, for a caller that will replace some.
    pub fn fields_of(record: &impl Serialize) -> BTreeMap<String, Self> {
        let Ok(Value::Object(fields)) = serde_json::to_value(record) else { unreachable!("records are objects") };
        fields.into_iter().map(|(name, value)| (name, Self::of(&value))).collect()
    }

    pub fn digest(&self) -> Digest {
        let mut hasher = Hasher::default();
        serde_json::to_writer(&mut hasher, self).expect("a hasher takes any write");
        Digest(hasher.finish().digest())
    }
}
