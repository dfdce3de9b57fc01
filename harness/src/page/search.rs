//! The page of a search.

use serde::Serialize;

use super::{Background, Page, Section};
use crate::output::printable;
use crate::search::{Reading, Report};

/// Each target's figure and its bound, over the trials.
#[derive(Debug, Serialize)]
pub(super) struct TradeOff {
    x_label: String,
    /// The values of the one setting, or else the trials' positions.
    xs: Vec<f64>,
    labels: Vec<String>,
    targets: Vec<Series>,
}

#[derive(Debug, Serialize)]
struct Series {
    name: String,
    seconds: Vec<Option<f64>>,
    bounds: Vec<Option<f64>>,
}

pub fn of_search(mut background: Background, report: &Report, varies_nodes: bool) -> Page {
    if varies_nodes {
        background.cluster = background.cluster.with_figures("varied");
    }
    let series = |(at, name): (usize, &String)| {
        let seconds = |ms: fn(&Reading) -> Option<u64>| {
            report.trials.iter().map(|it| Some(ms(it.targets.get(at)?)? as f64 / 1000.0)).collect()
        };
        Series {
            name: printable(name),
            seconds: seconds(|it| it.ms),
            bounds: seconds(|it| Some(it.bound_ms)),
        }
    };
    let x = |(at, values): (usize, Vec<f64>)| if values.len() == 1 { values[0] } else { at as f64 };
    let chart = TradeOff {
        x_label: report.trials[0].values.names(),
        xs: report.trials.iter().map(|it| it.values.numbers()).enumerate().map(x).collect(),
        labels: report.trials.iter().map(|it| it.values.label()).collect(),
        targets: report.targets.iter().enumerate().map(series).collect(),
    };
    let notes = vec!["A dashed line is a target's bound. Lower is better.".into()];
    background.before(vec![Section {
        notes,
        trade_offs: vec![chart],
        tables: vec![report.table(true)],
        ..Section::new("The trade-off")
    }])
}
