//! Where a node stands among the domains, and what it is like.

use super::{Error, NameKey, NodeId, NodeSpec};
use crate::sync::Arc;

/// A kind of domain, such as zones or racks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[cfg_attr(feature = "save", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Level(NameKey);

impl Level {
    /// Each node is a domain of its own.
    pub(crate) const NODE: Self = Self(NameKey(1));
    const RACK: Self = Self(NameKey(2));

    pub(crate) fn named(name: &str) -> Self {
        match name {
            "node" => Self::NODE,
            "rack" => Self::RACK,
            _ => Self(NameKey::of(Some(name))),
        }
    }
}

/// What is known of a node beyond its rack.
pub(crate) struct Traits {
    /// Widest first. A domain's key stands for its whole path.
    path: Box<[(Level, NameKey)]>,
    attributes: Box<[(NameKey, NameKey)]>,
}

impl Traits {
    pub(crate) fn of(node: &NodeSpec) -> Option<Arc<Self>> {
        if node.domains.is_empty() && node.attributes.is_empty() {
            return None;
        }
        let mut levels: Vec<_> = node.domains.iter().map(|it| Level::named(&it.0)).collect();
        levels.extend(
            node.rack.as_ref().filter(|_| !levels.contains(&Level::RACK)).map(|_| Level::RACK),
        );
        let mut above = NameKey::NONE;
        let path = levels.iter().enumerate().map(|(at, &level)| {
            let name =
                if level == Level::RACK { node.rack.as_ref() } else { Some(&node.domains[at].1) };
            let name = NameKey::of(name.map(String::as_str));
            // As for a node that has no traits.
            let is_bare_rack = at == 0 && level == Level::RACK;
            above = if is_bare_rack { name } else { above.join(level.0).join(name) };
            (level, above)
        });
        let key = |text: &String| NameKey::of(Some(text));
        let attributes = node.attributes.iter().map(|it| (key(it.0), key(it.1))).collect();
        Some(Arc::new(Self { path: path.collect(), attributes }))
    }
}

/// All that decides whether a container may run on a node, whatever its room.
#[derive(Clone)]
pub(crate) struct Site {
    pub(crate) node: NodeId,
    pub(crate) rack: NameKey,
    pub(crate) gpu_model: NameKey,
    pub(crate) traits: Option<Arc<Traits>>,
}

impl Site {
    /// Widest first, without the node itself.
    pub(crate) fn path(&self) -> impl DoubleEndedIterator<Item = (Level, NameKey)> {
        let bare = (self.traits.is_none() && self.rack != NameKey::NONE)
            .then_some((Level::RACK, self.rack));
        self.traits.iter().flat_map(|it| it.path.iter().copied()).chain(bare)
    }

    #[inline]
    pub(crate) fn domain(&self, level: Level) -> Option<NameKey> {
        match &self.traits {
            _ if level == Level::NODE => Some(NameKey::of_node(self.node)),
            Some(traits) => traits.path.iter().find(|it| it.0 == level).map(|it| it.1),
            None => (level == Level::RACK && self.rack != NameKey::NONE).then_some(self.rack),
        }
    }

    /// A node that lacks the level stands alone.
    pub(crate) fn domain_or_node(&self, level: Level) -> NameKey {
        self.domain(level).unwrap_or(NameKey::of_node(self.node))
    }

    pub(super) fn attribute(&self, name: NameKey) -> Option<NameKey> {
        self.traits.as_ref()?.attributes.iter().find(|it| it.0 == name).map(|it| it.1)
    }
}

/// For gangs and [constraints](crate::Constraint).
impl NodeSpec {
    /// Adds a step to its path of domains, widest first: `domain("zone", "a").domain("block", "7")`.
    /// Its [rack](Self::rack) comes last, unless the level `rack` is given here. Two domains of one
    /// name are the same only if their paths are.
    pub fn domain(mut self, level: impl Into<String>, name: impl Into<String>) -> Self {
        let (level, name) = (level.into(), name.into());
        if level == "rack" {
            self.rack = Some(name.clone());
        }
        self.domains.push((level, name));
        self
    }

    /// Sets an attribute, by which an ask can [select](crate::Constraint::attribute) nodes.
    pub fn attribute(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.attributes.insert(name.into(), value.into());
        self
    }

    pub(crate) fn check_domains(&self) -> Result<(), Error> {
        let mut levels = self.domains.iter().map(|it| &it.0).enumerate();
        let is_taken = |at, level: &str| {
            level == "node" || self.domains[..at].iter().any(|it: &(String, _)| it.0 == level)
        };
        levels
            .find(|&(at, level)| is_taken(at, level))
            .map_or(Ok(()), |it| Err(Error::RepeatedLevel(it.1.clone())))
    }
}
