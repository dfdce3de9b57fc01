//! A gang is whole: what was granted of its minimum is what was told of, and it ends as one.

use allotter::{AppId, AskId, Container, ContainerId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Findings, Violation};

pub(super) struct Kind {
    pub(super) ask: AskId,
    pub(super) min: i64,
    /// Of the minimum, and of its replacements.
    granted: i64,
    lost: i64,
}

impl Kind {
    pub(super) fn new(ask: AskId, min: u32) -> Self {
        Self { ask, min: min.into(), granted: 0, lost: 0 }
    }
}

#[derive(Default)]
pub(super) struct Gang {
    pub(super) kinds: Vec<Kind>,
    pub(super) within: Option<&'static str>,
    pub(super) replaces_losses: bool,
    /// That of the level `within`, from its first member on.
    pub(super) domain: Option<String>,
    pub(super) is_closed: bool,
    pub(super) has_started: bool,
    is_broken: bool,
    /// Whether a member was released as only a broken gang's may be.
    must_be_broken: bool,
    /// The essential members that have either a grant or a place in a start or a repair, but not both.
    unmatched: FxHashSet<ContainerId>,
    running: FxHashSet<ContainerId>,
}

impl Gang {
    /// How many of a kind it is to get together.
    pub(super) fn owed(&self, kind: &Kind) -> i64 {
        let replaced = if self.replaces_losses { kind.lost } else { 0 };
        if self.is_closed { 0 } else { (kind.min + replaced - kind.granted).max(0) }
    }

    pub(super) fn all_owed(&self) -> i64 {
        self.kinds.iter().map(|kind| self.owed(kind)).sum()
    }

    fn kind(&mut self, ask: AskId) -> &mut Kind {
        self.kinds.iter_mut().find(|it| it.ask == ask).expect("the gang was found by this ask")
    }

    fn match_up(&mut self, member: ContainerId) {
        if !self.unmatched.remove(&member) {
            self.unmatched.insert(member);
        }
    }

    fn fault(&self) -> Option<&'static str> {
        let most = |kind: &Kind| kind.min + if self.replaces_losses { kind.lost } else { 0 };
        match () {
            () if !self.unmatched.is_empty() => {
                Some("has members that were granted and not told of, or told of and not granted")
            }
            () if self.kinds.iter().any(|it| it.granted > most(it)) => {
                Some("got more than its minimum and its losses")
            }
            () if !self.has_started && !self.running.is_empty() => {
                Some("has members and has not started")
            }
            () if self.must_be_broken && !self.is_broken => {
                Some("lost a part of its minimum to the engine, and is not broken")
            }
            () if self.is_broken && !self.running.is_empty() => {
                Some("is broken, and members run on")
            }
            () => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Gangs {
    /// By its first ask.
    pub(super) all: FxHashMap<AskId, Gang>,
    first_asks: FxHashMap<AskId, AskId>,
    by_app: FxHashMap<AppId, Vec<AskId>>,
    changed: FxHashSet<AskId>,
}

impl Gangs {
    pub(super) fn insert(
        &mut self,
        app: AppId,
        kinds: Vec<Kind>,
        within: Option<&'static str>,
        replaces_losses: bool,
    ) {
        let first = kinds[0].ask;
        self.first_asks.extend(kinds.iter().map(|kind| (kind.ask, first)));
        self.by_app.entry(app).or_default().push(first);
        self.all.insert(first, Gang { kinds, within, replaces_losses, ..Gang::default() });
    }

    pub(super) fn get(&self, ask: AskId) -> Option<&Gang> {
        self.all.get(self.first_asks.get(&ask)?)
    }

    /// For a change.
    #[inline]
    pub(super) fn of(&mut self, ask: Option<AskId>) -> Option<&mut Gang> {
        let first = *self.first_asks.get(&ask.filter(|_| !self.all.is_empty())?)?;
        self.changed.insert(first);
        self.all.get_mut(&first)
    }

    pub(super) fn close_all_of(&mut self, app: AppId) {
        for first in self.by_app.remove(&app).unwrap_or_default() {
            self.of(Some(first)).into_iter().for_each(|gang| gang.is_closed = true);
        }
    }

    pub(super) fn granted(&mut self, ask: AskId, member: &Container) -> Result<(), Violation> {
        let Some(gang) = self.of(Some(ask)) else {
            return if member.is_essential() {
                Err(Violation::Unasked(member.id()))
            } else {
                Ok(())
            };
        };
        gang.running.insert(member.id());
        if member.is_essential() {
            gang.kind(ask).granted += 1;
            gang.match_up(member.id());
        }
        Ok(())
    }

    pub(super) fn told(&mut self, members: &[Container], is_start: bool) -> Result<(), Violation> {
        let first = members.first().ok_or(Violation::Accepted("a gang of no members"))?;
        let (ask, gang) =
            first.ask().zip(self.of(first.ask())).ok_or(Violation::Unasked(first.id()))?;
        members.iter().for_each(|member| gang.match_up(member.id()));
        let count =
            |kind: &Kind| members.iter().filter(|it| it.ask() == Some(kind.ask)).count() as i64;
        let is_whole = gang.kinds.iter().all(|kind| count(kind) == kind.min);
        match is_start && (std::mem::replace(&mut gang.has_started, true) || !is_whole) {
            true => Err(Violation::PartialGang {
                gang: ask,
                cause: "started twice, or with other members than its minimum",
            }),
            false => Ok(()),
        }
    }

    pub(super) fn lost(&mut self, ask: AskId) {
        self.of(Some(ask)).into_iter().for_each(|gang| gang.kind(ask).lost += 1);
    }

    /// Tells whether it was of a gang.
    pub(super) fn ended(
        &mut self,
        ask: Option<AskId>,
        member: ContainerId,
        needs_a_break: bool,
    ) -> bool {
        let Some(gang) = self.of(ask) else { return false };
        gang.must_be_broken |= needs_a_break;
        gang.running.remove(&member)
    }

    pub(super) fn broken(&mut self, ask: AskId) -> Result<(), Violation> {
        let gang = self.of(Some(ask)).filter(|it| !it.is_broken);
        let gang = gang
            .ok_or(Violation::PartialGang { gang: ask, cause: "was broken twice, or is none" })?;
        (gang.is_broken, gang.is_closed) = (true, true);
        Ok(())
    }

    pub(super) fn settle(&mut self, findings: &mut Findings) {
        for first in self.changed.drain() {
            let gang = &self.all[&first];
            let fault = gang
                .fault()
                .inspect(|&cause| findings.note(Violation::PartialGang { gang: first, cause }));
            if fault.is_some() || (gang.is_closed && gang.running.is_empty()) {
                gang.kinds.iter().for_each(|kind| _ = self.first_asks.remove(&kind.ask));
                self.all.remove(&first);
            }
        }
    }
}
