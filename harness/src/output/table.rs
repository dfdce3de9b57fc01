//! The one look of all tables: labels on the left, figures aligned on the right.

use std::fmt;

use comfy_table::{Cell, CellAlignment, ColumnConstraint, Width, presets};
use serde::Serialize;

use super::printable;

/// The cell of a figure that there is none of.
pub const NONE: &str = "-";
/// A longer one is wrapped, so that it does not push every row's figures off the screen.
const WIDEST_LABEL: u16 = 80;

#[derive(Clone, Debug, Serialize)]
pub struct Table {
    header: Vec<String>,
    rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new(title: &str, columns: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { header: texts(title, columns), rows: Vec::new() }
    }

    pub fn row(&mut self, label: &str, figures: impl IntoIterator<Item = impl ToString>) {
        self.rows.push(texts(label, figures));
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    /// With `text` in place of every figure.
    #[must_use]
    pub fn with_figures(mut self, text: &str) -> Self {
        self.rows.iter_mut().for_each(|row| row[1..].fill(text.into()));
        self
    }

    /// Without the rows and the columns that have no figure.
    #[must_use]
    pub fn pruned(mut self) -> Self {
        self.rows.retain(|row| row[1..].iter().any(|cell| cell != NONE));
        for column in (1..self.header.len()).rev() {
            if self.rows.iter().all(|row| row[column] == NONE) {
                self.rows
                    .iter_mut()
                    .chain([&mut self.header])
                    .for_each(|row| _ = row.remove(column));
            }
        }
        self
    }
}

fn texts(label: &str, figures: impl IntoIterator<Item = impl ToString>) -> Vec<String> {
    let figures = figures.into_iter().map(|it| printable(&it.to_string()));
    std::iter::once(printable(label)).chain(figures).collect()
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cells = |row: &[String]| -> Vec<Cell> {
            let side = |at| if at == 0 { CellAlignment::Left } else { CellAlignment::Right };
            row.iter().enumerate().map(|(at, it)| Cell::new(it).set_alignment(side(at))).collect()
        };
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(cells(&self.header));
        table.add_rows(self.rows.iter().map(|row| cells(row)));
        table.set_constraints([ColumnConstraint::UpperBoundary(Width::Fixed(WIDEST_LABEL))]);
        f.write_str(&table.trim_fmt())
    }
}
