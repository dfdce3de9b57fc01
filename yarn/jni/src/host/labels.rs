//! The cluster's node labels, which YARN keeps apart from the queue file.

use std::collections::BTreeMap;

use allotter::{Config, ConfigError, Handle};

use super::Host;
use crate::wire::{Reader, Writer};

pub struct Labels {
    in_force: Config,
    /// Whether each is lent. The engine cannot forget a label, so one that YARN removes stays, with no nodes.
    known: BTreeMap<String, bool>,
}

impl Labels {
    pub fn new(config: Config) -> Self {
        let known = config.declared_labels().map(|it| (it.into(), false)).collect();
        Self { in_force: config, known }
    }

    pub fn add_to(&self, config: Config) -> Config {
        self.known.iter().fold(config, |config, (name, &is_lent)| declare(config, name, is_lent))
    }

    /// `config` is that of the files.
    pub fn reload(&mut self, config: Config, handle: &Handle) -> Result<(), ConfigError> {
        self.put_in_force(self.add_to(config), handle)
    }

    fn put_in_force(&mut self, config: Config, handle: &Handle) -> Result<(), ConfigError> {
        handle.reload(config.clone())?;
        self.known =
            config.declared_labels().map(|it| (it.into(), config.is_non_exclusive(it))).collect();
        self.in_force = config;
        Ok(())
    }
}

fn declare(config: Config, name: &str, is_lent: bool) -> Config {
    if is_lent { config.non_exclusive_label(name) } else { config.label(name) }
}

impl Host {
    pub(super) fn declare_label(&mut self, input: &mut Reader, _: &mut Writer) {
        let (name, is_lent) = (input.text(), input.flag());
        if self.labels.known.get(name) != Some(&is_lent) {
            let config = declare(self.labels.in_force.clone(), name, is_lent);
            if let Err(error) = self.labels.put_in_force(config, &self.handle) {
                self.complaints.push(format!("label {name} cannot be used: {error}"));
            }
        }
    }
}
