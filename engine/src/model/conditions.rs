//! An open ask's constraints, in the form in which a node is tested against them.

use std::ops::RangeInclusive;

#[cfg(feature = "save")]
use super::constraints::ConstraintSpec;
use super::constraints::{Kind, Scope, Selector};
use super::{AppId, AskId, AskSpec, Level, NameKey, Site};
use crate::sync::Arc;

/// The count of `tag`, less that of `but`, in a node's domain must be in a range.
struct Rule {
    tag: NameKey,
    but: Option<NameKey>,
    level: Level,
    range: RangeInclusive<u32>,
    /// Whether the ask's own containers add to that count.
    counts_own: bool,
}

/// All must hold.
#[derive(Default)]
struct Conditions {
    rules: Vec<Rule>,
    selectors: Vec<Selector>,
    /// Of each list, one must hold.
    choices: Vec<Vec<Conditions>>,
}

/// Whose conditions they are.
struct Owner<'a> {
    app: AppId,
    own_tag: NameKey,
    tags: &'a [NameKey],
}

type Count<'a> = &'a dyn Fn(NameKey) -> u32;

/// An open ask's constraints. Containers are counted under keys, each for a tag in a domain.
pub(crate) struct Constraints {
    /// Each tag twice: within the app, and among all apps.
    tags: Vec<NameKey>,
    /// The tag that only this ask's containers carry.
    own: NameKey,
    conditions: Conditions,
    /// The tag and the level of every rule, those of the choices too.
    watched: Vec<(NameKey, Level)>,
    #[cfg(feature = "save")]
    pub(crate) spec: ConstraintSpec,
}

impl Constraints {
    pub(crate) fn of(spec: &AskSpec, app: AppId, ask: AskId) -> Option<Arc<Self>> {
        let spec = spec.constraints.as_ref()?;
        let own = NameKey::NONE.join(NameKey(ask.to_bits()));
        let owner = Owner { app, own_tag: own, tags: &spec.tags };
        let conditions = spec.all.iter().fold(Conditions::default(), |all, it| all.and(it, &owner));
        let tags = spec.tags.iter().flat_map(|&tag| [tag, owner.in_app(tag)]).collect();
        Some(Arc::new(Self {
            tags,
            own,
            watched: conditions.watched(),
            conditions,
            #[cfg(feature = "save")]
            spec: ConstraintSpec::clone(spec),
        }))
    }

    pub(crate) fn selects(&self, site: &Site) -> bool {
        self.conditions.selects(site)
    }

    /// Whether placing a container reads or changes any count.
    pub(crate) fn counts(&self) -> bool {
        !self.tags.is_empty() || !self.watched.is_empty()
    }

    /// Whether where it may run depends on the containers of other asks.
    pub(crate) fn follows_others(&self) -> bool {
        self.watched_tags().any(|tag| tag != self.own)
    }

    /// Whether one of its containers can change what is allowed on another node.
    pub(crate) fn reaches_beyond_node(&self) -> bool {
        !self.tags.is_empty() || self.own_levels().any(|level| level != Level::NODE)
    }

    pub(crate) fn carried_tags(&self) -> impl Iterator<Item = NameKey> {
        self.tags.iter().copied().chain([self.own])
    }

    pub(crate) fn watched_tags(&self) -> impl Iterator<Item = NameKey> {
        self.watched.iter().map(|it| it.0)
    }

    fn own_levels(&self) -> impl Iterator<Item = Level> {
        self.watched.iter().filter(|it| it.0 == self.own).map(|it| it.1)
    }

    /// Those that a container on the node counts under.
    pub(crate) fn keys(&self, site: &Site) -> Vec<NameKey> {
        let domains = || site.path().map(|it| it.1).chain([NameKey::of_node(site.node)]);
        let tagged = self.tags.iter().flat_map(|tag| domains().map(|it| tag.join(it)));
        let own = self.own_levels().map(|level| self.own.join(site.domain_or_node(level)));
        let mut keys: Vec<_> = tagged.chain(own).collect();
        keys.sort_unstable();
        keys.dedup();
        keys
    }

    /// How many more containers the upper bounds allow on the node, given the `count` under each key.
    pub(crate) fn allowance(&self, site: &Site, count: impl Fn(NameKey) -> u32) -> u32 {
        self.conditions.allowance(site, &count)
    }

    /// Whether the lower bounds hold there.
    pub(crate) fn has_company(&self, site: &Site, count: impl Fn(NameKey) -> u32) -> bool {
        self.conditions.has_company(site, &count)
    }
}

impl Owner<'_> {
    fn in_app(&self, tag: NameKey) -> NameKey {
        tag.join(NameKey(self.app.to_bits()))
    }
}

impl Conditions {
    fn and(mut self, constraint: &Kind, owner: &Owner<'_>) -> Self {
        match *constraint {
            Kind::MaxPer(level, most) => self.rules.push(Rule {
                tag: owner.own_tag,
                but: None,
                level,
                range: 0..=most - 1,
                counts_own: true,
            }),
            Kind::Count { tag, scope, level, ref range } => self.rules.push(Rule {
                tag: if scope == Scope::OwnApp { owner.in_app(tag) } else { tag },
                but: (scope == Scope::OtherApps).then(|| owner.in_app(tag)),
                counts_own: scope != Scope::OtherApps && owner.tags.contains(&tag),
                level,
                range: range.clone(),
            }),
            Kind::Select(ref selector) => self.selectors.push(selector.clone()),
            Kind::AllOf(ref parts) => return parts.iter().fold(self, |all, it| all.and(it, owner)),
            Kind::AnyOf(ref choices) => {
                let possible = choices.iter().filter(|it| !it.is_void());
                self.choices.push(possible.map(|it| Self::default().and(it, owner)).collect());
            }
        }
        self
    }

    fn watched(&self) -> Vec<(NameKey, Level)> {
        let nested = self.choices.iter().flatten().flat_map(Self::watched);
        self.rules.iter().map(|rule| (rule.tag, rule.level)).chain(nested).collect()
    }

    fn selects(&self, site: &Site) -> bool {
        let has =
            |it: &Selector| site.attribute(it.name).is_some_and(|value| it.values.contains(&value));
        self.selectors.iter().all(|it| has(it) == it.is_wanted)
            && self.choices.iter().all(|choices| choices.iter().any(|it| it.selects(site)))
    }

    fn allowance(&self, site: &Site, count: Count<'_>) -> u32 {
        let allowed = |rule: &Rule| match rule.range.end().checked_sub(rule.count(site, count)) {
            None => 0,
            Some(spare) if rule.counts_own => spare.saturating_add(1),
            Some(_) => u32::MAX,
        };
        // A choice's upper and lower bounds must hold together.
        let by_best = |choices: &Vec<Self>| {
            let open = choices.iter().filter(|it| it.selects(site) && it.has_company(site, count));
            open.map(|it| it.allowance(site, count)).max().unwrap_or(0)
        };
        self.rules
            .iter()
            .map(allowed)
            .chain(self.choices.iter().map(by_best))
            .min()
            .unwrap_or(u32::MAX)
    }

    fn has_company(&self, site: &Site, count: Count<'_>) -> bool {
        let mut rules = self.rules.iter().filter(|rule| *rule.range.start() > 0);
        rules.all(|rule| rule.count(site, count) >= *rule.range.start())
    }
}

impl Rule {
    fn count(&self, site: &Site, count: impl Fn(NameKey) -> u32) -> u32 {
        let domain = site.domain_or_node(self.level);
        count(self.tag.join(domain)).saturating_sub(self.but.map_or(0, |it| count(it.join(domain))))
    }
}
