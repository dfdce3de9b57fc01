//! Calls on asks.

use super::Handle;
use crate::model::{AppId, AskId, AskSpec, Error, Resources, Time};
use crate::registry::Registry;
use crate::registry::normalisation::normalise;
use crate::shared::{
    Ask, AskKind, Demand, MAX_PENDING, Pacing, Preferences, Refusal, Terms, signal,
};

/// How many apps' records are fetched at once.
const PREFETCHED: usize = 16;

impl Handle {
    /// Opens an ask. Its containers are timed from `now`.
    ///
    /// An ask that no present node could hold is no error: it waits. It stays open at a count of
    /// 0, ready for [`add`](Self::add), until it is cancelled or its app's attempt ends.
    pub fn ask(&self, app: AppId, spec: &AskSpec, now: Time) -> Result<AskId, Error> {
        let ask = self
            .shared
            .registry
            .peek(|registry| self.make_ask(registry, app, spec, spec.count, now))?;
        let id = ask.id;
        self.shared.open_ask(ask);
        Ok(id)
    }

    /// As [`ask`](Self::ask) for each, with one result for each. The shards are told once.
    pub fn ask_many<'a>(
        &self,
        asks: impl IntoIterator<Item = (AppId, &'a AskSpec)>,
        now: Time,
    ) -> Vec<Result<AskId, Error>> {
        // First, so that none of the caller's code runs while asks are open and untold.
        let (asks, registry): (Vec<_>, _) =
            (asks.into_iter().collect(), self.shared.registry.load());
        let mut ahead = asks.chunks(PREFETCHED);
        let open = |(at, &(app, spec))| {
            if at % PREFETCHED == 0 {
                registry.prefetch_for_asks(ahead.next().into_iter().flatten().map(|it| it.0));
            }
            let ask = self.make_ask(&registry, app, spec, spec.count, now)?;
            let id = ask.id;
            self.shared.asks.insert(ask);
            Ok(id)
        };
        let results: Vec<_> = asks.iter().enumerate().map(open).collect();
        self.tell_of(results.iter().flatten(), signal::ASK_GREW);
        results
    }

    pub(super) fn make_ask(
        &self,
        registry: &Registry,
        app: AppId,
        spec: &AskSpec,
        count: u32,
        now: Time,
    ) -> Result<Ask, Error> {
        let shared = &*self.shared;
        // Every shard counts as a watcher until it has seen the ask.
        let demand = Demand::new(count, now, shared.all_shards()).map_err(|_| too_many())?;
        let preferences = Preferences::of(spec, shared)?;
        let app = registry.app(app)?;
        if spec.is_opportunistic && registry.config.opportunistic.is_none() {
            return Err(Error::OpportunisticOff);
        }
        let partition = match &spec.label {
            Some(label) => registry.partition_for(app.leaf, label)?,
            None => app.partition,
        };
        let size = normalise(registry, app.leaf, partition, &spec.size)?;
        spec.check_constraints()?;
        let id = shared.asks.reserve()?;
        Ok(Ask {
            partition,
            terms: Terms::of(spec, app.id, id),
            kind: if spec.is_opportunistic { AskKind::Opportunistic } else { AskKind::Guaranteed },
            priority: spec.priority,
            tag: spec.tag,
            preferences,
            gpu_models: spec.gpu_models.iter().copied().collect(),
            pacing: spec.is_opportunistic.then(|| Box::new(Pacing::new(now))),
            ..Ask::new(id, app, size, demand)
        })
    }

    pub(crate) fn tell_of<'a>(&self, asks: impl Iterator<Item = &'a AskId>, signal: u64) {
        let mut slots: Vec<_> = asks.map(|ask| ask.slot().0).collect();
        slots.sort_unstable();
        if !slots.is_empty() {
            self.shared.tell_of_asks(&slots, signal);
        }
    }

    /// The size of the ask's containers, once it was raised to the minimum and rounded up.
    pub fn size_of(&self, ask: AskId) -> Result<Resources, Error> {
        self.shared.with_ask(ask, |open| Ok(open.size.clone()))
    }

    /// Asks for `count` more containers, which are timed from `now`.
    #[inline]
    pub fn add(&self, ask: AskId, count: u32, now: Time) -> Result<(), Error> {
        self.change_count(ask, now, |pending| pending.saturating_add(count)).map(drop)
    }

    /// Sets how many containers the ask still wants, and returns how many it wanted before.
    ///
    /// Containers that a shard has already granted are in neither number, even if their events
    /// have not been read. A decrease withdraws the containers that were asked for last.
    pub fn set(&self, ask: AskId, count: u32, now: Time) -> Result<u32, Error> {
        self.change_count(ask, now, |_| count)
    }

    /// Closes the ask, and returns how many containers that withdrew. Each of the others that
    /// it asked for was granted, and has its event.
    pub fn cancel(&self, ask: AskId) -> Result<u32, Error> {
        self.close_with(ask, |open| self.shared.close_ask(open))
    }

    #[inline]
    fn close_with(
        &self,
        ask: AskId,
        close: impl FnOnce(&Ask) -> Option<u32>,
    ) -> Result<u32, Error> {
        self.shared.with_ask(ask, |open| {
            let withdrawn = open.gang().map_or_else(|| close(open), |gang| self.cancel_gang(gang));
            withdrawn.ok_or(Error::UnknownAsk(ask))
        })
    }

    /// As [`cancel`](Self::cancel) for each, with one result for each. The shards are told once.
    pub fn cancel_many(&self, asks: &[AskId]) -> Vec<Result<u32, Error>> {
        let shared = &*self.shared;
        asks.iter().for_each(|&ask| shared.asks.prefetch_turnover(ask));
        let close = |&ask| self.close_with(ask, |open| shared.asks.close(open));
        let results: Vec<_> = asks.iter().map(close).collect();
        let closed = asks.iter().zip(&results).filter(|it| it.1.is_ok());
        self.tell_of(closed.map(|it| it.0), signal::ASK_SHRANK);
        results
    }

    /// How many containers the ask still wants.
    pub fn pending(&self, ask: AskId) -> Result<u32, Error> {
        self.shared.with_ask(ask, |open| open.pending().ok_or(Error::UnknownAsk(ask)))
    }

    #[inline]
    fn change_count(
        &self,
        id: AskId,
        now: Time,
        new_count: impl Fn(u32) -> u32,
    ) -> Result<u32, Error> {
        let shared = &*self.shared;
        shared.with_ask(id, |ask| {
            let before = ask.demand.change(now, &new_count).map_err(|refusal| match refusal {
                Refusal::Closed => Error::UnknownAsk(id),
                Refusal::TooMany => too_many(),
            })?;
            let after = new_count(before);
            if ask.kind == AskKind::Opportunistic
                && ask.pacing.as_ref().is_some_and(|it| it.renew(now))
            {
                shared.tell_of_ask(shared.all_shards(), ask, signal::ASK_GREW);
            } else if after > before {
                shared.tell_of_ask(ask.demand.watchers(), ask, signal::ASK_GREW);
            } else if after < before {
                shared.tell_of_ask(shared.all_shards(), ask, signal::ASK_SHRANK);
            }
            Ok(before)
        })
    }
}

fn too_many() -> Error {
    Error::too_many("containers pending in one ask", MAX_PENDING)
}
