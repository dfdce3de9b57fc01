//! Node labels, each of which is a partition of the cluster, and a queue's terms there.

use std::collections::{BTreeMap, BTreeSet};

use super::{Config, ConfigError, Limit, QueueConfig};
use crate::model::{Error, Partition, Partitions};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Label {
    pub(crate) name: String,
    pub(crate) is_lent: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Labels {
    /// In the order of their partitions: by name, but for those that a reload has added.
    pub(crate) all: Vec<Label>,
    /// Empty if masters take their app's label.
    pub(crate) of_masters: String,
}

impl Labels {
    pub(crate) fn declare(&mut self, name: String, is_lent: bool) {
        match self.all.binary_search_by(|it| it.name.cmp(&name)) {
            Ok(at) => self.all[at].is_lent = is_lent,
            Err(at) => self.all.insert(at, Label { name, is_lent }),
        }
    }

    /// Gives each label that is `running` the partition that it has there.
    pub(crate) fn follow(&mut self, running: &Self) -> Result<(), ConfigError> {
        let position =
            |all: &[Label], label: &Label| all.iter().position(|it| it.name == label.name);
        if let Some(gone) = running.all.iter().find(|it| position(&self.all, it).is_none()) {
            let cause = format!("{:?} cannot be removed while the engine runs", gone.name);
            return Err(ConfigError::new("labels", cause));
        }
        self.all.sort_by_key(|it| position(&running.all, it).unwrap_or(usize::MAX));
        Ok(())
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct QueueLabels {
    pub(crate) accessible: Option<BTreeSet<String>>,
    pub(crate) default: Option<String>,
    pub(crate) maxima: BTreeMap<String, Limit>,
}

impl QueueLabels {
    pub(super) fn inherit(&mut self, parent: &Self) {
        self.accessible = self.accessible.take().or(parent.accessible.clone());
        self.default = self.default.take().or(parent.default.clone());
    }

    pub(crate) fn can_access(&self, label: &str) -> bool {
        let is_listed = |labels: &BTreeSet<String>| labels.contains(label) || labels.contains("*");
        label.is_empty() || self.accessible.as_ref().is_none_or(is_listed)
    }
}

impl Config {
    /// Declares a node label, of which there can be 63. Its nodes are a partition with shares and
    /// limits of its own, and serve only the asks that name it.
    pub fn label(mut self, name: impl Into<String>) -> Self {
        self.labels.declare(name.into(), false);
        self
    }

    /// Declares a label whose nodes also serve the asks that name none, with room that no ask for the
    /// label can use. Such containers are [borrowed](crate::Container::is_borrowed).
    pub fn non_exclusive_label(mut self, name: impl Into<String>) -> Self {
        self.labels.declare(name.into(), true);
        self
    }

    /// Runs every managed master on nodes with this label, whatever its app's. The app's asks do
    /// not inherit it. The default is empty, which leaves a master its app's label.
    pub fn master_label(mut self, name: impl Into<String>) -> Self {
        self.labels.of_masters = name.into();
        self
    }

    /// The labels that have been declared.
    pub fn declared_labels(&self) -> impl Iterator<Item = &str> {
        self.labels().skip(1)
    }

    /// Whether the label has been declared [non-exclusive](Self::non_exclusive_label).
    pub fn is_non_exclusive(&self, label: &str) -> bool {
        self.labels.all.iter().any(|it| it.is_lent && it.name == label)
    }

    #[inline]
    pub(crate) fn partitions(&self) -> Partitions {
        Partitions::new(1 + self.labels.all.len())
    }

    /// The partitions' labels, by index. The default partition's is empty.
    pub(crate) fn labels(&self) -> impl Iterator<Item = &str> {
        [""].into_iter().chain(self.labels.all.iter().map(|it| &*it.name))
    }

    pub(crate) fn label_of(&self, partition: Partition) -> &str {
        self.labels().nth(partition.0.into()).unwrap_or_default()
    }

    pub(crate) fn partition_of(&self, label: &str) -> Result<Partition, Error> {
        let partition = self.labels().position(|known| known == label);
        partition.map(|it| Partition(it as u8)).ok_or_else(|| Error::UnknownLabel(label.into()))
    }

    /// The partitions whose idle nodes are lent.
    pub(crate) fn lent(&self) -> impl Iterator<Item = Partition> {
        (1..).zip(&self.labels.all).filter(|it| it.1.is_lent).map(|it| Partition(it.0))
    }
}

impl QueueConfig {
    /// Its maximum in a label's partition. The default is none for a fair queue, and its parent's for a
    /// capacity queue.
    pub fn label_max(mut self, label: impl Into<String>, max: impl Into<Limit>) -> Self {
        self.labels.maxima.insert(label.into(), max.into());
        self
    }

    /// The labels that its apps may ask for; `*` is all. It is inherited, and the root has all.
    pub fn accessible_labels(mut self, labels: impl IntoIterator<Item: Into<String>>) -> Self {
        self.labels.accessible = Some(labels.into_iter().map(Into::into).collect());
        self
    }

    /// The label of its apps that name none. It is inherited.
    pub fn default_label(mut self, label: impl Into<String>) -> Self {
        self.labels.default = Some(label.into());
        self
    }

    /// The maximum in one partition.
    pub(crate) fn max_in(&self, label: &str) -> Option<&Limit> {
        if label.is_empty() { self.max.as_ref() } else { self.labels.maxima.get(label) }
    }
}
