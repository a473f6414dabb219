//! How a traceback reads.

use crate::traces::{Frame, Traces};

pub const TRACES: Traces = Traces { own_frame, stock_phrases: &["Traceback (most recent call last):"], ..Traces::NONE };

/// Reads `File "shop/cart.py", line 8, in total`.
fn own_frame(line: &str) -> Option<Frame<'_>> {
    let (path, rest) = line.strip_prefix("File \"")?.split_once("\", line ")?;
    // Libraries are installed in `site-packages` or `dist-packages`.
    if path.contains("-packages") {
        return Some(Frame::Foreign);
    }
    let line = rest.split(',').next().and_then(|number| number.parse().ok());
    Some(Frame::Located { path, line, function: "" })
}
