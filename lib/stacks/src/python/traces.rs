//! How a traceback reads.

use crate::traces::{Frame, Traces};

pub const TRACES: Traces = Traces {
    own_frame,
    ends_innermost: true,
    is_library,
    stock_phrases: &[
        "Traceback (most recent call last):",
        "During handling of the above exception, another exception occurred:",
        "The above exception was the direct cause of the following exception:",
        "object has no attribute",
    ],
    ..Traces::NONE
};

/// Reads `File "shop/cart.py", line 8, in total`, and pytest's `shop/cart.py:8: in total`.
fn own_frame(line: &str) -> Option<Frame<'_>> {
    let (path, number) = match line.strip_prefix("File \"") {
        Some(rest) => rest.split_once("\", line ").map(|(path, rest)| (path, rest.split(',').next()))?,
        None => line
            .split_once(": in ")?
            .0
            .rsplit_once(':')
            .filter(|(path, _)| path.ends_with(".py"))
            .map(|(path, number)| (path, Some(number)))?,
    };
    let line = number.and_then(|number| number.parse().ok());
    // The repository may be that of the package which is installed.
    let installed = path.rsplit_once("-packages").map(|(_, rest)| rest.replace('\\', "/"));
    let installed = installed.as_deref().and_then(|rest| rest.strip_prefix('/')).filter(|rest| rest.contains('/'));
    Some(match installed.zip(line) {
        _ if !is_library(path) && !path.starts_with('<') => Frame::Located { path, line, function: "" },
        Some((path, line)) => Frame::Qualified { path: path.to_owned(), line },
        None => Frame::Foreign,
    })
}

/// Libraries are installed in `site-packages` or `dist-packages`, and the standard ones in `lib/python3.13`.
fn is_library(path: &str) -> bool {
    ["site-packages", "dist-packages", "/lib/python3"].iter().any(|mark| path.contains(mark))
}
