//! An engine at rest: every command is answered, every limit is in force, and every figure exact.

use std::collections::BTreeMap;

use allotter::{Metrics, QueueMetrics};

use super::Auditor;
use crate::audit::Violation;
use crate::audit::apps::Wanted;
use crate::audit::books::{Holder, Standing};
use crate::audit::containers::Kind;

impl Auditor {
    /// [`check_counters`](Self::check_counters), and the same for the cluster's size and for each
    /// queue. It takes time in the number of nodes and containers.
    pub fn check_at_rest(&mut self, metrics: &Metrics) {
        self.check_counters(metrics);
        for (shard, count) in self.unanswered.iter_mut().enumerate().filter(|it| *it.1 != 0) {
            self.findings.note(Violation::Unanswered { shard, commands: std::mem::take(count) });
        }
        self.start_afresh();
        self.check_figures(metrics);
    }

    /// For the end of a run, in which every app has finished and every node has left. It goes by
    /// nothing that it has rebuilt.
    pub fn check_drained(&mut self, metrics: &Metrics) {
        let used = self.types.read(metrics.used()).to_vec();
        let opportunistic = metrics.opportunistic();
        let counts = [metrics.nodes(), metrics.apps(), metrics.live_containers()]
            .into_iter()
            .chain([metrics.pending_containers(), opportunistic.pending(), opportunistic.queued()])
            .chain([opportunistic.running()]);
        let engine: Vec<_> = counts.map(i128::from).chain(used).collect();
        if engine.iter().any(|&figure| figure != 0) {
            let (figure, expected) = ("counters at the end".into(), vec![0; engine.len()]);
            self.findings.note(Violation::WrongFigure { figure, engine, expected });
        }
    }

    /// Every shard has now counted and published every container, under the newest limits.
    fn start_afresh(&mut self) {
        let mut cluster = vec![self.types.zero(); self.limits.rules().labels + 1];
        self.nodes.0.values().for_each(|node| cluster[node.partition].add(&node.size));
        self.limits.rest(cluster);
        self.turns.rest();
        self.moves.clear();
        for app in self.apps.all.values_mut() {
            app.books = self.limits.books_for(&app.queue, &app.user);
            (app.has_new_attempt, app.has_new_blacklist) = (false, false);
            app.master.iter_mut().for_each(|master| master.due = master.due.min(1));
        }
        for running in self.containers.all.values_mut() {
            let Some(app) = self.apps.all.get_mut(&running.charge.app) else { continue };
            if let Some(master) = app.master.as_mut().filter(|_| running.is_master) {
                (master.is_wanted, master.due) = (Wanted::No, 0);
            }
            running.book = running.book.and(app.books.get(running.charge.partition).copied());
            running.standing = Standing { is_certain: true, is_published: true };
            (running.may_end, running.may_be_demoted) = (false, false);
            running.may_be_promoted &= running.kind != Kind::Guaranteed;
            // Only a growth can still be waiting.
            let size = &running.charge.size;
            running
                .may_become
                .retain(|it| (0..it.to_vec().len()).any(|kind| it[kind] > size[kind]));
            running.post(&mut self.limits.books, 1);
        }
    }

    fn check_figures(&mut self, metrics: &Metrics) {
        let (types, mut wrong) = (&self.types, Vec::new());
        let mut compare = |what: &str, whose: &str, engine, expected| {
            if engine != expected {
                let figure = format!("{what} of {whose}");
                wrong.push(Violation::WrongFigure { figure, engine, expected });
            }
        };
        let (zero, mut size) = (types.zero(), types.zero());
        self.nodes.0.values().for_each(|node| size.add(&node.size));
        compare("size", "the cluster", types.read(metrics.total()).to_vec(), size.to_vec());
        let nodes = [metrics.nodes(), self.nodes.0.len() as u64].map(|count| vec![count.into()]);
        compare("nodes", "the cluster", nodes[0].clone(), nodes[1].clone());

        let queues = self.limits.books.iter().filter_map(|book| match &book.holder {
            Holder::Parent(path) | Holder::Leaf(path) => {
                Some(((book.partition, path.as_str()), &book.certain))
            }
            Holder::User(_) | Holder::Mover(_) => None,
        });
        let held: BTreeMap<_, _> = queues.collect();
        for (partition, queues) in partitions(metrics).enumerate() {
            for queue in queues {
                let used = held.get(&(partition, queue.path())).copied();
                let read = |figure| types.read(figure).to_vec();
                compare("usage", queue.path(), read(queue.used()), used.unwrap_or(&zero).to_vec());
                let gauges = [
                    ("pending resources", queue.pending()),
                    ("masters", queue.am_used()),
                    ("reservations", queue.reserved()),
                    ("warned resources", queue.warned()),
                ];
                // Only a queue with apps has a book.
                for (what, gauge) in gauges.into_iter().filter(|_| used.is_none()) {
                    compare(what, queue.path(), read(gauge), zero.to_vec());
                }
            }
        }
        let mut by_user = BTreeMap::new();
        for running in self.containers.all.values().filter(|it| it.kind == Kind::Guaranteed) {
            let Some(app) = self.apps.all.get(&running.charge.app) else { continue };
            by_user.entry(&app.user).or_insert_with(|| types.zero()).add(&running.charge.size);
        }
        for user in metrics.users() {
            let used = by_user.get(&user.name().to_owned()).unwrap_or(&zero);
            compare("usage", user.name(), types.read(user.used()).to_vec(), used.to_vec());
        }
        wrong.into_iter().for_each(|violation| self.findings.note(violation));
    }
}

/// The queues of each partition. They are numbered in the order of their labels.
pub(super) fn partitions(metrics: &Metrics) -> impl Iterator<Item = &[QueueMetrics]> {
    metrics.queues().chunk_by(|a, b| a.label() == b.label())
}
