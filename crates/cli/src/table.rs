//! Aligned columns of text.

/// Lays out rows. The first `labels` columns are aligned left, and the rest right.
pub fn render(rows: &[Vec<String>], labels: usize) -> String {
    // A name from the input must not move the cursor.
    let clean = |cell: &String| cell.replace(char::is_control, "\u{fffd}");
    let width = |column: usize| {
        rows.iter().filter_map(|row| Some(row.get(column)?.chars().count())).max().unwrap_or(0)
    };
    let widths: Vec<_> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let mut out = String::new();
    for row in rows {
        for (column, (cell, width)) in row.iter().map(clean).zip(&widths).enumerate() {
            let padding = " ".repeat(width - cell.chars().count());
            out += &if column < labels { cell + &padding } else { padding + &cell };
            out += "  ";
        }
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
    }
    out
}

/// A row from anything that displays.
macro_rules! row {
    ($($cell:expr),* $(,)?) => { vec![$($cell.to_string()),*] };
}
pub(crate) use row;
