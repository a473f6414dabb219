//! Lengths of time as people type them.

use std::time::Duration;

use jiff::SignedDuration;

/// Reads a time above zero, such as `90s`, `1.5h` or `1h30m`. A bare number is seconds.
pub fn parse(text: &str) -> Result<Duration, String> {
    read(text, 1.0).ok_or_else(|| "must be seconds above 0, or a time such as 90s, 45m or 2h".into())
}

/// Like [`parse`], for an option whose bare number is minutes.
pub fn parse_minutes(text: &str) -> Result<Duration, String> {
    read(text, 60.0).ok_or_else(|| "must be minutes above 0, or a time such as 90s, 45m or 2h".into())
}

fn read(text: &str, seconds_of_bare_unit: f64) -> Option<Duration> {
    let duration = match text.parse::<f64>() {
        Ok(number) => SignedDuration::try_from_secs_f64(number * seconds_of_bare_unit).ok()?,
        Err(_) => text.parse().ok()?,
    };
    Duration::try_from(duration).ok().filter(|duration| !duration.is_zero())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_number_depends_on_the_option() {
        for (text, seconds) in [("90s", 90.0), ("0.5s", 0.5), ("45m", 2700.0), ("1.5h", 5400.0), ("1h30m", 5400.0)] {
            assert_eq!(parse(text), Ok(Duration::from_secs_f64(seconds)));
            assert_eq!(parse_minutes(text), parse(text));
        }
        assert_eq!(parse("90"), parse("90s"));
        assert_eq!(parse_minutes("1.5"), parse("90s"));
        for text in ["", "0", "0s", "-1", "-1m", "NaN", "inf", "1e30", "1e30h", "5 days"] {
            assert!(parse(text).is_err() && parse_minutes(text).is_err(), "{text}");
        }
    }
}
