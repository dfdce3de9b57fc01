//! Reads a [`Config`] from YARN's files, or from Allotter's own TOML form.
//!
//! It reads `fair-scheduler.xml`, `capacity-scheduler.xml`, `yarn-site.xml` and
//! `resource-types.xml`, and tells which is which from the content. What YARN's files leave out
//! takes YARN's default. Each setting that does not take effect draws a [`Warning`].
//!
//! ```
//! use allotter::files::{self, WarningKind};
//!
//! let text = r#"<allocations>
//!     <queue name="prod"><wieght>3</wieght></queue>
//! </allocations>"#;
//! let loaded = files::from_text("fair-scheduler.xml", text)?;
//! let warning = &loaded.warnings()[0];
//! assert_eq!((warning.kind(), warning.line()), (WarningKind::Ignored, Some(2)));
//!
//! let (handle, shards) = allotter::start(loaded.config().clone().shards(2))?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod capacity;
mod convert;
mod fair;
mod gather;
mod messages;
mod notes;
mod review;
mod site;
mod text;
mod toml_form;

use std::collections::HashMap;
use std::path::Path;

pub use convert::{Converted, Form, Setting};
use gather::{Gathered, Scheduler};
use messages::Place;
pub use messages::{FileError, Warning, WarningKind};
use notes::Notes;
use text::Source;
pub use text::read_text;

use crate::config::{Acl, Config, PlacementRule, Preemption, QueueConfig, ROOT};
use crate::metrics::Metrics;

const MAX_QUEUES: usize = 100_000;
const MAX_QUEUE_DEPTH: usize = 64;

type Result<T> = std::result::Result<T, FileError>;

/// A configuration that has passed the engine's checks, and what was noticed in its files.
#[derive(Clone, Debug)]
pub struct Loaded {
    config: Config,
    warnings: Vec<Warning>,
    /// Where each queue is declared, by its path.
    queues: HashMap<String, Place>,
    /// Whether some file held settings of `yarn-site.xml`.
    has_site: bool,
    node_size: Vec<(String, u64)>,
}

impl Loaded {
    /// The configuration. YARN's files give it one shard.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// By file, and then by line.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// The file that declares the queues, if one does.
    pub fn queue_file(&self) -> Option<&Path> {
        self.queues
            .iter()
            .filter(|it| it.1.line.is_some() || it.0 != ROOT)
            .min_by_key(|it| (it.0 == ROOT, it.0))
            .map(|it| &*it.1.file)
    }

    /// What `yarn-site.xml` gives a NodeManager, by the names of the types and in YARN's units. Empty if it says nothing.
    pub fn node_size(&self) -> &[(String, u64)] {
        &self.node_size
    }

    /// Turns preemption on, with YARN's default settings, if a `fair-scheduler.xml` sets a timeout
    /// and no `yarn-site.xml` was read that could say. Tells whether it did.
    pub fn assume_preemption(&mut self) -> bool {
        let is_idle_timeout = |warning: &Warning| warning.message().ends_with(fair::IDLE_TIMEOUT);
        let assumes = !self.has_site && self.warnings.iter().any(is_idle_timeout);
        if assumes {
            self.warnings.retain(|warning| !is_idle_timeout(warning));
            self.config.preemption = Some(Preemption::new());
        }
        assumes
    }

    /// Takes the ACLs out of the configuration, for a host that checks access itself. For each
    /// declared queue it gives the path, who may submit and who administers, where those are set.
    pub fn take_acls(&mut self) -> Vec<(String, Option<Acl>, Option<Acl>)> {
        let take = |queue: &mut QueueConfig| {
            let templates = queue.creation.templates.iter_mut().map(|it| &mut it.settings);
            for template in templates.chain(queue.creation.leaf.as_deref_mut()) {
                (template.acl_submit, template.acl_administer) = (None, None);
                template.priorities.acls.clear();
            }
            queue.priorities.acls.clear();
            (queue.path.clone(), queue.acl_submit.take(), queue.acl_administer.take())
        };
        self.config.queues.iter_mut().map(take).collect()
    }

    /// Drops the ACLs, placement rules and mappings, so that each app goes to the queue that it
    /// names, or else to `default`. It is for apps that a cluster has placed and admitted already.
    pub fn keep_named_queues(&mut self) {
        self.take_acls();
        self.config.capacity.mappings.clear();
        let rules = &mut self.config.fair.placement_rules;
        if !rules.is_empty() {
            *rules = vec![PlacementRule::specified(), PlacementRule::queue("default")];
        }
    }

    /// The further warnings that depend on the cluster's size. `metrics` are those of an engine
    /// that has this configuration and its nodes.
    pub fn warnings_on(&self, metrics: &Metrics) -> Vec<Warning> {
        review::on_cluster(self, metrics)
    }
}

/// Reads one file, or a Hadoop conf folder.
pub fn load(path: impl AsRef<Path>) -> Result<Loaded> {
    load_all([path])
}

/// Reads several files or folders as one configuration. A later property replaces an earlier one.
pub fn load_all(paths: impl IntoIterator<Item: AsRef<Path>>) -> Result<Loaded> {
    let notes = Notes::default();
    let mut gathered = Gathered::new(&notes);
    paths.into_iter().try_for_each(|path| gathered.add_path(path.as_ref()))?;
    build(gathered, &notes)
}

/// As [`load_all`], but a queue file in `queues` chooses the scheduler, whichever the `site` files
/// name. One `yarn-site.xml` then serves to try the queue files of both schedulers.
pub fn load_queues(
    queues: impl AsRef<Path>,
    site: impl IntoIterator<Item: AsRef<Path>>,
) -> Result<Loaded> {
    load_queues_noting(queues.as_ref(), site, Notes::default())
}

/// As [`load_queues`], with `text` in place of what `file` holds, such as the [`queue_file`](Loaded::queue_file).
pub fn load_edited(
    queues: impl AsRef<Path>,
    site: impl IntoIterator<Item: AsRef<Path>>,
    file: &Path,
    text: &str,
) -> Result<Loaded> {
    load_queues_noting(queues.as_ref(), site, Notes::with_edit(file, text))
}

fn load_queues_noting(
    queues: &Path,
    site: impl IntoIterator<Item: AsRef<Path>>,
    notes: Notes,
) -> Result<Loaded> {
    let mut gathered = Gathered::new(&notes);
    gathered.add_path(queues)?;
    gathered.keep_scheduler();
    site.into_iter().try_for_each(|path| gathered.add_path(path.as_ref()))?;
    build(gathered, &notes)
}

/// As [`load_all`], after properties that the host holds, such as those of a running Hadoop
/// daemon. Messages name `origin` as their file.
pub fn load_with(
    origin: impl AsRef<Path>,
    properties: impl IntoIterator<Item = (impl Into<String>, impl Into<String>)>,
    paths: impl IntoIterator<Item: AsRef<Path>>,
) -> Result<Loaded> {
    let notes = Notes::default();
    let mut gathered = Gathered::new(&notes);
    let properties = properties.into_iter().map(|(key, value)| (key.into(), value.into()));
    gathered.add_properties(origin.as_ref(), properties);
    paths.into_iter().try_for_each(|path| gathered.add_path(path.as_ref()))?;
    build(gathered, &notes)
}

/// Reads what a host holds already, and opens no file: properties, each as the name of its file,
/// its key and its value, and then the name and the bytes of a fair allocation file, if any.
pub fn from_host<'a>(
    properties: impl IntoIterator<Item = [&'a str; 3]>,
    file: Option<(&str, &[u8])>,
) -> Result<Loaded> {
    let notes = Notes::default();
    let mut gathered = Gathered::new(&notes);
    if let Some((name, bytes)) = file {
        gathered.add(Source::of_bytes(name.as_ref(), bytes, &notes)?)?;
        if gathered.allocations.is_none() {
            return Err(Place::in_file(name.as_ref()).error("the top element is not <allocations>"));
        }
    }
    for [origin, key, value] in properties {
        gathered.add_properties(origin.as_ref(), [(key.into(), value.into())].into_iter());
    }
    build(gathered, &notes)
}

/// Reads one file's text, which messages call `name`. It opens no file, so it includes none.
pub fn from_text(name: impl AsRef<Path>, text: &str) -> Result<Loaded> {
    let notes = Notes::default();
    let mut gathered = Gathered::new(&notes);
    gathered.add(Source::of_text(name.as_ref(), text)?)?;
    build(gathered, &notes)
}

fn build(mut gathered: Gathered, notes: &Notes) -> Result<Loaded> {
    let whole = gathered.whole()?;
    let node_size = site::node_size(&gathered.properties);
    let config = if let Some(source) = &gathered.toml {
        toml_form::read(source, notes)?
    } else {
        let scheduler = gathered.choose_scheduler()?;
        let properties = &gathered.properties;
        let config = match scheduler {
            Scheduler::Fair => fair::read(gathered.allocations.as_ref(), properties, &whole)?,
            Scheduler::Capacity => capacity::read(properties, &whole)?,
        };
        site::report_unread(properties, &config);
        config
    };
    let strictly = |()| if gathered.toml.is_some() { config.check_strictly() } else { Ok(()) };
    config.check().and_then(strictly).map_err(|error| {
        let cause = if gathered.toml.is_some() {
            toml_form::with_keys(&error.to_string())
        } else {
            error.to_string()
        };
        notes.place_of(error.place()).unwrap_or(whole.clone()).error(cause)
    })?;
    for warning in config.warnings() {
        let place = notes.place_of(warning.place()).unwrap_or(whole.clone());
        notes.warn(&place, WarningKind::Suspicious, warning);
    }
    let (warnings, queues) = notes.take();
    Ok(Loaded { config, warnings, queues, has_site: gathered.has_site(), node_size })
}
