//! The charts, as SVG.

use plotters::prelude::*;

use crate::rounds::{CLIFF, LOADS, NODES, PACES, shard_counts};
use crate::samples::Samples;
use crate::summary::short;

const SIZE: (u32, u32) = (720, 360);
const FONT: &str = "sans-serif";
const COLOURS: [RGBColor; 3] = [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115)];
const RATE: &str = "allocations a second";

/// A value for each of the chart's groups, where there is one.
struct Series(&'static str, Vec<Option<f64>>);

pub fn draw(samples: &Samples, peers: &Samples) -> anyhow::Result<Vec<(&'static str, String)>> {
    let mut charts = Vec::new();
    let series = |from: &Samples, label, names: Vec<String>| {
        Series(
            label,
            names.iter().map(|name| from.median(name).filter(|it| it.is_finite())).collect(),
        )
    };

    let shards: Vec<_> = shard_counts().map(|it| it.to_string()).collect();
    let by_shards = |label, side: &str| {
        series(samples, label, shards.iter().map(|count| format!("{side} {count}")).collect())
    };
    let sides = [
        by_shards("churn", "churn"),
        by_shards("churn behind one mutex", "one-mutex"),
        by_shards("mixed", "mixed"),
    ];
    charts.push(("by-shards.svg", bars("By threads", RATE, &shards, &sides)?));

    let sizes = series(
        samples,
        "churn on one shard",
        NODES.map(|it| format!("churn on {it} nodes")).into(),
    );
    charts
        .push(("by-size.svg", bars("By nodes", RATE, &NODES.map(|it| it.to_string()), &[sizes])?));

    let loads = LOADS.map(|it| format!("{}%", it * 100.0));
    let quantiles = ["p50", "p99"]
        .map(|it| series(samples, it, LOADS.map(|load| format!("latency {load} {it}")).into()));
    charts.push((
        "latency.svg",
        bars("From ask to grant, by part of the churn rate", "µs", &loads, &quantiles)?,
    ));

    charts.push(("cliffs.svg", cliffs(samples)?));

    if peers.names().next().is_some() {
        let workloads =
            ["churn", "one-leaf", "capacity", "tasks", "short-apps", "fill"].map(String::from);
        let sides = [
            ("Allotter, 1 shard", "engine"),
            ("FairScheduler", "fair"),
            ("CapacityScheduler", "capacity"),
        ];
        let sides = sides.map(|(label, side)| {
            series(peers, label, workloads.iter().map(|it| format!("{it} {side}")).collect())
        });
        charts.push(("peers.svg", bars("Beside Hadoop YARN", RATE, &workloads, &sides)?));
    }
    Ok(charts)
}

/// Groups of bars on a logarithmic axis, each with its value.
fn bars(title: &str, unit: &str, groups: &[String], all: &[Series]) -> anyhow::Result<String> {
    let values = || all.iter().flat_map(|series| series.1.iter().flatten().copied());
    let low = 10f64.powf((values().fold(f64::MAX, f64::min) / 2.0).log10().floor());
    let high = values().fold(low, f64::max) * 4.0;

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption(title, (FONT, 22))
        .margin(12)
        .x_label_area_size(28)
        .y_label_area_size(76)
        // The room on the right is the legend's.
        .build_cartesian_2d(-0.5..groups.len() as f64 * 1.35 - 0.5, (low..high).log_scale())?;
    let group_at =
        |at: &f64| groups.get(at.round() as usize).filter(|_| at.fract().abs() < 1e-6).cloned();
    chart
        .configure_mesh()
        .disable_x_mesh()
        .max_light_lines(0)
        // With ten or more, a short axis also labels the steps within a decade, and they collide.
        .y_labels(9)
        .x_label_formatter(&|at| group_at(at).unwrap_or_default())
        .y_label_formatter(&|&value| brief(value))
        .y_desc(format!("{unit}, on a log scale"))
        .label_style((FONT, 15))
        .draw()?;

    let width = 0.8 / all.len() as f64;
    for (number, (Series(label, values), colour)) in all.iter().zip(COLOURS).enumerate() {
        let left = |group: usize| group as f64 - 0.4 + number as f64 * width;
        let present =
            || values.iter().enumerate().filter_map(|(group, it)| Some((left(group), (*it)?)));
        chart
            .draw_series(
                present().map(|(x, y)| {
                    Rectangle::new([(x, low), (x + width * 0.92, y)], colour.filled())
                }),
            )?
            .label(*label)
            .legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 12, y + 5)], colour.filled()));
        chart
            .draw_series(present().map(|(x, y)| {
                EmptyElement::at((x, y)) + Text::new(brief(y), (1, -14), (FONT, 14))
            }))?;
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperRight)
        .label_font((FONT, 15))
        .draw()?;
    area.present()?;
    drop((chart, area));
    Ok(svg)
}

/// A row for each variant, the slowest last.
fn cliffs(samples: &Samples) -> anyhow::Result<String> {
    let variants = samples.names().filter_map(|it| it.strip_prefix(CLIFF)?.strip_suffix(" drip"));
    let ratios = |variant| {
        PACES.map(|pace| samples.median(&format!("{CLIFF}{variant} {pace}")).unwrap_or(0.0))
    };
    let mut rows: Vec<_> = variants.map(|it| (it, ratios(it))).collect();
    rows.sort_by(|a, b| a.1[1].total_cmp(&b.1[1]));
    let most = rows.iter().flat_map(|it| it.1).fold(1.0, f64::max);

    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (SIZE.0, 110 + 26 * rows.len() as u32))
        .into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .caption("What each feature costs", (FONT, 22))
        .margin(12)
        .x_label_area_size(44)
        .y_label_area_size(220)
        .build_cartesian_2d(0.0..most * 1.1, -0.5..rows.len() as f64 - 0.5)?;
    chart
        .configure_mesh()
        .disable_y_mesh()
        .max_light_lines(0)
        .y_labels(rows.len() + 1)
        .y_label_formatter(&|at| rows.get(at.round() as usize).map_or("", |it| it.0).into())
        .x_desc("allocations a second ÷ those of plain")
        .label_style((FONT, 15))
        .draw()?;
    for (number, (pace, colour)) in PACES.into_iter().zip(COLOURS).enumerate() {
        let top = |row: usize| row as f64 + 0.42 - 0.42 * number as f64;
        let ends = || rows.iter().enumerate().map(|(row, it)| (it.1[number], top(row)));
        chart
            .draw_series(
                ends().map(|(x, y)| Rectangle::new([(0.0, y), (x, y - 0.4)], colour.filled())),
            )?
            .label(pace)
            .legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 12, y + 5)], colour.filled()));
        chart.draw_series(ends().map(|end| {
            EmptyElement::at(end) + Text::new(format!("{:.2}", end.0), (4, 1), (FONT, 13))
        }))?;
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerRight)
        .label_font((FONT, 15))
        .draw()?;
    area.present()?;
    drop((chart, area));
    Ok(svg)
}

/// `2.27M`, `13.6k` or `35`.
fn brief(value: f64) -> String {
    let (scale, suffix) =
        [(1e6, "M"), (1e3, "k")].into_iter().find(|it| value >= it.0).unwrap_or((1.0, ""));
    let digits = short(value / scale);
    let digits = if digits.contains('.') {
        digits.trim_end_matches('0').trim_end_matches('.')
    } else {
        &digits
    };
    format!("{digits}{suffix}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_axis_labels_only_powers_of_ten() {
        let svg = bars("", RATE, &["a".into()], &[Series("", vec![Some(1.5e6)])]).unwrap();
        let rates: Vec<_> = svg.lines().filter(|line| line.ends_with(['k', 'M'])).collect();
        assert_eq!(rates, ["100k", "1M", "1.5M"]);
    }
}
