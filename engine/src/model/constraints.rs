//! Hard rules on where an ask's containers run: spread, affinity and node attributes.

use std::ops::RangeInclusive;

use super::{AppId, AskId, AskSpec, Error, Level, NameKey, Site};
use crate::sync::Arc;

/// A rule for [`AskSpec::constraint`], as YARN's placement constraints are. It is checked when a
/// container is placed, and binds only the ask that has it.
///
/// A level is `node`, `rack` or one from [`NodeSpec::domain`](crate::NodeSpec::domain). A node that
/// lacks the level counts as a domain of its own.
///
/// ```
/// use allotter::{AskSpec, Constraint, Resources};
///
/// let web = AskSpec::new(Resources::new(2048, 1))
///     .count(8)
///     .constraint(Constraint::max_per("node", 2))
///     .constraint(Constraint::with("db", "rack"))
///     .constraint(Constraint::attribute("os", ["linux"]));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Constraint(Kind);

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
enum Kind {
    MaxPer(Level, u32),
    Count { tag: NameKey, scope: Scope, level: Level, range: RangeInclusive<u32> },
    Select(Selector),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
enum Scope {
    OwnApp,
    AnyApp,
    OtherApps,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
struct Selector {
    name: NameKey,
    values: Vec<NameKey>,
    is_wanted: bool,
}

impl Constraint {
    /// At most `most` of the ask's own containers run in each domain of the level.
    pub fn max_per(level: &str, most: u32) -> Self {
        Self(Kind::MaxPer(Level::named(level), most))
    }

    /// Only in a domain where a container of the app with this [tag](AskSpec::placement_tag) runs.
    pub fn with(tag: &str, level: &str) -> Self {
        Self::cardinality(tag, level, 1..=u32::MAX)
    }

    /// Only in a domain where no container of the app with this tag runs.
    pub fn away_from(tag: &str, level: &str) -> Self {
        Self::cardinality(tag, level, 0..=0)
    }

    /// Only in a domain where so many containers of the app with this tag run. As in YARN, the one
    /// that is being placed does not count.
    pub fn cardinality(tag: &str, level: &str, range: RangeInclusive<u32>) -> Self {
        let (tag, level) = (NameKey::of(Some(tag)), Level::named(level));
        Self(Kind::Count { tag, scope: Scope::OwnApp, level, range })
    }

    /// Only on a node whose [attribute](crate::NodeSpec::attribute) has one of these values.
    pub fn attribute(name: &str, values: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self::select(name, values, true)
    }

    /// Only on a node whose attribute has none of these values, or that lacks it.
    pub fn not_attribute(name: &str, values: impl IntoIterator<Item: AsRef<str>>) -> Self {
        Self::select(name, values, false)
    }

    /// For a rule on a tag: counts the containers of every app.
    pub fn of_any_app(self) -> Self {
        self.within(Scope::AnyApp)
    }

    /// For a rule on a tag: counts the containers of every app but the ask's own.
    pub fn of_other_apps(self) -> Self {
        self.within(Scope::OtherApps)
    }

    fn within(mut self, new: Scope) -> Self {
        if let Kind::Count { scope, .. } = &mut self.0 {
            *scope = new;
        }
        self
    }

    fn select(name: &str, values: impl IntoIterator<Item: AsRef<str>>, is_wanted: bool) -> Self {
        let values = values.into_iter().map(|it| NameKey::of(Some(it.as_ref()))).collect();
        Self(Kind::Select(Selector { name: NameKey::of(Some(name)), values, is_wanted }))
    }
}

/// What an [`AskSpec`] says of constraints.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct ConstraintSpec {
    tags: Vec<NameKey>,
    all: Vec<Kind>,
}

impl AskSpec {
    /// Adds a rule on where its containers run. All must hold.
    pub fn constraint(mut self, constraint: Constraint) -> Self {
        self.constraints.get_or_insert_default().all.push(constraint.0);
        self
    }

    /// Adds a tag that its containers carry until they end, for [`Constraint`]s to count.
    pub fn placement_tag(mut self, tag: &str) -> Self {
        let (tags, tag) =
            (&mut self.constraints.get_or_insert_default().tags, NameKey::of(Some(tag)));
        tags.extend(Some(tag).filter(|it| !tags.contains(it)));
        self
    }

    pub(crate) fn check_constraints(&self) -> Result<(), Error> {
        let Some(spec) = &self.constraints else { return Ok(()) };
        let is_counted = |it: &Kind| !matches!(it, Kind::Select(_));
        if self.is_opportunistic && (!spec.tags.is_empty() || spec.all.iter().any(is_counted)) {
            return Err(Error::BadConstraint("an opportunistic ask can only select by attributes"));
        }
        let is_void = |it: &Kind| match it {
            Kind::MaxPer(_, most) => *most == 0,
            Kind::Count { range, .. } => range.is_empty(),
            Kind::Select(selector) => selector.is_wanted && selector.values.is_empty(),
        };
        match spec.all.iter().any(is_void) {
            true => Err(Error::BadConstraint("it allows no container anywhere")),
            false => Ok(()),
        }
    }
}

/// The count of `tag`, less that of `but`, in a node's domain must be in a range.
struct Rule {
    tag: NameKey,
    but: Option<NameKey>,
    level: Level,
    range: RangeInclusive<u32>,
    /// Whether the ask's own containers add to that count.
    counts_own: bool,
}

/// An open ask's constraints. Containers are counted under keys, each for a tag in a domain.
pub(crate) struct Constraints {
    /// Each tag twice: within the app, and among all apps.
    tags: Vec<NameKey>,
    /// The tag that only this ask's containers carry.
    own: NameKey,
    rules: Vec<Rule>,
    selectors: Vec<Selector>,
    #[cfg(feature = "save")]
    pub(crate) spec: ConstraintSpec,
}

impl Constraints {
    pub(crate) fn of(spec: &AskSpec, app: AppId, ask: AskId) -> Option<Arc<Self>> {
        let spec = spec.constraints.as_ref()?;
        let in_app = |tag: NameKey| tag.join(NameKey(app.to_bits()));
        let own = NameKey::NONE.join(NameKey(ask.to_bits()));
        let (mut rules, mut selectors) = (Vec::new(), Vec::new());
        for constraint in &spec.all {
            match constraint.clone() {
                Kind::MaxPer(level, most) => rules.push(Rule {
                    tag: own,
                    but: None,
                    level,
                    range: 0..=most - 1,
                    counts_own: true,
                }),
                Kind::Count { tag, scope, level, range } => rules.push(Rule {
                    tag: if scope == Scope::OwnApp { in_app(tag) } else { tag },
                    but: (scope == Scope::OtherApps).then(|| in_app(tag)),
                    counts_own: scope != Scope::OtherApps && spec.tags.contains(&tag),
                    level,
                    range,
                }),
                Kind::Select(selector) => selectors.push(selector),
            }
        }
        let tags = spec.tags.iter().flat_map(|&tag| [tag, in_app(tag)]).collect();
        Some(Arc::new(Self {
            tags,
            own,
            rules,
            selectors,
            #[cfg(feature = "save")]
            spec: ConstraintSpec::clone(spec),
        }))
    }

    pub(crate) fn selects(&self, site: &Site) -> bool {
        let has =
            |it: &Selector| site.attribute(it.name).is_some_and(|value| it.values.contains(&value));
        self.selectors.iter().all(|it| has(it) == it.is_wanted)
    }

    /// Whether placing a container reads or changes any count.
    pub(crate) fn counts(&self) -> bool {
        !self.tags.is_empty() || !self.rules.is_empty()
    }

    /// Whether where it may run depends on the containers of other asks.
    pub(crate) fn follows_others(&self) -> bool {
        self.rules.iter().any(|rule| rule.tag != self.own)
    }

    /// Whether one of its containers can change what is allowed on another node.
    pub(crate) fn reaches_beyond_node(&self) -> bool {
        !self.tags.is_empty() || self.own_levels().any(|level| level != Level::NODE)
    }

    pub(crate) fn carried_tags(&self) -> impl Iterator<Item = NameKey> {
        self.tags.iter().copied().chain([self.own])
    }

    pub(crate) fn watched_tags(&self) -> impl Iterator<Item = NameKey> {
        self.rules.iter().map(|rule| rule.tag)
    }

    fn own_levels(&self) -> impl Iterator<Item = Level> {
        self.rules.iter().filter(|rule| rule.tag == self.own).map(|rule| rule.level)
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
        let allowed = |rule: &Rule| match rule.range.end().checked_sub(rule.count(site, &count)) {
            None => 0,
            Some(spare) if rule.counts_own => spare.saturating_add(1),
            Some(_) => u32::MAX,
        };
        self.rules.iter().map(allowed).min().unwrap_or(u32::MAX)
    }

    /// Whether the lower bounds hold there.
    pub(crate) fn has_company(&self, site: &Site, count: impl Fn(NameKey) -> u32) -> bool {
        let mut rules = self.rules.iter().filter(|rule| *rule.range.start() > 0);
        rules.all(|rule| rule.count(site, &count) >= *rule.range.start())
    }
}

impl Rule {
    fn count(&self, site: &Site, count: impl Fn(NameKey) -> u32) -> u32 {
        let domain = site.domain_or_node(self.level);
        count(self.tag.join(domain)).saturating_sub(self.but.map_or(0, |it| count(it.join(domain))))
    }
}
