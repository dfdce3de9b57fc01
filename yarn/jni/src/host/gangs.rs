//! Requests that are granted together. Whatever an app's requests of one gang still want is that gang's minimum.
//!
//! A gang's asks close as it starts, since in YARN it is the master that asks again for a lost container.

use std::collections::BTreeMap;

use allotter::{AskId, Container, Error, GangSpec};

use super::Host;
use super::apps::App;
use super::requests::{Asker, Key, Purpose, Shape};

/// The requests of one priority and one shape, which are one kind of member to the engine.
#[derive(PartialEq)]
struct Kind {
    priority: i32,
    shape: Shape,
    count: u32,
}

pub struct Gang {
    kinds: Vec<Kind>,
    /// One for each kind.
    asks: Vec<AskId>,
}

/// By their names.
pub type Gangs = BTreeMap<String, Gang>;

/// What a request wants, or would want after a call.
pub type Want<'a> = (Key, &'a Shape, u32);

impl Asker {
    /// Opens each gang that differs from the one of its name that the app has: all of them, or none.
    /// One that nothing wants any more has no asks.
    pub fn open_gangs<'a>(
        &mut self,
        app: &App,
        wants: impl Iterator<Item = Want<'a>>,
    ) -> Result<Gangs, Error> {
        let mut wanted: BTreeMap<&str, Vec<Kind>> =
            app.gangs.keys().map(|it| (&**it, Vec::new())).collect();
        let mut wants: Vec<_> = wants.filter(|it| it.2 > 0).collect();
        wants.sort_unstable_by_key(|it| it.0);
        for ((priority, _), shape, count) in wants {
            let Some(name) = &shape.terms.gang else { continue };
            let kinds = wanted.entry(name).or_default();
            match kinds.iter_mut().find(|it| it.priority == priority && it.shape == *shape) {
                Some(kind) => kind.count = kind.count.saturating_add(count),
                None => kinds.push(Kind { priority, shape: shape.clone(), count }),
            }
        }
        let mut opened = Gangs::new();
        for (name, kinds) in wanted
            .into_iter()
            .filter(|(name, kinds)| app.gangs.get(*name).is_none_or(|it| it.kinds != *kinds))
        {
            let members = kinds.iter().map(|it| it.shape.spec(it.priority).count(it.count));
            let spec = members.fold(GangSpec::new(), GangSpec::members);
            let asks = if kinds.is_empty() {
                Ok(Vec::new())
            } else {
                self.handle.ask_gang(app.id, &spec, self.clock.now())
            };
            let asks =
                asks.inspect_err(|_| opened.values().for_each(|gang| self.close_gang(gang)))?;
            asks.iter().for_each(|&ask| self.note(ask, Purpose::Member));
            opened.insert(name.into(), Gang { kinds, asks });
        }
        Ok(opened)
    }

    /// Puts what `open_gangs` gave in the place of the app's gangs of those names.
    pub fn replace_gangs(&self, app: &mut App, opened: Gangs) {
        for (name, gang) in opened {
            let old = if gang.asks.is_empty() {
                app.gangs.remove(&name)
            } else {
                app.gangs.insert(name, gang)
            };
            old.inspect(|old| self.close_gang(old));
        }
    }

    pub fn close_gang(&self, gang: &Gang) {
        // Any of its asks closes all.
        self.cancel(gang.asks.first().copied());
    }
}

impl App {
    /// A request that the member of a gang answers.
    pub fn request_of(&self, member: AskId) -> Key {
        let kinds = self.gangs.values().flat_map(|gang| gang.asks.iter().zip(&gang.kinds));
        let kind =
            kinds.filter(|it| *it.0 == member).map(|it| it.1).next().expect("its gang is open");
        let is_of_kind = |key: &Key, shape: &Shape| key.0 == kind.priority && *shape == kind.shape;
        let wanting =
            self.requests.iter().filter(|(key, it)| it.count > 0 && is_of_kind(key, &it.shape));
        *wanting.map(|it| it.0).min().expect("the kind counts its requests")
    }
}

impl Host {
    /// Gives the app's key.
    pub(super) fn close_started_gang(&mut self, member: &Container) -> i64 {
        let key = self.apps.key_of(member.app());
        self.apps.get(key).gangs.retain(|_, gang| {
            let has_started = member.ask().is_some_and(|ask| gang.asks.contains(&ask));
            if has_started {
                self.asker.close_gang(gang);
            }
            !has_started
        });
        key
    }
}
