//! What `replay` and `compare` share: their options, their inputs and their runs.

mod answer;
mod configs;
mod question;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use allotter::Config;

use self::question::Question;
use super::cluster::ClusterArgs;
use crate::input;
use crate::output::{self, OutputFile};
use crate::replay::Spread;

#[derive(Debug, clap::Args)]
pub(super) struct WhatIfArgs {
    /// A ResourceManager's list of apps, a CSV of jobs, sacct's output, or an SWF, SLS, SWIM or openb trace
    trace: PathBuf,

    /// A yarn-site.xml or a resource-types.xml to read with each --config
    #[arg(long, value_name = "FILE")]
    site: Vec<PathBuf>,

    #[command(flatten)]
    cluster: ClusterArgs,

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

impl WhatIfArgs {
    /// Reads every input, so that a mistake in one shows before anything runs.
    pub(super) fn prepare(&self, config_paths: &[PathBuf]) -> anyhow::Result<Question> {
        let mut configs = configs::read(config_paths, &self.site, self.keep_queues)?;
        for named in &mut configs {
            named.config = self
                .backfill
                .map(Into::into)
                .into_iter()
                .fold(named.config.clone(), Config::backfill);
        }
        let mut clusters = self.cluster.all()?;
        let nodes = clusters.iter().flat_map(|cluster| &cluster.nodes);
        let types: BTreeSet<_> = nodes.flat_map(|node| node.size.custom.keys().cloned()).collect();
        let mut trace = input::read_trace(&self.trace, &types)?;
        for warning in clusters.iter().flat_map(|it| &it.warnings).chain(&trace.warnings) {
            output::tell(format_args!("warning: {warning}"));
        }
        for cluster in &mut clusters {
            let note = self.cluster.adopt(&trace, cluster)?.filter(|it| !trace.notes.contains(it));
            trace.notes.extend(note);
        }

        if let Some(spread) = &self.queues {
            spread.apply(&mut trace.jobs, self.seed);
        }
        let groups: HashMap<_, _> = self.groups.iter().cloned().collect();
        for job in &mut trace.jobs {
            groups.get(&job.user).inspect(|groups| job.groups.clone_from(groups));
        }
        let files = clusters.iter().flat_map(|cluster| &cluster.file);
        let inputs = files.chain(config_paths).chain(&self.site).chain([&self.trace]);
        let page = |path: &Path| OutputFile::new(path, inputs.map(PathBuf::as_path));
        let page = self.report.as_deref().map(page).transpose()?;
        Ok(Question { trace_name: file_name(&self.trace), trace, configs, clusters, page })
    }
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
