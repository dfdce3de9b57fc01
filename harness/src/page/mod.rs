//! `--report`: one HTML page that needs no other file and no network.
//!
//! A [`Page`] is data. It goes into the file as JSON, and `assets/page.js` draws it with uPlot.
//! That script sets text and never markup, so a name cannot become part of the page.

mod bench;
mod chart;
mod nodes;
mod replay;
mod search;
mod timelines;

use serde::Serialize;

pub use self::bench::of_benches;
use self::chart::Chart;
pub use self::replay::of_replays;
pub use self::search::of_search;
use crate::output::Table;

#[derive(Debug, Serialize)]
pub struct Page {
    title: String,
    /// Stands out under the title.
    answers: Vec<String>,
    notes: Vec<String>,
    sections: Vec<Section>,
}

#[derive(Debug, Default, Serialize)]
struct Section {
    heading: String,
    notes: Vec<String>,
    tables: Vec<Table>,
    charts: Vec<Chart>,
    trade_offs: Vec<search::TradeOff>,
    node_maps: Vec<nodes::NodeMap>,
    /// A command line.
    code: Option<String>,
}

/// What a reader needs who has not seen the files. All of it is printable.
#[derive(Debug)]
pub struct Background {
    pub title: String,
    pub question: String,
    pub answers: Vec<String>,
    /// For each configuration after the first.
    pub differences: Vec<Table>,
    pub cluster: Table,
    pub assumptions: Vec<String>,
    pub command: String,
}

impl Background {
    /// It leads the page, and `sections` follow.
    fn before(self, sections: Vec<Section>) -> Page {
        let same = self
            .differences
            .iter()
            .any(Table::is_empty)
            .then(|| "A file that has no table here does not differ from the first.".into());
        let differences = (!self.differences.is_empty()).then(|| Section {
            notes: same.into_iter().collect(),
            tables: self.differences,
            ..Section::new("What differs")
        });
        let rest = [
            Section { tables: vec![self.cluster], ..Section::new("The cluster") },
            Section { notes: self.assumptions, ..Section::new("Assumptions") },
            Section { code: Some(self.command), ..Section::new("The command") },
        ];
        Page {
            title: self.question,
            answers: self.answers,
            notes: vec![self.title],
            sections: differences.into_iter().chain(rest).chain(sections).collect(),
        }
    }
}

impl Section {
    fn new(heading: impl Into<String>) -> Self {
        Self { heading: heading.into(), ..Self::default() }
    }
}

impl Page {
    pub fn to_html(&self) -> anyhow::Result<String> {
        // A `<` could end the element that holds the data.
        let data = serde_json::to_string(self)?.replace('<', "\\u003c");
        Ok(format!(
            include_str!("assets/page.html"),
            version = env!("CARGO_PKG_VERSION"),
            uplot_licence = include_str!("assets/uplot/LICENSE"),
            uplot_style = include_str!("assets/uplot/uPlot.min.css"),
            uplot = include_str!("assets/uplot/uPlot.iife.min.js"),
            style = include_str!("assets/page.css"),
            script = include_str!("assets/page.js"),
            data = data,
        ))
    }
}
