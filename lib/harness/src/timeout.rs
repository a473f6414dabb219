//! How long a call may take. Start at [`choose`].

use std::{env, time::Duration};

use forge_records::{Error, Result};
use forge_roles::Model;
use forge_wording::duration;
use serde_json::Value;

use crate::{Role, launch::text_of};

/// The one setting of a model that needs no harness.
pub(crate) const SETTING: &str = "timeout";
const VARIABLE: &str = "FORGE_TIMEOUT";

/// The `flag`, else the variable, else the model's setting, else the default.
pub(crate) fn choose(flag: Option<Duration>, model: &Model, role: Role) -> Result<Duration> {
    if let Some(timeout) = flag {
        return Ok(timeout);
    }
    let setting = |name: &str| model.settings.get(&name.into()).map(|it| &it.0).filter(|it| !it.is_null());
    let variable = env::var(VARIABLE).ok().filter(|text| !text.is_empty()).map(|text| (VARIABLE, text));
    match variable.or_else(|| Some((SETTING, text_of(setting(SETTING)?)))) {
        Some((source, text)) => duration::parse(&text).map_err(|rule| Error::input(format!("{source} {rule}"))),
        None if role == Role::Reviewer && setting("effort").and_then(Value::as_str) == Some("xhigh") => {
            Ok(Duration::from_mins(60))
        }
        None => Ok(Duration::from_mins(45)),
    }
}
