//! What a page says before its figures, so that it can be sent as it is.

use std::collections::BTreeSet;

use super::Question;
use crate::check;
use crate::output::{Table, printable, units};
use crate::page::Background;

impl Question {
    /// `asked` and `answers` are sentences.
    pub(in crate::cli) fn background(
        &self,
        asked: String,
        answers: Vec<String>,
        mut assumptions: Vec<String>,
    ) -> anyhow::Result<Background> {
        assumptions.extend(self.warnings.iter().map(|it| format!("Warning: {it}")));
        let arguments: Vec<_> =
            std::env::args_os().skip(1).map(|it| it.to_string_lossy().into_owned()).collect();
        let words = arguments.iter().map(|it| {
            if it.chars().all(|it| it.is_alphanumeric() || "-_=.,/:".contains(it)) {
                Ok(it.into())
            } else {
                shlex::try_quote(it)
            }
        });
        Ok(Background {
            title: printable(&self.title()),
            question: printable(&asked),
            answers,
            differences: self.differences()?,
            cluster: self.cluster_table(),
            assumptions: assumptions.iter().map(|it| printable(it)).collect(),
            command: printable(&format!(
                "allotter {}",
                words.collect::<Result<Vec<_>, _>>()?.join(" ")
            )),
        })
    }

    /// Of each configuration from the first, on the first cluster.
    fn differences(&self) -> anyhow::Result<Vec<Table>> {
        let loaded = self
            .configs
            .iter()
            .filter(|_| self.configs.len() > 1)
            .filter_map(|it| it.name.as_deref().zip(it.loaded.as_ref()));
        let checked = loaded
            .map(|(name, it)| Ok((name, it, check::run(it, &self.runs[0].cluster)?)))
            .collect::<anyhow::Result<Vec<_>>>()?;
        let tables = checked.iter().skip(1).map(|other| {
            let both = [&checked[0], other];
            check::differences_table(
                &check::differences(both.map(|it| (it.1, &it.2))),
                both.map(|it| it.0),
            )
        });
        Ok(tables.collect())
    }

    fn cluster_table(&self) -> Table {
        let kinds: Vec<_> = self.runs.iter().map(|it| it.cluster.kinds()).collect();
        let shown = if kinds.iter().all(|it| *it == kinds[0]) { &kinds[..1] } else { &kinds[..] };
        let names = self.runs[..shown.len()]
            .iter()
            .map(|it| if shown.len() == 1 { "How many" } else { &it.name });
        let (mut table, mut seen) = (Table::new("Nodes", names), BTreeSet::new());
        for (kind, _) in shown.iter().flatten().filter(|it| seen.insert(&it.0)) {
            table.row(
                kind,
                shown.iter().map(|all| {
                    units::count(all.iter().find(|it| it.0 == *kind).map_or(0, |it| it.1))
                }),
            );
        }
        table
    }
}
