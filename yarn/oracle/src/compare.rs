//! Where the two sides differ by more than is allowed.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

use crate::observation::Observation;
use crate::scenario::{App, Feature, Scenario, Scheduler};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Difference {
    pub wave: usize,
    /// A queue's path, or an app's position and queue.
    pub subject: String,
    pub figure: String,
    pub yarn: Option<i64>,
    pub engine: Option<i64>,
}

#[derive(Debug, Default)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    /// How many shares and limits were compared.
    pub figures: usize,
    /// How many times an app was compared, and how often it held exactly as many containers.
    pub holdings: usize,
    pub equal_holdings: usize,
}

pub fn compare(scenario: &Scenario, yarn: &[Observation], engine: &[Observation]) -> Comparison {
    assert_eq!([yarn.len(), engine.len()], [scenario.waves.len(); 2]);
    let mut comparison = Comparison::default();
    for (wave, (yarn, engine)) in yarn.iter().zip(engine).enumerate() {
        let pair = Pair { scenario, wave, yarn, engine };
        pair.compare_queues(&mut comparison);
        pair.compare_apps(&mut comparison);
    }
    comparison
}

struct Pair<'a> {
    scenario: &'a Scenario,
    wave: usize,
    yarn: &'a Observation,
    engine: &'a Observation,
}

impl Pair<'_> {
    fn difference(&self, subject: &str, figure: &str, values: [Option<i64>; 2]) -> Difference {
        let [yarn, engine] = values;
        Difference { wave: self.wave, subject: subject.into(), figure: figure.into(), yarn, engine }
    }

    fn compare_apps(&self, out: &mut Comparison) {
        assert_eq!(self.yarn.apps.len(), self.engine.apps.len());
        let mut differ = |subject: &str, figure, values: [u32; 2], tolerance| {
            if values[0].abs_diff(values[1]) > tolerance {
                let values = values.map(|value| Some(value.into()));
                out.differences.push(self.difference(subject, figure, values));
            }
        };
        for (at, (yarn, engine)) in self.yarn.apps.iter().zip(&self.engine.apps).enumerate() {
            let app = format!("app {at} in {}", self.scenario.apps[at].queue);
            differ(&app, "active", [yarn.is_active, engine.is_active].map(u32::from), 0);
            let tolerance = self.containers_to_the_largest(at);
            differ(&app, "containers", [yarn.containers, engine.containers], tolerance);
            let lent = if self.scenario.has(Feature::Lending) { tolerance } else { 0 };
            differ(&app, "containers astray", [yarn.astray, engine.astray], lent);
            out.holdings += 1;
            out.equal_holdings += usize::from(yarn.containers == engine.containers);
        }
        differ("root", "settled", [self.yarn.is_settled, self.engine.is_settled].map(u32::from), 0);
    }

    /// How many of the app's workers the scenario's largest worker displaces. That one may go to another app.
    fn containers_to_the_largest(&self, app: usize) -> u32 {
        let own = self.scenario.apps[app].worker;
        let displaced = |other: &App| {
            let by_vcores =
                if self.scenario.counts_vcores { other.worker.vcores / own.vcores } else { 1 };
            (other.worker.memory_mb / own.memory_mb).max(by_vcores) as u32
        };
        self.scenario.apps.iter().map(displaced).max().unwrap_or(1)
    }

    fn compare_queues(&self, out: &mut Comparison) {
        let sides = [&self.yarn.figures, &self.engine.figures];
        for path in sides.iter().flat_map(|side| side.keys()).collect::<BTreeSet<_>>() {
            let queues = sides.map(|side| side.get(path));
            let names = queues.iter().flatten().flat_map(|figures| figures.keys());
            for name in names.collect::<BTreeSet<_>>() {
                let Some(tolerance) = self.tolerance(path, name) else { continue };
                out.figures += 1;
                match self.both(path, name) {
                    [Some(yarn), Some(engine)] if (yarn - engine).abs() <= tolerance => {}
                    values => out.differences.push(self.difference(path, name, values)),
                }
            }
        }
    }

    /// None if the figure says nothing here.
    fn tolerance(&self, path: &str, name: &str) -> Option<i64> {
        let (kind, unit) = (name.split(' ').next()?, name.rsplit(' ').next()?);
        if unit == "cpu" && !self.scenario.counts_vcores {
            return None;
        }
        let (whole, container) = match unit {
            "cpu" => (1000, 1000),
            "gpu" => (1, 1),
            _ => (1, 1024),
        };
        // YARN rounds each child's share to a whole MB or vcore, and a sibling may get the rest.
        let rounding = whole * self.queues_beside_and_above(path);
        // A limit is rounded to containers, after it has multiplied the guarantee's rounding.
        let of_limit = || {
            let guarantee = format!("guarantee {unit}");
            let [yarn, engine] = self.both(path, &guarantee).map(|it| it.unwrap_or(0));
            let limit = self.both(path, name)[1].unwrap_or(0);
            container + whole + limit * (yarn - engine).abs() / engine.max(1)
        };
        match kind {
            "share" | "guarantee" | "max" => Some(rounding),
            "am_limit" if self.scenario.scheduler == Scheduler::Fair => {
                // With no share in the type, the engine's limit rests on more than what is free.
                let has_share =
                    self.both(path, &format!("share {unit}")).iter().all(|&it| it >= Some(whole));
                (has_share && self.holds_the_same("root")).then_some(rounding)
            }
            // Once there are apps, YARN's figure is as old as the leaf's last activation.
            "am_limit" | "user_am_limit" => self.yarn.apps.is_empty().then(of_limit),
            "user_limit" => {
                // YARN's figure counts the users of every label. The apps' holdings still show its effect.
                let has_one_label =
                    self.scenario.apps.iter().all(|app| app.queue != path || app.label.is_empty());
                (has_one_label
                    && self.holds_the_same(path)
                    && self.wants_more(path)
                    && self.binds(path, name))
                .then(of_limit)
            }
            // YARN takes the queue's part of the cluster from a guarantee in whole vcores.
            "max_apps" | "max_apps_per_user" => {
                let guarantee = self.both(path, "guarantee cpu")[1].unwrap_or(0);
                Some(1 + self.both(path, name)[1].unwrap_or(0) * 1000 / guarantee.max(1000))
            }
            "reserved" => None,
            _ => Some(0),
        }
    }

    fn both(&self, path: &str, name: &str) -> [Option<i64>; 2] {
        [self.yarn, self.engine].map(|side| side.figures.get(path)?.get(name).copied())
    }

    fn queues_beside_and_above(&self, path: &str) -> i64 {
        let parents = self.yarn.figures.keys().filter_map(|other| other.rsplit_once('.'));
        parents.filter(|(parent, _)| path.starts_with(&format!("{parent}."))).count() as i64
    }

    /// A limit that moves with usage can be compared only where the usage is the same. YARN counts
    /// reservations as usage.
    fn holds_the_same(&self, queue: &str) -> bool {
        let apps = self.scenario.apps.iter().zip(self.yarn.apps.iter().zip(&self.engine.apps));
        self.both(queue, "reserved memory")[0].unwrap_or(0) == 0
            && apps.filter(|(app, _)| app.queue.starts_with(queue)).all(|(_, (a, b))| a == b)
    }

    /// Otherwise the leaf has no active user to divide by, and its user limit holds nobody.
    fn wants_more(&self, leaf: &str) -> bool {
        self.scenario
            .apps
            .iter()
            .zip(&self.yarn.apps)
            .any(|(app, held)| app.queue == leaf && held.is_active && held.containers < app.workers)
    }

    /// Whether a user limit is in the type that decides: its largest share of the cluster, on both sides.
    fn binds(&self, path: &str, name: &str) -> bool {
        let (limit, unit) = name.rsplit_once(' ').unwrap_or_default();
        let share = |side: usize, unit| {
            let amount = self.both(path, &format!("{limit} {unit}"))[side].unwrap_or(0);
            amount as f64 / self.both("root", &format!("guarantee {unit}"))[1].unwrap_or(1) as f64
        };
        let units =
            if self.scenario.counts_vcores { &["memory", "cpu", "gpu"][..] } else { &["memory"] };
        let binds_on = |side| units.iter().all(|&other| share(side, other) <= share(side, unit));
        units.contains(&unit) && binds_on(0) && binds_on(1)
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { wave, subject, figure, .. } = self;
        let [yarn, engine] =
            [self.yarn, self.engine].map(|it| it.map_or("none".into(), |it| it.to_string()));
        write!(f, "wave {wave}, {subject}, {figure}: {yarn} in YARN and {engine} in the engine")
    }
}
