//! Reads the configurations of a what-if.

use std::path::{Path, PathBuf};

use allotter::Config;
use allotter::files::{self, Loaded};
use anyhow::ensure;

use super::{InputArgs, short_names};
use crate::queue_file::QueueFile;
use crate::replay;

pub(in crate::cli) struct NamedConfig {
    /// `None` for the default one, as are the next two.
    pub(super) name: Option<String>,
    pub(in crate::cli) path: Option<PathBuf>,
    pub(in crate::cli) loaded: Option<Loaded>,
    pub(in crate::cli) config: Config,
    /// What had to be assumed.
    pub(in crate::cli) note: Option<String>,
}

pub(in crate::cli) fn assumed_preemption(name: &str) -> String {
    format!(
        "{name} sets a preemption timeout, so preemption is taken to be on. In YARN that needs yarn.scheduler.fair.preemption; give your yarn-site.xml to --site."
    )
}

impl InputArgs {
    /// Each of `paths` together with the site's files, or else the default configuration.
    pub(super) fn configs(&self, paths: &[PathBuf]) -> anyhow::Result<Vec<NamedConfig>> {
        if paths.is_empty() {
            ensure!(self.site.is_empty(), "--site needs a --config to go with");
            let config = self.with_backfill(replay::default_config());
            return Ok(vec![NamedConfig {
                name: None,
                path: None,
                loaded: None,
                config,
                note: None,
            }]);
        }
        let names = short_names(&paths.iter().map(PathBuf::as_path).collect::<Vec<_>>());
        let read = |(path, name): (&PathBuf, String)| {
            let mut loaded = files::load_queues(path, &self.site)?;
            let note = loaded.assume_preemption().then(|| assumed_preemption(&name));
            let config = self.config_of(loaded.clone());
            Ok(NamedConfig {
                name: Some(name),
                path: Some(path.clone()),
                loaded: Some(loaded),
                config,
                note,
            })
        };
        paths.iter().zip(names).map(read).collect()
    }

    /// That of `path`, with `file` for its queue file, and whether preemption had to be assumed.
    pub(in crate::cli) fn edited_config(
        &self,
        path: &Path,
        file: &QueueFile,
    ) -> anyhow::Result<(Config, bool)> {
        let mut loaded = files::load_edited(path, &self.site, &file.path, &file.text)?;
        let assumes = loaded.assume_preemption();
        Ok((self.config_of(loaded), assumes))
    }

    fn config_of(&self, mut loaded: Loaded) -> Config {
        if self.keep_queues {
            loaded.keep_named_queues();
        }
        self.with_backfill(loaded.config().clone())
    }

    fn with_backfill(&self, config: Config) -> Config {
        self.backfill.map(Into::into).into_iter().fold(config, Config::backfill)
    }
}
