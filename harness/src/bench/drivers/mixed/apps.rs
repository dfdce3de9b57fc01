//! The apps' lives: each keeps its backlog, ends after so many containers, and is replaced.

use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicU32, AtomicU64};

use allotter::{AppId, AskId, AskSpec, Container, Error, Time};
use rand::Rng;
use rand::rngs::SmallRng;

use super::world::World;
use crate::audit::Request;
use crate::bench::drivers::{BACKLOG, MASTER};
use crate::bench::tally::Tag;

const CONTAINERS_PER_APP: u32 = 200;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Plain,
    Preferring,
    Opportunistic,
}

impl Kind {
    const ALL: [Self; 3] = [Self::Plain, Self::Preferring, Self::Opportunistic];

    /// A third prefer a host, and a tenth are opportunistic.
    fn draw(random: &mut SmallRng) -> Self {
        match random.random_range(0..30) {
            0..10 => Self::Preferring,
            10..13 => Self::Opportunistic,
            _ => Self::Plain,
        }
    }
}

/// The app that now stands for one of the plan's. Any shard's thread may get its containers.
///
/// The ids are Relaxed: a thread that reads a stale one only makes a call that is refused.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct Seat {
    app: AtomicU64,
    /// By kind.
    asks: [AtomicU64; 3],
    /// AcqRel, so that whoever counts the last sees the app that the count was started for.
    ended: AtomicU32,
}

impl Seat {
    pub(super) fn app(&self) -> AppId {
        AppId::from_bits(self.app.load(Relaxed))
    }
}

impl World<'_> {
    pub(super) fn start_app(
        &self,
        number: usize,
        random: &mut SmallRng,
        now: Time,
    ) -> Result<(), Error> {
        let (handle, seat) = (&self.engine.handle, &self.seats[number]);
        let queue = &self.plan.leaves[self.plan.apps[number].leaf].path;
        let app = handle.submit_as(queue, &self.plan.user_of(number), Some(&MASTER), now)?;
        seat.app.store(app.to_bits(), Relaxed);
        let mut counts = [0; 3];
        (0..BACKLOG).for_each(|_| counts[Kind::draw(random) as usize] += 1);
        for (kind, count) in Kind::ALL.into_iter().zip(counts) {
            let ask = self.open_ask(number, kind, count, random, now)?;
            seat.asks[kind as usize].store(ask.to_bits(), Relaxed);
        }
        seat.ended.swap(0, AcqRel);
        Ok(())
    }

    fn open_ask(
        &self,
        number: usize,
        kind: Kind,
        count: u32,
        random: &mut SmallRng,
        now: Time,
    ) -> Result<AskId, Error> {
        let (handle, app, plan) =
            (&self.engine.handle, self.seats[number].app(), &self.plan.apps[number]);
        let (tag, is_opportunistic) = (Tag::of(number, plan).0, kind == Kind::Opportunistic);
        let spec = AskSpec::new(plan.size.clone()).count(count).tag(tag);
        let spec = match kind {
            Kind::Plain => spec,
            Kind::Preferring => {
                spec.prefer_host(self.node(random.random_range(0..self.plan.nodes.len())))
            }
            Kind::Opportunistic => spec.opportunistic(),
        };
        handle.run(
            || handle.engine().ask(app, &spec, now),
            |auditor, ask| {
                let size = plan.size.clone();
                auditor.request(
                    ask,
                    app,
                    Request { size, count, tag, is_opportunistic, ..Request::default() },
                );
            },
        )
    }

    /// For a worker. Its app may have finished since the grant.
    pub(super) fn ask_again(
        &self,
        container: &Container,
        random: &mut SmallRng,
        now: Time,
    ) -> Result<(), Error> {
        let seat = &self.seats[Tag(container.tag()).app()];
        if seat.app() != container.app() {
            return Ok(());
        }
        let ask = AskId::from_bits(seat.asks[Kind::draw(random) as usize].load(Relaxed));
        match self.engine.handle.add(ask, 1, now) {
            Err(Error::UnknownAsk(_)) => Ok(()),
            outcome => outcome,
        }
    }

    /// For a worker that has ended in any way.
    pub(super) fn note_end(
        &self,
        container: &Container,
        random: &mut SmallRng,
        now: Time,
    ) -> Result<(), Error> {
        let number = Tag(container.tag()).app();
        let seat = &self.seats[number];
        if seat.app() == container.app()
            && seat.ended.fetch_add(1, AcqRel) + 1 == CONTAINERS_PER_APP
        {
            self.engine.handle.finish(seat.app())?;
            self.start_app(number, random, now)?;
        }
        Ok(())
    }
}
