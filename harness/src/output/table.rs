//! The one look of all tables: labels on the left, figures aligned on the right.

use std::fmt;

use comfy_table::{Cell, CellAlignment, presets};

pub struct Table(comfy_table::Table);

impl Table {
    pub fn new(title: &str, columns: impl IntoIterator<Item = impl ToString>) -> Self {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(cells(title, columns));
        Self(table)
    }

    pub fn row(&mut self, label: &str, figures: impl IntoIterator<Item = impl ToString>) {
        self.0.add_row(cells(label, figures));
    }
}

fn cells(label: &str, figures: impl IntoIterator<Item = impl ToString>) -> Vec<Cell> {
    let figures = figures.into_iter().map(|it| Cell::new(it).set_alignment(CellAlignment::Right));
    std::iter::once(Cell::new(label)).chain(figures).collect()
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.trim_fmt())
    }
}
