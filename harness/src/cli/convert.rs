//! `allotter convert`.

use std::path::PathBuf;

use allotter::files::{self, Form};

use super::cluster::ClusterArgs;
use super::what_if::assumed_preemption;
use crate::{check, output};

#[derive(Debug, clap::Args)]
#[command(
    after_help = "It prints the new file, and lists on standard error what could not be carried over."
)]
pub(super) struct Arguments {
    /// A queue file, a TOML file or a Hadoop conf folder
    config: PathBuf,

    /// The form to write
    #[arg(long, value_enum)]
    to: To,

    /// A yarn-site.xml or a resource-types.xml to read with it
    #[arg(long, value_name = "FILE")]
    site: Vec<PathBuf>,

    #[command(flatten)]
    cluster: ClusterArgs,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum To {
    /// capacity-scheduler.xml
    Capacity,
    /// fair-scheduler.xml
    Fair,
    /// Allotter's own form, with the same kind of queues
    Toml,
}

impl Arguments {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let mut loaded = files::load_queues(&self.config, &self.site)?;
        let assumed = loaded
            .assume_preemption()
            .then(|| assumed_preemption(&self.config.display().to_string()));
        let cluster = self.cluster.one_for(&loaded)?;
        let warnings = loaded
            .warnings()
            .iter()
            .map(ToString::to_string)
            .chain(cluster.warnings.iter().map(ToString::to_string));
        warnings.chain(assumed).for_each(super::warn);

        let form = match self.to {
            To::Capacity => Form::Capacity,
            To::Fair => Form::Fair,
            To::Toml => Form::Toml,
        };
        let before = check::measure(&loaded, &cluster)?;
        let converted = loaded.convert(form, &before)?;
        let moved = check::moved_amounts(&before, &check::measure(converted.loaded(), &cluster)?);
        let refusal = converted
            .loaded()
            .warnings()
            .iter()
            .find(|it| it.kind() == files::WarningKind::YarnRefuses);
        if let Some(refusal) = refusal.filter(|_| form != Form::Toml) {
            anyhow::bail!(
                "YARN would refuse the new file, so mend {} first: {}",
                self.config.display(),
                refusal.message()
            );
        }
        let odd =
            before.queues().iter().find(|it| form == Form::Capacity && it.path().contains(','));
        if let Some(queue) = odd {
            anyhow::bail!("a capacity queue's name can have no comma; rename {}", queue.path());
        }
        for loss in converted.losses().iter().chain(&moved) {
            output::tell(format_args!("not carried over: {loss}"));
        }
        output::print(converted.text().trim_end())
    }
}
