//! The queues that are created on demand beneath a parent: their settings, and their bounds.

use super::{Config, QueueConfig};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Creation {
    /// For the leaves that no template matches. A capacity parent creates queues only if it has one.
    pub(crate) leaf: Option<Box<QueueConfig>>,
    pub(crate) templates: Vec<Template>,
    pub(crate) depth: Option<u32>,
    /// For the parent itself, with those that are declared.
    pub(crate) max_children: Option<u32>,
    /// For each parent that is created and sets none.
    pub(crate) max_children_below: Option<u32>,
    /// As under YARN's `auto-create-child-queue`: only a mapping leads to a leaf, and a leaf has
    /// no limit on its apps.
    pub(crate) is_managed: bool,
    /// Whether the queue was created from a template that names it, and so differs from its siblings.
    pub(crate) is_named: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Template {
    /// From the declared parent down.
    pub(crate) pattern: String,
    pub(crate) is_for_parents: bool,
    pub(crate) settings: QueueConfig,
}

impl Creation {
    /// How many levels can be created.
    pub(crate) fn depth(&self, config: &Config) -> usize {
        self.depth.unwrap_or(if config.is_capacity() { 2 } else { u32::MAX }) as usize
    }

    /// The settings of a queue that is created, by its path from the declared parent down.
    pub(crate) fn settings_for(&self, path: &str, is_parent: bool) -> Option<QueueConfig> {
        let matches = |it: &&Template| {
            it.is_for_parents == is_parent
                && it.pattern.split('.').count() == path.split('.').count()
                && it.pattern.split('.').zip(path.split('.')).all(|(a, b)| a == "*" || a == b)
        };
        let wildcards =
            |it: &&Template| it.pattern.split('.').rev().map(|it| it == "*").collect::<Vec<_>>();
        let Some(template) = self.templates.iter().filter(matches).min_by_key(wildcards) else {
            return self.leaf.as_deref().filter(|_| !is_parent).cloned();
        };
        let mut settings = template.settings.clone();
        settings.creation.is_named = template.pattern.rsplit('.').next() != Some("*");
        Some(settings)
    }
}

impl Config {
    pub(crate) fn queues_and_templates(&self) -> impl Iterator<Item = &QueueConfig> {
        self.queues.iter().flat_map(|queue| {
            let templates = queue.creation.templates.iter().map(|it| &it.settings);
            [queue].into_iter().chain(queue.creation.leaf.as_deref()).chain(templates)
        })
    }
}

/// For a parent under which queues are created: by [placement rules](Config::placement_rules) if it is
/// a fair one, and else by [`auto_create`](Self::auto_create).
impl QueueConfig {
    /// Makes it a capacity parent under which missing queues are created. Each leaf that no
    /// [`leaf_template`](Self::leaf_template) matches has the settings of `template`, whose path is ignored.
    pub fn auto_create(mut self, template: QueueConfig) -> Self {
        self.creation.leaf = Some(Box::new(template));
        self.parent()
    }

    /// The settings of the created leaves that the template's path matches. That path starts below this
    /// queue, and `*` in it stands for any one name. Of several that match, the one wins that has a
    /// name nearest to the end.
    ///
    /// ```
    /// use allotter::{Calculator, Capacity, Config, Limit, QueueConfig};
    ///
    /// let org = QueueConfig::new("org")
    ///     .auto_create(QueueConfig::new("leaf"))
    ///     .parent_template(QueueConfig::new("*").capacity(Capacity::weight(2.0)))
    ///     .leaf_template(QueueConfig::new("*.*").max(Limit::percent(20.0)));
    /// assert!(allotter::start(Config::capacity(Calculator::Memory).queue(org)).is_ok());
    /// ```
    pub fn leaf_template(self, template: QueueConfig) -> Self {
        self.template(template, false)
    }

    /// As [`leaf_template`](Self::leaf_template), for the parents that are created.
    pub fn parent_template(self, template: QueueConfig) -> Self {
        self.template(template, true)
    }

    fn template(mut self, settings: QueueConfig, is_for_parents: bool) -> Self {
        let pattern = settings.path.split_once('.').map_or("", |it| it.1).into();
        self.creation.templates.push(Template { pattern, is_for_parents, settings });
        self.parent()
    }

    /// How many levels of queues can be created beneath it. The default is 2 for a capacity parent, and
    /// no limit for a fair one.
    pub fn max_depth(mut self, levels: u32) -> Self {
        self.creation.depth = Some(levels);
        self
    }

    /// No queue is created under it once it has this many children, nor under a parent that was created
    /// beneath it and sets no number of its own. The default is no limit.
    pub fn max_children(mut self, queues: u32) -> Self {
        (self.creation.max_children, self.creation.max_children_below) =
            (Some(queues), Some(queues));
        self
    }
}
