//! `allotter search`.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::what_if::{InputArgs, assumed_preemption};
use crate::queue_file::QueueFile;
use crate::search::{Load, Report, Search, Space, Target, Vary};
use crate::{check, output, page};

#[derive(Debug, clap::Args)]
pub(super) struct Arguments {
    /// A queue file or a Hadoop conf folder [default: equal drf queues, made as jobs name them]
    #[arg(long, value_name = "CONFIG")]
    config: Option<PathBuf>,

    /// What may change, as nodes=10..60 or root.etl.weight=1..12. Give it once for each setting
    #[arg(long, value_name = "SETTING=A..B[:STEP]", required = true)]
    vary: Vec<Vary>,

    /// What must hold, as 'root.etl:wait-p95<=5m' or 'others:completion-mean<=+10%'. Give it once for each
    #[arg(long, value_name = "WHO:FIGURE<=BOUND", required = true)]
    target: Vec<Target>,

    /// Replay every candidate, however long that takes
    #[arg(long)]
    exhaustive: bool,

    /// Write the queue file with the answer in it, and its comments kept
    #[arg(long, value_name = "FILE")]
    write: Option<PathBuf>,

    #[command(flatten)]
    inputs: InputArgs,
}

#[derive(Serialize)]
struct Json<'a> {
    #[serde(flatten)]
    report: &'a Report,
    notes: &'a [String],
}

impl Arguments {
    pub(super) fn run(self) -> anyhow::Result<()> {
        let (varies_nodes, varies_queues) =
            (self.vary.iter().any(Vary::is_nodes), !self.vary.iter().all(Vary::is_nodes));
        ensure!(
            self.write.is_none() || varies_queues,
            "--write needs a --vary of a queue's setting"
        );
        ensure!(
            !varies_nodes
                || self.inputs.cluster.has_nodes()
                || !self.target.iter().any(Target::is_relative),
            "a target that bounds a change needs today's count in --nodes"
        );
        let question = self.inputs.prepare(self.config.as_slice(), &mut super::warn)?;
        ensure!(
            question.runs.len() == 1,
            "give --nodes once, and the counts to try in --vary nodes=10..60"
        );
        let (named, cluster, written) = (
            &question.configs[0],
            &question.runs[0].cluster,
            question.output(self.write.as_deref())?,
        );

        let loaded = named.loaded.as_ref().filter(|_| varies_queues);
        let (file, metrics) = (
            loaded.map(QueueFile::of).transpose()?,
            loaded.map(|it| check::measure(it, cluster)).transpose()?,
        );
        let queues: Vec<_> =
            metrics.iter().flat_map(|it| it.queues()).map(|it| it.path()).collect();
        let assumes = AtomicBool::new(false);
        let load = |file: &QueueFile| {
            let (config, is_assumed) = self
                .inputs
                .edited_config(named.path.as_deref().context("there is no --config")?, file)?;
            // Relaxed: it is read after the threads have been joined.
            assumes.fetch_or(is_assumed, Ordering::Relaxed);
            Ok(config)
        };
        let space = Space::new(
            &self.vary,
            &named.config,
            cluster,
            file.as_ref().map(|it| (it, &load as Load<'_>)),
            &queues,
        )?;

        let progress = ProgressBar::new(0)
            .with_style(ProgressStyle::with_template("{wide_bar} {pos} of at most {len} replays")?);
        let report = Search {
            trace: &question.trace,
            space: &space,
            targets: &self.target,
            is_exhaustive: self.exhaustive,
            progress: &progress,
        }
        .run();
        progress.finish_and_clear();
        let (report, mut notes) = (report?, question.assumptions(named));
        notes.extend(
            (assumes.load(Ordering::Relaxed) && named.note.is_none())
                .then(|| assumed_preemption("The changed file")),
        );
        notes.extend(space.rescales().then(|| "Capacities in percent make 100, so those of the other siblings change in proportion.".into()));
        notes.push(report.method());
        notes.extend(report.trials.iter().find_map(|it| {
            Some(format!(
                "Some values are not valid, such as {}: {}",
                it.values.label(),
                it.error.as_ref()?
            ))
        }));

        if self.inputs.json {
            output::print_json(&Json { report: &report, notes: &notes })?;
        } else {
            let lines: Vec<_> = notes.iter().map(|it| output::printable(it)).collect();
            output::print(format_args!(
                "{}\n{}\n\n{}\n\n{}\n\n{}",
                report.question(),
                report.summary,
                report.table(false),
                report.chart(),
                lines.join("\n")
            ))?;
        }
        if let Some(page) = &question.page {
            let background =
                question.background(report.question(), vec![report.summary.clone()], notes)?;
            page.replace(&page::of_search(background, &report, varies_nodes).to_html()?)?;
        }
        match (written, &report.answer) {
            (Some(written), _) if report.is_met_today => {
                file.as_ref().map_or(Ok(()), |it| written.replace(&it.text))
            }
            (Some(written), Some(answer)) => {
                space.file_with(&answer.numbers())?.map_or(Ok(()), |it| written.replace(&it.text))
            }
            (Some(_), None) => anyhow::bail!("there is no answer, so nothing is written"),
            (None, _) => Ok(()),
        }
    }
}
