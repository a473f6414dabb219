//! Mockito. A call that stubs or verifies a mock runs none of the method's code, so it is only a reference.

use super::model::{Method, Model};

/// Whether the method takes a call on a mock, as in `when(mock.call())`.
pub fn stubs_argument(model: &Model, method: &Method) -> bool {
    matches!(method.name, "when" | "given") && is_mockito(model, method) && !returns_mock(model, method)
}

/// Whether the method gives back a mock that only notes the next call, as in `verify(mock).call()`.
pub fn records_next_call(model: &Model, method: &Method) -> bool {
    is_mockito(model, method) && returns_mock(model, method)
}

fn returns_mock(model: &Model, method: &Method) -> bool {
    matches!(method.name, "verify" | "should")
        || matches!(method.name, "when" | "given") && model[method.owner].name.ends_with("Stubber")
}

fn is_mockito(model: &Model, method: &Method) -> bool {
    method.node.is_none() && model[method.owner].package.starts_with("org.mockito")
}
