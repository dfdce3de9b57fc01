//! The rules that choose a fair queue for an app.

use super::full_path;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Specified,
    User,
    PrimaryGroup,
    SecondaryGroup,
    Queue(String),
    Reject,
}

/// One step of [`Config::placement_rules`](crate::Config::placement_rules). It names a queue,
/// or passes the app on to the next rule.
///
/// A queue that it names is created if it is missing, and removed when its last app has left.
/// A dot in a user's or a group's name becomes `_dot_`.
///
/// ```
/// use allotter::{Config, PlacementRule};
///
/// let config = Config::new().placement_rules([
///     PlacementRule::specified().create(false),
///     PlacementRule::user().under(PlacementRule::secondary_group()),
///     PlacementRule::queue("default"),
/// ]);
/// assert!(allotter::start(config).is_ok());
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct PlacementRule {
    pub(crate) source: Source,
    pub(crate) creates: bool,
    pub(crate) parent: Option<Box<Self>>,
}

impl PlacementRule {
    fn new(source: Source) -> Self {
        Self { source, creates: true, parent: None }
    }

    /// The queue that the app asks for. It passes if that is `default`, or none.
    pub fn specified() -> Self {
        Self::new(Source::Specified)
    }

    /// A queue named after the user.
    pub fn user() -> Self {
        Self::new(Source::User)
    }

    /// A queue named after the user's first group. An app with no groups is refused.
    pub fn primary_group() -> Self {
        Self::new(Source::PrimaryGroup)
    }

    /// The first declared queue that is named after one of the user's groups.
    pub fn secondary_group() -> Self {
        Self::new(Source::SecondaryGroup)
    }

    /// Always this queue. It is YARN's `default` rule.
    pub fn queue(path: impl AsRef<str>) -> Self {
        Self::new(Source::Queue(full_path(path.as_ref())))
    }

    /// Refuses the app.
    pub fn reject() -> Self {
        Self::new(Source::Reject)
    }

    /// If false, the rule passes unless its queue is declared. The default is true.
    pub fn create(mut self, creates: bool) -> Self {
        self.creates = creates;
        self
    }

    /// Puts a user's or a group's queue under the one that `parent` names, and not under the
    /// root. The rule passes if `parent` passes or names a leaf.
    pub fn under(mut self, parent: Self) -> Self {
        self.parent = Some(Box::new(parent));
        self
    }

    pub(crate) fn always_decides(&self) -> bool {
        match self.source {
            Source::Specified | Source::SecondaryGroup => false,
            Source::Reject => true,
            _ => self.creates && self.parent.as_ref().is_none_or(|parent| parent.always_decides()),
        }
    }
}
