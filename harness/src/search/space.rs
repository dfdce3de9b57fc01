//! The changes that a search may make, and what each is as a scenario.

use std::collections::BTreeSet;

use allotter::Config;
use anyhow::{Context, bail, ensure};

use super::{MAX_CANDIDATES, Vary};
use crate::cluster::Cluster;
use crate::queue_file::{Number, QueueFile};

/// Reads the configuration with this text for its queue file.
pub type Load<'a> = &'a (dyn Fn(&QueueFile) -> anyhow::Result<Config> + Sync);

pub struct Space<'a> {
    pub(super) varied: &'a [Vary],
    /// For each of `varied`; `None` for the nodes.
    numbers: Vec<Option<Number>>,
    file: Option<(&'a QueueFile, Load<'a>)>,
    config: &'a Config,
    cluster: &'a Cluster,
}

impl<'a> Space<'a> {
    /// `queues` are the paths of those that `file` declares.
    pub fn new(
        varied: &'a [Vary],
        config: &'a Config,
        cluster: &'a Cluster,
        file: Option<(&'a QueueFile, Load<'a>)>,
        queues: &[&str],
    ) -> anyhow::Result<Self> {
        let count = varied.iter().try_fold(1usize, |all, it| all.checked_mul(it.values.len()));
        ensure!(
            count.is_some_and(|it| it <= MAX_CANDIDATES),
            "--vary makes over {MAX_CANDIDATES} combinations; add steps, as in 10..60:5"
        );
        ensure!(
            varied.iter().map(|it| &it.name).collect::<BTreeSet<_>>().len() == varied.len(),
            "--vary has a setting twice"
        );
        let number = |vary: &Vary| match file {
            _ if vary.is_nodes() && cluster.file.is_some() => {
                bail!("the nodes come from a file; give --node-size instead")
            }
            _ if vary.is_nodes() => Ok(None),
            None => bail!("it needs a --config"),
            Some((file, load)) => {
                let number = file.number(&vary.name, queues)?;
                let tried = vary
                    .values
                    .iter()
                    .map(|&it| file.set(&[(&number, it, vary.unit)]).and_then(|it| load(&it)));
                let mut configs = tried.clone().flatten().map(|it| format!("{it:?}"));
                let Some(first) = configs.next() else {
                    return tried.clone().next().transpose().map(|_| None);
                };
                let has_effect =
                    first != format!("{:?}", load(file)?) || configs.any(|it| it != first);
                ensure!(
                    has_effect || file.get(&number).is_some(),
                    "it changes nothing; spell the setting as {} would",
                    file.path.display()
                );
                Ok(Some(number))
            }
        };
        let numbers = varied
            .iter()
            .map(|it| number(it).with_context(|| format!("cannot vary {}", it.name)))
            .collect::<Result<_, _>>()?;
        Ok(Self { varied, numbers, file, config, cluster })
    }

    /// What the file has for each setting. That of the nodes is `None`, as is that of one that the file leaves out.
    pub(super) fn present(&self) -> Vec<Option<f64>> {
        self.numbers.iter().map(|it| self.file?.0.get(it.as_ref()?)).collect()
    }

    /// From the least change: the fewest nodes, and the least distance from the file, each as a part of its range.
    pub(super) fn candidates(&self) -> Vec<Vec<f64>> {
        let mut all = vec![(0.0, Vec::new())];
        for ((vary, number), present) in self.varied.iter().zip(&self.numbers).zip(self.present()) {
            let (first, last) = (vary.values[0], vary.values[vary.values.len() - 1]);
            let from = present.unwrap_or(match number {
                Some(number) if number.is_limit() => last,
                Some(_) => 1f64.clamp(first, last),
                None => first,
            });
            let grow = |(distance, values): &(f64, Vec<f64>), value: f64| {
                (
                    distance + (value - from).abs() / (last - first).max(1e-9),
                    [&values[..], &[value]].concat(),
                )
            };
            all = all
                .iter()
                .flat_map(|it| vary.values.iter().map(move |&value| grow(it, value)))
                .collect();
        }
        all.sort_by_key(|it| (it.0 * 1e9).round() as u64);
        all.into_iter().map(|it| it.1).collect()
    }

    /// Whether other queues' capacities follow one that is varied.
    pub fn rescales(&self) -> bool {
        self.file.is_some_and(|(file, _)| {
            self.numbers.iter().flatten().any(|it| !file.percent_siblings(it).is_empty())
        })
    }

    /// `None` if no queue's setting is varied.
    pub fn file_with(&self, values: &[f64]) -> anyhow::Result<Option<QueueFile>> {
        let all = self.numbers.iter().zip(self.varied).zip(values);
        let changes: Vec<_> = all
            .filter_map(|((number, vary), &value)| Some((number.as_ref()?, value, vary.unit)))
            .collect();
        self.file.filter(|_| !changes.is_empty()).map(|it| it.0.set(&changes)).transpose()
    }

    /// With no values, nothing is changed.
    pub(super) fn scenario(&self, values: &[f64]) -> anyhow::Result<(Config, Cluster)> {
        let config = match self.file_with(values)?.zip(self.file) {
            Some((changed, (_, load))) => load(&changed)?,
            None => self.config.clone(),
        };
        let nodes = self.varied.iter().zip(values).find(|it| it.0.is_nodes());
        Ok((
            config,
            nodes.map_or_else(|| self.cluster.clone(), |it| self.cluster.resized(*it.1 as usize)),
        ))
    }
}
