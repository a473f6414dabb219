//! A number that is written without a fraction when it has none.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

/// 2^53−1: up to here, every language that reads JSON holds whole numbers exactly.
pub const LARGEST_COUNT: f64 = 9_007_199_254_740_991.0;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Figure(pub f64);

impl Serialize for Figure {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if self.0.fract() == 0.0 && self.0.abs() <= LARGEST_COUNT {
            serializer.serialize_i64(self.0 as i64)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}
