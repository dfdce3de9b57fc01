//! Exactly once, as the asks see it: each container asked for is granted, withdrawn or pending.

use std::sync::Arc;

use allotter::{AppId, AskId, Container, ContainerId};
use rustc_hash::FxHashMap;

use super::amounts::{Amounts, Types};
use super::{Findings, Places, Request, Violation};

/// What a container costs, whom, and where it may run. The containers of one ask share it.
#[derive(Clone)]
pub(super) struct Charge {
    pub(super) app: AppId,
    pub(super) attempt: u32,
    pub(super) tag: u64,
    pub(super) size: Amounts,
    pub(super) partition: usize,
    pub(super) gpu_models: Vec<String>,
    pub(super) only_in: Option<Places>,
    pub(super) has_preferences: bool,
    pub(super) is_opportunistic: bool,
    pub(super) max_per: Vec<(&'static str, u32)>,
}

impl Charge {
    pub(super) fn new(app: AppId, attempt: u32, request: Request, types: &Types) -> Arc<Self> {
        let Request {
            size,
            tag,
            partition,
            gpu_models,
            only_in,
            has_preferences,
            is_opportunistic,
            max_per,
            ..
        } = request;
        Arc::new(Self {
            app,
            attempt,
            tag,
            size: types.read(&size),
            partition,
            gpu_models,
            only_in,
            has_preferences,
            is_opportunistic,
            max_per,
        })
    }
}

pub(super) struct Ask {
    pub(super) charge: Arc<Charge>,
    /// Containers asked for, less those withdrawn and those seen granted.
    pub(super) owed: i64,
    /// Its containers in each domain of the levels that it has a most for. Some may have ended.
    pub(super) by_domain: FxHashMap<(&'static str, String), Vec<ContainerId>>,
}

#[derive(Default)]
pub(super) struct Asks {
    pub(super) all: FxHashMap<AskId, Ask>,
    /// Closed asks stay known until the engine has settled, since grants may be on their way.
    pub(super) cancelled: Vec<AskId>,
    /// Closed with their attempt or their app, which does not say how many that withdrew.
    pub(super) ended: Vec<AskId>,
}

impl Asks {
    /// Fails if the engine has now granted or withdrawn more than was asked for.
    pub(super) fn change(&mut self, id: AskId, by: i64) -> Result<(), Violation> {
        let Some(ask) = self.all.get_mut(&id) else { return Ok(()) };
        ask.owed += by;
        if ask.owed < 0 {
            ask.owed = 0;
            return Err(Violation::Overgranted(id));
        }
        Ok(())
    }

    /// The ask that a granted container answers, if its app and tag are that ask's.
    pub(super) fn answered_by(&self, container: &Container) -> Option<(AskId, Arc<Charge>)> {
        let id = container.ask()?;
        let charge = &self.all.get(&id)?.charge;
        (charge.app == container.app() && charge.tag == container.tag())
            .then(|| (id, charge.clone()))
    }

    /// Forgets the closed asks. A cancel says how many it withdrew, so the rest must have come.
    pub(super) fn settle(&mut self, findings: &mut Findings) {
        for id in self.cancelled.drain(..) {
            if let Some(ask) = self.all.remove(&id).filter(|ask| ask.owed > 0) {
                findings.note(Violation::GrantsLost { ask: id, missing: ask.owed });
            }
        }
        self.ended.drain(..).for_each(|id| _ = self.all.remove(&id));
    }
}
