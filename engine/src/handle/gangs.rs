//! Calls on gangs.

use super::Handle;
use crate::model::{AppId, AskId, Constraints, Error, GangSpec, Member, Time};
use crate::shared::{Ask, Gang, Terms, signal};
use crate::sync::Arc;

impl Handle {
    /// Opens a gang, and gives an ask for each kind of member, in the spec's order. The host has the
    /// whole minimum at [`Event::GangStarted`](crate::Event::GangStarted).
    ///
    /// On these asks, [`add`](Self::add) and [`set`](Self::set) count the elastic members alone, and
    /// [`cancel`](Self::cancel) closes them all. Keep them open while the gang runs, or a member that
    /// is lost stays so. A gang that no present nodes could hold is no error: it waits, and
    /// [`why_ask_pending`](Self::why_ask_pending) says so at once.
    ///
    /// ```
    /// use allotter::{AppSpec, AskSpec, Config, Event, GangSpec, NodeSpec, Resources, Time};
    ///
    /// let (handle, mut shards) = allotter::start(Config::new())?;
    /// let size = Resources::new(4096, 4);
    /// let app = handle.submit(&AppSpec::new(), Time::ZERO)?;
    /// handle.ask_gang(app, &GangSpec::new().members(AskSpec::new(size.clone()).count(2)), Time::ZERO)?;
    ///
    /// handle.add_node(&NodeSpec::new(size.clone()))?;
    /// assert_eq!(shards[0].pass(Time::ZERO).granted(), 0);
    /// handle.add_node(&NodeSpec::new(size))?;
    /// assert_eq!(shards[0].pass(Time::ZERO).granted(), 2);
    /// assert!(shards[0].events().any(|it| matches!(it, Event::GangStarted(all) if all.len() == 2)));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn ask_gang(&self, app: AppId, spec: &GangSpec, now: Time) -> Result<Vec<AskId>, Error> {
        spec.check()?;
        let (shared, mut asks) = (&*self.shared, Vec::<Ask>::with_capacity(spec.kinds.len()));
        let gang = shared.registry.peek(|registry| {
            for (kind, min) in &spec.kinds {
                asks.push(self.make_ask(registry, app, kind, kind.count - min, now)?);
            }
            let partition = asks[0].partition;
            if asks.iter().any(|ask| ask.partition != partition) {
                return Err(Error::BadGang("its members name different labels"));
            }
            let members = asks.iter().zip(&spec.kinds).map(|(ask, (kind, min))| Member {
                ask: ask.id,
                size: ask.size.clone(),
                gpu: registry.config.gpu_in(&ask.size),
                min: *min,
                tag: ask.tag,
                priority: ask.priority,
                estimate: kind.estimate,
                gpu_models: kind.gpu_models[..].into(),
                constraints: Constraints::of(kind, app, ask.id),
            });
            Ok(Gang::new(registry.app(app)?, partition, members.collect(), now))
        });
        let mut gang =
            gang.inspect_err(|_| asks.iter().for_each(|ask| shared.asks.unreserve(ask.id)))?;
        let usual = shared.gang_board().lengths.mean(gang.user);
        gang.likely_length =
            gang.estimate.map(|estimate| usual.map_or(estimate, |it| it.min(estimate)));
        (gang.required, gang.preferred) = (spec.required, spec.preferred);
        gang.set_life(spec.on_loss, spec.is_recovered);

        let (gang, ids): (_, Vec<_>) = (Arc::new(gang), asks.iter().map(|ask| ask.id).collect());
        for (kind, ask) in asks.into_iter().enumerate() {
            shared.asks.insert(Ask { terms: Some(Terms::of_member(&gang, kind)), ..ask });
        }
        self.tell_of(ids.iter(), signal::ASK_GREW);
        Ok(ids)
    }

    /// Gives how many members of all kinds that withdrew.
    pub(super) fn cancel_gang(&self, gang: &Gang) -> Option<u32> {
        gang.cancel().map(|owed| owed.saturating_add(self.shared.close_asks_of(gang)))
    }
}
