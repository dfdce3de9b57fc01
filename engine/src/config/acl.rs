//! Who may use a queue.

use std::collections::BTreeSet;
use std::fmt;

/// A list of users and groups. The host says who an app's user is and which groups they are in.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Acl {
    pub(crate) is_open: bool,
    pub(crate) users: BTreeSet<String>,
    pub(crate) groups: BTreeSet<String>,
}

impl Acl {
    /// YARN's `*`.
    pub fn everyone() -> Self {
        Self { is_open: true, ..Self::default() }
    }

    /// An empty list, to add users and groups to.
    pub fn nobody() -> Self {
        Self::default()
    }

    /// Adds a user.
    pub fn user(mut self, name: impl Into<String>) -> Self {
        self.users.insert(name.into());
        self
    }

    /// Adds a group.
    pub fn group(mut self, name: impl Into<String>) -> Self {
        self.groups.insert(name.into());
        self
    }

    pub(crate) fn admits(&self, user: &str, groups: &[String]) -> bool {
        self.is_open
            || self.users.contains(user)
            || groups.iter().any(|it| self.groups.contains(it))
    }
}

/// In YARN's form: `*`, or the users, a space and the groups.
impl fmt::Display for Acl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |names: &BTreeSet<String>| Vec::from_iter(names.iter().cloned()).join(",");
        match self.is_open {
            true => f.write_str("*"),
            false => write!(f, "{} {}", list(&self.users), list(&self.groups)),
        }
    }
}

/// What a queue's ACLs, and those above it, let a user do. Each level includes the ones before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Access {
    /// Nothing.
    None,
    /// Submit apps.
    Submit,
    /// Administer other users' apps too.
    Administer,
}
