//! Tables for a terminal.

/// The text of each cell, and whether it is aligned to the right.
pub type Row = Vec<(String, bool)>;

/// Rows of equal length, set in columns.
pub fn plain(rows: &[Row]) -> String {
    let mut widths = vec![0; rows.first().map_or(0, Vec::len)];
    for row in rows {
        for ((text, _), width) in row.iter().zip(&mut widths) {
            *width = text.chars().count().max(*width);
        }
    }
    let mut table = String::new();
    for row in rows {
        let mut line = String::new();
        for ((text, is_right), &width) in row.iter().zip(&widths) {
            line += &if *is_right { format!("  {text:>width$}") } else { format!("  {text:width$}") };
        }
        table += line.trim_end();
        table.push('\n');
    }
    table
}
