//! Plays the gang phase a tick at a time, and tells the auditor all of it.

use allotter::{Container, Event, Handle, NodeId, Time};

use super::jobs::Job;
use super::scene::{Scene, TICK};
use super::turns::{Seat, Upset};
use crate::audit::Auditor;
use crate::stress::{Dice, Fault, Mode, Tally};

const JOBS: usize = 12;

pub(super) struct Host {
    pub(super) handle: Handle,
    pub(super) auditor: Auditor,
    pub(super) tally: Tally,
    pub(super) scene: Scene,
    pub(super) seats: Vec<Seat>,
    pub(super) jobs: Vec<Job>,
    pub(super) tick: u64,
    pub(super) mode: Mode,
    pub(super) dice: Dice,
    /// By place.
    nodes: Vec<NodeId>,
    /// Some may have ended.
    containers: Vec<Container>,
}

impl Host {
    pub(super) fn start(mode: Mode, shards: usize, mut dice: Dice) -> anyhow::Result<Self> {
        let (scene, config, auditor) = Scene::draw(shards, &mut dice);
        let (handle, shards) = allotter::start(config)?;
        let (seats, (tally, jobs, nodes, containers)) =
            (shards.into_iter().map(Seat::new).collect(), Default::default());
        let mut host = Self {
            handle,
            auditor,
            tally,
            scene,
            seats,
            jobs,
            tick: 0,
            mode,
            dice,
            nodes,
            containers,
        };
        host.nodes =
            (0..host.scene.nodes).map(|place| host.add_node(place)).collect::<Result<_, _>>()?;
        Ok(host)
    }

    pub(super) fn now(&self) -> Time {
        Time::ZERO + TICK * self.tick as u32
    }

    fn add_node(&mut self, place: usize) -> anyhow::Result<NodeId> {
        let (spec, machine) = self.scene.node(place);
        let alive: Vec<_> =
            self.seats.iter().filter(|seat| seat.is_alive()).map(|seat| seat.id).collect();
        let node = self.handle.add_node(&spec.shard(alive[self.dice.below(alive.len())]))?;
        self.auditor.add_machine(node, machine);
        Ok(node)
    }

    pub(super) fn play(&mut self, has_faults: bool) -> anyhow::Result<()> {
        self.tick += 1;
        // A stalled shard may have yet to report a part of a gang that is over.
        let is_whole = self.seats.iter().all(|seat| !seat.is_stalled(self.tick - 1));
        for at in (0..self.jobs.len()).rev() {
            let job = &self.jobs[at];
            let is_given_up =
                job.ends_at.is_none() && is_whole && self.is_hopeless(job) && self.dice.one_in(4);
            if is_given_up || job.ends_at.is_some_and(|it| it <= self.tick) {
                self.finish(at)?;
            }
        }
        // Place is made for a stream of small work, however many gangs wait.
        let old = self
            .jobs
            .iter()
            .filter(|job| !has_faults && job.submitted_at < self.tick - 1 && job.ends_at.is_none())
            .count();
        (self.jobs.len()..JOBS + old.min(JOBS)).try_for_each(|_| self.submit(has_faults))?;
        let upset = if has_faults { self.cause_a_fault()? } else { None };
        self.take_turns(upset)?;
        if self.seats.iter().all(|seat| !seat.is_stalled(self.tick)) {
            let metrics = self.handle.metrics();
            self.auditor.check_at_rest(&metrics);
            self.auditor.check_gangs_waiting(&self.handle, &metrics);
            self.auditor.check_waiting(
                &self.handle,
                &metrics,
                self.seats.iter().any(Seat::has_deadline),
            );
        }
        Ok(())
    }

    fn finish(&mut self, at: usize) -> anyhow::Result<()> {
        let app = self.jobs.remove(at).app;
        self.handle.finish(app)?;
        self.auditor.finish(app);
        Ok(())
    }

    pub(super) fn count(&mut self, fault: Fault) {
        self.tally.faults += 1;
        *self.tally.faults_by_kind.entry(fault).or_default() += 1;
    }

    /// Gives one that has to strike while the shards race.
    fn cause_a_fault(&mut self) -> anyhow::Result<Option<Upset>> {
        self.containers.retain(|it| self.auditor.is_running(it.id()));
        let (shard, job) = (self.dice.below(self.seats.len()), self.dice.below(self.jobs.len()));
        let can_spare_shard = self.seats[shard].is_alive()
            && self.seats.iter().filter(|it| it.is_alive()).count() > 1;
        let newest = self.jobs.last().filter(|job| job.is_gang).map(|job| job.ask);
        match self.dice.below(24) {
            0..3 => {
                let place = self.dice.below(self.nodes.len());
                self.handle.remove_node(self.nodes[place])?;
                self.auditor.remove_node(self.nodes[place]);
                self.nodes[place] = self.add_node(place)?;
                self.count(Fault::LostNode);
            }
            3..6 => {
                if let Some(container) = self.dice.take(&mut self.containers) {
                    self.handle.release_failed(container.id())?;
                    self.auditor.release_failed(container.id());
                }
            }
            6..8 => self.finish(job).map(|()| self.count(Fault::KilledApp))?,
            8..11 => return Ok(newest.map(Upset::Cancel)),
            11..15 if can_spare_shard => return Ok(Some(Upset::Stall(shard))),
            15 if can_spare_shard => return Ok(Some(Upset::Death(shard))),
            _ => {}
        }
        Ok(None)
    }

    /// The shard's nodes come back empty, on others.
    pub(super) fn replace_nodes(&mut self, gone: &[NodeId]) -> anyhow::Result<()> {
        for place in 0..self.nodes.len() {
            if gone.contains(&self.nodes[place]) {
                self.nodes[place] = self.add_node(place)?;
            }
        }
        Ok(())
    }

    pub(super) fn follow(&mut self, event: &Event) {
        self.auditor.observe(event);
        let (app, is_over) = match event {
            Event::Granted(it) => {
                self.containers.push(*it);
                (Some(it.app()).filter(|_| !it.is_essential()), false)
            }
            Event::GangStarted(members) => {
                self.tally.gangs += 1;
                let shard = members[0].node().shard();
                self.tally.gangs_across_shards +=
                    u64::from(members.iter().any(|it| it.node().shard() != shard));
                (Some(members[0].app()), false)
            }
            Event::GangRepaired(_) => {
                self.tally.gangs_repaired += 1;
                (None, false)
            }
            Event::GangBroken(app, _) => {
                self.tally.gangs_broken += 1;
                (Some(*app), true)
            }
            _ => (None, false),
        };
        if let Some(job) = self.jobs.iter_mut().find(|job| Some(job.app) == app) {
            job.ends_at = if is_over {
                Some(self.tick + 2)
            } else {
                job.ends_at.or(Some(self.tick + job.ticks))
            };
        }
    }

    pub(super) fn wind_up(&mut self) -> anyhow::Result<()> {
        self.tick += 4;
        (0..self.jobs.len()).try_for_each(|_| self.finish(0))?;
        for node in std::mem::take(&mut self.nodes) {
            self.handle.remove_node(node)?;
            self.auditor.remove_node(node);
        }
        self.take_turns(None)?;
        self.auditor.check_at_rest(&self.handle.metrics());
        self.auditor.check_drained(&self.handle.metrics());
        Ok(())
    }
}
