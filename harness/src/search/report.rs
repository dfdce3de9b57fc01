//! A search's result, for programs and for people.

use serde::{Serialize, Serializer};

use super::{Reading, Space, Target, Vary};
use crate::output::{NONE, Table, printable, units};

/// The terminal shows no more trials than this. The JSON and the page have all.
const MOST_ROWS: usize = 60;
const BAR_WIDTH: f64 = 40.0;

#[derive(Debug, Serialize)]
pub struct Report {
    /// The least change that meets every target.
    pub answer: Option<Values>,
    /// If none does, the one that misses by the least.
    pub nearest: Option<Values>,
    /// The same in a sentence or two.
    pub summary: String,
    /// Whether the targets hold with nothing changed. It is false if the nodes vary.
    pub is_met_today: bool,
    pub targets: Vec<String>,
    pub candidates: usize,
    /// Whether it passed over counts of nodes that lie between two which miss by far.
    pub is_bisected: bool,
    /// By their values.
    pub trials: Vec<Trial>,
}

/// Each setting with its value.
#[derive(Clone, Debug, PartialEq)]
pub struct Values(pub Vec<(String, f64)>);

#[derive(Debug, Serialize)]
pub struct Trial {
    pub values: Values,
    pub is_met: bool,
    /// For each target.
    pub targets: Vec<Reading>,
    pub jobs_unfinished: u64,
    /// Why these values make no valid configuration.
    pub error: Option<String>,
    /// Of the largest group of jobs that did not finish.
    #[serde(skip)]
    pub(super) failure: Option<String>,
}

impl Values {
    pub fn numbers(&self) -> Vec<f64> {
        self.0.iter().map(|it| it.1).collect()
    }

    pub fn label(&self) -> String {
        self.0.iter().map(|it| it.1.to_string()).collect::<Vec<_>>().join(", ")
    }

    pub fn names(&self) -> String {
        printable(&self.0.iter().map(|it| &*it.0).collect::<Vec<_>>().join(", "))
    }
}

impl Serialize for Values {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let number = |it: f64| {
            if it.fract() == 0.0 { serde_json::json!(it as i64) } else { serde_json::json!(it) }
        };
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, number(*value))))
    }
}

impl Trial {
    pub(super) fn of(varied: &[Vary], values: &[f64]) -> Self {
        let values =
            Values(varied.iter().map(|it| it.name.clone()).zip(values.iter().copied()).collect());
        Self {
            values,
            is_met: false,
            targets: Vec::new(),
            jobs_unfinished: 0,
            error: None,
            failure: None,
        }
    }

    pub(super) fn excess(&self) -> f64 {
        self.targets.iter().map(Reading::excess).fold(0.0, f64::max)
    }
}

fn time(ms: Option<u64>) -> String {
    ms.map_or("never".into(), units::millis)
}

impl Report {
    /// `trials` start with the least change.
    pub(super) fn new(
        space: &Space<'_>,
        targets: &[Target],
        mut trials: Vec<Trial>,
        candidates: usize,
        is_bisected: bool,
    ) -> Self {
        let answer = trials.iter().find(|it| it.is_met);
        let nearest = trials
            .iter()
            .filter(|it| answer.is_none() && it.error.is_none())
            .min_by(|a, b| a.excess().total_cmp(&b.excess()));
        let summary = answer.or(nearest).map(|it| summary(it, space, targets)).unwrap_or_default();
        let [answer, nearest] = [answer, nearest].map(|it| it.map(|it| it.values.clone()));
        trials.sort_by(|a, b| {
            a.values.numbers().partial_cmp(&b.values.numbers()).unwrap_or(std::cmp::Ordering::Equal)
        });
        Self {
            answer,
            nearest,
            summary,
            is_met_today: false,
            targets: targets.iter().map(|it| it.text.clone()).collect(),
            candidates,
            is_bisected,
            trials,
        }
    }

    pub(super) fn with_no_need_of_change(self) -> Self {
        Self {
            summary: format!(
                "No change is needed: the file meets the targets as it is. Within these ranges: {}",
                self.summary
            ),
            is_met_today: true,
            ..self
        }
    }

    pub fn question(&self) -> String {
        printable(&format!(
            "What is the least change of {} that meets {}?",
            self.trials[0].values.names(),
            self.targets.join(" and ")
        ))
    }

    pub fn method(&self) -> String {
        let tried = format!(
            "{} of {} were replayed",
            units::count(self.trials.len() as u64),
            units::counted(self.candidates as u64, "candidate")
        );
        match self.is_bisected {
            true => {
                format!("{tried}, by bisection and around each near miss. --exhaustive tries all.")
            }
            false => format!("{tried}, from the least change."),
        }
    }

    fn is_chosen(&self, trial: &Trial) -> bool {
        self.answer.as_ref().or(self.nearest.as_ref()) == Some(&trial.values)
    }

    /// At even steps, with the answer and its neighbours.
    fn some_trials(&self) -> impl Iterator<Item = &Trial> + Clone {
        let (step, chosen) = (
            self.trials.len().div_ceil(MOST_ROWS),
            self.trials.iter().position(|it| self.is_chosen(it)).unwrap_or(0),
        );
        self.trials
            .iter()
            .enumerate()
            .filter(move |it| it.0 % step == 0 || it.0.abs_diff(chosen) <= 1)
            .map(|it| it.1)
    }

    pub fn table(&self, has_all: bool) -> Table {
        let columns = self.targets.iter().map(String::as_str).chain(["Unfinished", "Targets"]);
        let mut table = Table::new(&self.trials[0].values.names(), columns);
        let trials: Vec<_> =
            if has_all { self.trials.iter().collect() } else { self.some_trials().collect() };
        for trial in trials {
            let cell = |(at, target): (usize, &String)| match trial.targets.get(at) {
                Some(it) if target.starts_with("others") => format!("{}: {}", it.name, time(it.ms)),
                it => it.map_or(NONE.into(), |it| time(it.ms)),
            };
            let unfinished =
                Some(trial.jobs_unfinished).filter(|&it| it > 0).map_or(NONE.into(), units::count);
            let verdict = match (trial.is_met, self.is_chosen(trial)) {
                _ if trial.error.is_some() => "not valid",
                (true, true) => "met: the answer",
                (true, false) => "met",
                (false, true) => "missed: the nearest",
                (false, false) => "missed",
            };
            table.row(
                &trial.values.label(),
                self.targets.iter().enumerate().map(cell).chain([unfinished, verdict.into()]),
            );
        }
        table.pruned()
    }

    /// The first target, as bars.
    pub fn chart(&self) -> String {
        let trials =
            self.some_trials().filter_map(|it| Some((it.values.label(), it.targets.first()?)));
        let all = trials.clone().flat_map(|it| it.1.ms.into_iter().chain([it.1.bound_ms]));
        let is_logarithmic =
            all.clone().max() > all.clone().min().map(|it| it.max(1000).saturating_mul(20));
        let size = |ms: u64| if is_logarithmic { (ms as f64 / 1000.0).ln_1p() } else { ms as f64 };
        let longest = all.map(size).fold(1e-9, f64::max);
        let (width, columns) = (trials.clone().map(|it| it.0.len()).max().unwrap_or(0), |ms| {
            (size(ms) / longest * BAR_WIDTH).round() as usize
        });
        let bar = |(label, it): (String, &Reading)| {
            let (length, bound) =
                (it.ms.map_or(BAR_WIDTH as usize + 1, columns), columns(it.bound_ms));
            let mark = |at: usize| {
                if at == bound {
                    '|'
                } else if at < length {
                    '█'
                } else {
                    ' '
                }
            };
            format!(
                "\n {label:>width$}  {} {}",
                (0..=BAR_WIDTH as usize).map(mark).collect::<String>(),
                time(it.ms)
            )
        };
        let scale = if is_logarithmic { ", on a logarithmic scale" } else { "" };
        format!(
            " {}{scale}; | is the bound{}",
            printable(&self.targets[0]),
            trials.map(bar).collect::<String>()
        )
    }
}

fn summary(trial: &Trial, space: &Space<'_>, targets: &[Target]) -> String {
    let change =
        |((vary, (_, value)), present): ((&Vary, &(String, f64)), Option<f64>)| match present {
            _ if vary.is_nodes() => units::counted(*value as u64, "node"),
            Some(present) if present == *value => {
                format!("{} as it is ({value}{})", vary.name, vary.unit)
            }
            Some(present) => format!("{} at {value}{} (now {present})", vary.name, vary.unit),
            None => format!("{} at {value}{}", vary.name, vary.unit),
        };
    let changes: Vec<_> =
        space.varied.iter().zip(&trial.values.0).zip(space.present()).map(change).collect();
    let figures: Vec<_> = targets
        .iter()
        .zip(&trial.targets)
        .map(|(target, it)| format!("{} of {} is {}", target.figure_name(), it.name, time(it.ms)))
        .collect();
    let (changes, figures) = (changes.join(" and "), figures.join(", and "));
    let failure = trial.failure.as_ref().map(|it| format!(" There, {it}.")).unwrap_or_default();
    printable(&match trial.is_met {
        true => format!("The answer is {changes}: {figures}.{failure}"),
        false => {
            format!("Nothing in these ranges does. The nearest is {changes}: {figures}.{failure}")
        }
    })
}
