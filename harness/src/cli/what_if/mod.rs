//! What `replay`, `compare` and `search` share: their options, their inputs and their runs.

mod answer;
mod background;
mod configs;
mod question;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(super) use self::answer::Answer;
use self::configs::NamedConfig;
pub(super) use self::configs::assumed_preemption;
pub(super) use self::question::Question;
use self::question::Run;
use super::cluster::{ClusterArgs, site_size};
use crate::cluster::Cluster;
use crate::input::{self, Context, Trace};
use crate::output::units;
use crate::replay::Spread;

#[derive(Debug, clap::Args)]
pub(super) struct InputArgs {
    /// A ResourceManager's list of apps, a CSV of jobs, sacct's output, or an SWF, SLS, SWIM or openb trace
    trace: PathBuf,

    /// A yarn-site.xml or a resource-types.xml to read with each --config
    #[arg(long, value_name = "FILE")]
    site: Vec<PathBuf>,

    /// A reply of the JobHistory server or of Spark's history server, or a folder of them, for the apps' real shapes
    #[arg(long, value_name = "FILE")]
    history: Vec<PathBuf>,

    #[command(flatten)]
    pub(super) cluster: ClusterArgs,

    /// Send the jobs to these queues at random, by weight
    #[arg(long, value_name = "a=3,b=1")]
    queues: Option<Spread>,

    /// The seed of --queues
    #[arg(long, default_value_t = 0, requires = "queues")]
    seed: u64,

    /// A user's groups, the primary one first, for ACLs and placement. Give it once for each user
    #[arg(long, value_name = "USER=GROUP,...", value_parser = membership)]
    groups: Vec<(String, Vec<String>)>,

    /// Put each job in the queue that it names, whatever the ACLs, placement rules and mappings say
    #[arg(long)]
    keep_queues: bool,

    /// Who may pass a gang that waits [default: small-first, or what --config says]
    #[arg(long, value_enum)]
    backfill: Option<Backfill>,

    /// Also write a page with charts, which works offline
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,

    /// Print JSON
    #[arg(long)]
    pub(super) json: bool,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Backfill {
    /// Nobody
    Off,
    /// Those who will not delay the first in line, in their order
    Easy,
    /// The same, but the jobs with the least likely work are first in line
    SmallFirst,
}

impl From<Backfill> for allotter::Backfill {
    fn from(backfill: Backfill) -> Self {
        match backfill {
            Backfill::Off => Self::Off,
            Backfill::Easy => Self::Easy,
            Backfill::SmallFirst => Self::SmallFirst,
        }
    }
}

fn membership(text: &str) -> Result<(String, Vec<String>), &'static str> {
    let (user, groups) = text.split_once('=').ok_or("write it as ann=analysts,staff")?;
    let groups = groups.split(',').map(str::trim).filter(|group| !group.is_empty());
    Ok((user.trim().into(), groups.map(Into::into).collect()))
}

impl InputArgs {
    /// Reads every input, so that a mistake in one shows before anything runs.
    pub(super) fn prepare(
        &self,
        config_paths: &[PathBuf],
        warn: &mut dyn FnMut(String),
    ) -> anyhow::Result<Question> {
        let (configs, mut warnings) = (self.configs(config_paths)?, Vec::new());
        let mut warn = |warning: String| {
            if !warnings.contains(&warning) {
                warn(warning.clone());
                warnings.push(warning);
            }
        };
        configs
            .iter()
            .flat_map(|it| &it.loaded)
            .flat_map(|it| it.warnings())
            .for_each(|it| warn(it.to_string()));

        // A configuration that gives no size of a node takes that of the first that does.
        let sizes: Vec<_> =
            configs.iter().map(|it| it.loaded.as_ref().and_then(site_size)).collect();
        let sizes: Vec<_> =
            sizes.iter().map(|it| it.as_ref().or(sizes.iter().flatten().next())).collect();
        let (renamings, mut clusters) = (self.cluster.renamings(), BTreeMap::new());
        for size in sizes.iter().copied().collect::<BTreeSet<_>>() {
            clusters.insert(size, self.cluster.all(size, &renamings)?);
        }
        let nodes = clusters.values().flatten().flat_map(|cluster| &cluster.nodes);
        let types = nodes.flat_map(|node| node.size.custom.keys().cloned()).collect();
        let context = Context { types, renamings, history: self.history.clone() };
        let mut trace = input::read_trace(&self.trace, &context)?;
        context.renamings.check_used().map_err(anyhow::Error::msg)?;
        clusters
            .values()
            .flatten()
            .flat_map(|it| &it.warnings)
            .chain(&trace.warnings)
            .for_each(|it| warn(it.to_string()));
        for (size, cluster) in
            clusters.iter_mut().flat_map(|(size, all)| all.iter_mut().map(move |it| (*size, it)))
        {
            let note =
                self.cluster.adopt(&trace, size, cluster)?.filter(|it| !trace.notes.contains(it));
            trace.notes.extend(note);
        }
        self.assign(&mut trace);

        let files = clusters.values().flatten().flat_map(|cluster| &cluster.file);
        let inputs = files
            .chain(config_paths)
            .chain(&self.site)
            .chain(&self.history)
            .chain([&self.trace])
            .cloned()
            .collect();
        let clusters: BTreeMap<_, Vec<_>> = clusters
            .into_iter()
            .map(|(size, all)| (size, all.into_iter().map(Arc::new).collect()))
            .collect();
        let runs = runs(&configs, &sizes.iter().map(|it| &clusters[it][..]).collect::<Vec<_>>());
        let mut question = Question {
            trace_name: file_name(&self.trace),
            trace,
            configs,
            runs,
            warnings,
            inputs,
            page: None,
        };
        question.page = question.output(self.report.as_deref())?;
        Ok(question)
    }

    /// Gives the jobs the queues and the groups of the options.
    fn assign(&self, trace: &mut Trace) {
        let groups: HashMap<_, _> = self.groups.iter().cloned().collect();
        for jobs in [&mut trace.jobs].into_iter().chain(&mut trace.widest) {
            self.queues.as_ref().inspect(|spread| spread.apply(jobs, self.seed));
            for job in jobs {
                groups.get(&job.user).inspect(|groups| job.groups.clone_from(groups));
            }
        }
        trace.notes.extend(self.queues.is_some().then(|| {
            format!("Each job's queue is drawn at random, by --queues with the seed {}.", self.seed)
        }));
    }
}

/// Each configuration on each of its clusters, named by what tells it from the others.
fn runs(configs: &[NamedConfig], clusters: &[&[Arc<Cluster>]]) -> Vec<Run> {
    let files: Vec<_> = clusters[0].iter().flat_map(|it| it.file.as_deref()).collect();
    let (mut file_names, mut runs) = (short_names(&files).into_iter(), Vec::new());
    for (at, first) in clusters[0].iter().enumerate() {
        let file_name = first.file.as_ref().and_then(|_| file_names.next());
        let nodes = file_name.unwrap_or(units::counted(first.nodes.len() as u64, "node"));
        for (config, named) in configs.iter().enumerate() {
            let name = match (&named.name, configs.len(), clusters[0].len()) {
                (Some(config), _, 1) => config.clone(),
                (Some(config), 2.., _) => format!("{config} on {nodes}"),
                _ => nodes.clone(),
            };
            runs.push(Run { name, config, cluster: clusters[config][at].clone() });
        }
    }
    runs
}

/// The options of the commands that report on each job.
#[derive(Debug, clap::Args)]
pub(super) struct WhatIfArgs {
    #[command(flatten)]
    pub(super) inputs: InputArgs,

    /// Also write a row for each job of each run
    #[arg(long, value_name = "FILE.csv")]
    pub(super) jobs_out: Option<PathBuf>,
}

fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into()
}

/// The files' own names, unless two are alike.
fn short_names(paths: &[&Path]) -> Vec<String> {
    let names: Vec<_> = paths.iter().map(|path| file_name(path)).collect();
    match names.iter().collect::<BTreeSet<_>>().len() == names.len() {
        true => names,
        false => paths.iter().map(|path| path.display().to_string()).collect(),
    }
}
