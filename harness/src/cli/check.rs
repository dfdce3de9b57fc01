//! `allotter check`.

use std::path::PathBuf;

use allotter::files;
use anyhow::bail;

use super::cluster::ClusterArgs;
use super::what_if::assumed_preemption;
use crate::check::{self, Warning};
use crate::output;

#[derive(Debug, clap::Args)]
pub(super) struct Arguments {
    /// A Hadoop conf folder, one or more of YARN's XML files, or a TOML file
    #[arg(required = true)]
    config: Vec<PathBuf>,

    /// Also show how this other configuration differs, side by side
    #[arg(long, value_name = "CONFIG")]
    against: Option<PathBuf>,

    /// A yarn-site.xml or a resource-types.xml to read with each configuration
    #[arg(long, value_name = "FILE")]
    site: Vec<PathBuf>,

    #[command(flatten)]
    cluster: ClusterArgs,

    /// Fail if YARN would refuse the configuration
    #[arg(long)]
    strict: bool,

    /// Print one JSON object, which holds the warnings too
    #[arg(long)]
    json: bool,
}

impl Arguments {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let mut loaded = match &self.config[..] {
            [queues] if !self.site.is_empty() => files::load_queues(queues, &self.site)?,
            all => files::load_all(all.iter().chain(&self.site))?,
        };
        let name = self.config[0].display().to_string();
        let assumed = loaded
            .assume_preemption()
            .then(|| Warning::of_assumption(&name, assumed_preemption(&name)));
        let cluster = self.cluster.one_for(&loaded)?;
        let mut report = check::run(&loaded, &cluster)?;
        report.warnings.extend(assumed);
        if let Some(path) = &self.against {
            let mut other = files::load_queues(path, &self.site)?;
            other.assume_preemption();
            let of_other = check::run(&other, &cluster)?;
            report.differences =
                Some(check::differences([(&loaded, &report), (&other, &of_other)]));
            report.warnings.extend(of_other.warnings);
        }
        if self.json {
            output::print_json(&report)?;
        } else {
            match report.differences.as_ref().zip(self.against.as_ref()) {
                Some((all, _)) if all.is_empty() => {
                    output::print("The two configurations do not differ.")?
                }
                Some((all, other)) => output::print(check::differences_table(
                    all,
                    [&name, &other.display().to_string()],
                ))?,
                None => output::print(check::table(&report))?,
            }
            for warning in &report.warnings {
                output::tell(format_args!("warning: {}", warning.text));
            }
        }
        let refusal =
            loaded.warnings().iter().find(|it| it.kind() == files::WarningKind::YarnRefuses);
        match refusal {
            Some(refusal) if self.strict => bail!("{refusal}"),
            _ => Ok(()),
        }
    }
}
