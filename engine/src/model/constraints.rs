//! Hard rules on where an ask's containers run: spread, affinity and node attributes.

use std::ops::RangeInclusive;

use super::{AskSpec, Error, Level, NameKey};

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
pub(super) enum Kind {
    MaxPer(Level, u32),
    Count { tag: NameKey, scope: Scope, level: Level, range: RangeInclusive<u32> },
    Select(Selector),
    AllOf(Vec<Kind>),
    AnyOf(Vec<Kind>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Scope {
    OwnApp,
    AnyApp,
    OtherApps,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(super) struct Selector {
    pub(super) name: NameKey,
    pub(super) values: Vec<NameKey>,
    pub(super) is_wanted: bool,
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

    /// Only where at least one of these holds.
    pub fn any_of(choices: impl IntoIterator<Item = Self>) -> Self {
        Self(Kind::AnyOf(choices.into_iter().map(|it| it.0).collect()))
    }

    /// Only where all of these hold, as one choice of [`any_of`](Self::any_of).
    pub fn all_of(parts: impl IntoIterator<Item = Self>) -> Self {
        Self(Kind::AllOf(parts.into_iter().map(|it| it.0).collect()))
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
    pub(super) tags: Vec<NameKey>,
    pub(super) all: Vec<Kind>,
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

        if self.is_opportunistic && (!spec.tags.is_empty() || spec.all.iter().any(Kind::is_counted))
        {
            return Err(Error::BadConstraint("an opportunistic ask can only select by attributes"));
        }

        match spec.all.iter().any(Kind::is_void) {
            true => Err(Error::BadConstraint("it allows no container anywhere")),
            false => Ok(()),
        }
    }
}

impl Kind {
    fn is_counted(&self) -> bool {
        match self {
            Self::Select(_) => false,
            Self::AllOf(parts) | Self::AnyOf(parts) => parts.iter().any(Self::is_counted),
            Self::MaxPer(..) | Self::Count { .. } => true,
        }
    }

    pub(super) fn is_void(&self) -> bool {
        match self {
            Self::MaxPer(_, most) => *most == 0,
            Self::Count { range, .. } => range.is_empty(),
            Self::Select(selector) => selector.is_wanted && selector.values.is_empty(),
            Self::AllOf(parts) => parts.iter().any(Self::is_void),
            Self::AnyOf(choices) => choices.iter().all(Self::is_void),
        }
    }
}
