//! Columns for a terminal.

use textwrap::core::display_width;

use super::{DIM, inert_line, paint};

pub fn table<const N: usize>(titles: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows: Vec<[String; N]> = rows.into_iter().map(|row| row.map(|cell| inert_line(&cell))).collect();
    let titles = titles.map(str::to_owned);
    let widest = |column: usize| rows.iter().chain([&titles]).map(|row| display_width(&row[column])).max();
    let widths: [usize; N] = std::array::from_fn(|column| widest(column).unwrap_or_default());
    let line = |row: &[String; N]| {
        let cell = |(cell, width): (&String, usize)| format!("{cell}{}", " ".repeat(width + 2 - display_width(cell)));
        row.iter().zip(widths).map(cell).collect::<String>().trim_end().to_owned()
    };
    [paint(DIM, line(&titles))].into_iter().chain(rows.iter().map(line)).map(|line| line + "\n").collect()
}
