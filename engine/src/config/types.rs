//! The names of the resource types.

use crate::config::Config;
use crate::model::{Error, MAX_TYPES, ParseSizeError, ResourceType, Resources, WHOLE};

/// The declared types, in the order of their indices.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TypeNames(Vec<String>);

impl Default for TypeNames {
    fn default() -> Self {
        Self(vec!["memory-mb".into(), "vcores".into()])
    }
}

impl TypeNames {
    pub(crate) fn declare(&mut self, name: &str) -> ResourceType {
        let index = self.0.iter().position(|known| known == name).unwrap_or_else(|| {
            self.0.push(name.into());
            self.0.len() - 1
        });
        // Too many types fail the configuration's check, so this index is then never used.
        ResourceType::at(index.min(MAX_TYPES - 1))
    }

    pub(super) fn rename(&mut self, kind: ResourceType, name: &str) {
        self.0[kind.index()] = name.into();
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str)
    }

    pub(crate) fn name(&self, kind: ResourceType) -> &str {
        &self.0[kind.index()]
    }

    /// The name to print beside a raw amount.
    pub(crate) fn unit(&self, kind: ResourceType) -> &str {
        match kind {
            ResourceType::CPU => "milli-vcores",
            _ => &self.0[kind.index()],
        }
    }

    /// Checks that `size` uses only declared types, each up to `maximum`.
    pub(crate) fn check(
        &self,
        size: &Resources,
        maximum: impl Fn(ResourceType) -> u64,
    ) -> Result<(), Error> {
        for (kind, amount) in size.amounts() {
            if kind.index() >= self.len() {
                return Err(Error::UndeclaredType(kind));
            }
            let maximum = maximum(kind).min(Resources::MAX_AMOUNT);
            if amount > maximum {
                let resource = self.unit(kind).into();
                return Err(Error::AboveMaximum { resource, amount, maximum });
            }
        }
        Ok(())
    }
}

impl Config {
    /// Every resource type with its name: memory, CPU, and then those that were declared.
    pub fn resource_types(&self) -> impl Iterator<Item = (ResourceType, &str)> {
        ResourceType::first(MAX_TYPES).zip(self.types.names())
    }

    /// Reads a size as [`Resources`] does, and also `gpus` and the declared types by their names.
    ///
    /// ```
    /// let mut config = allotter::Config::new();
    /// let (gpu, _) = (config.gpus(), config.resource_type("licences"));
    /// let size = config.parse_size("8 GB, 4 cores, 0.5 gpus, 2 licences")?;
    /// assert_eq!(size.get(gpu), 500);
    /// assert_eq!(config.show_size(&size), "8192 MB, 4 cores, 0.5 gpus, 2 licences");
    /// # Ok::<(), allotter::ParseSizeError>(())
    /// ```
    pub fn parse_size(&self, text: &str) -> Result<Resources, ParseSizeError> {
        Resources::parse(text, |name| {
            let declared = self.resource_types().find(|it| it.0.is_custom() && it.1 == name);
            let is_gpu = ["gpu", "gpus"].contains(&&*name.to_ascii_lowercase());
            declared.map(|it| (it.0, 1)).or(self.gpu_unit().filter(|_| is_gpu))
        })
    }

    /// The reverse of [`parse_size`](Self::parse_size).
    pub fn show_size(&self, size: &Resources) -> String {
        size.show(|kind| match self.gpu_type == Some(kind) {
            true => Some(("gpu".into(), WHOLE)),
            false => self.resource_types().nth(kind.index()).map(|it| (it.1.into(), 1)),
        })
    }

    /// The type that counts GPUs, and how much of it one device is: that of [`gpus`](Self::gpus) and 1,000,
    /// or else YARN's `yarn.io/gpu` and 1. None if neither is declared.
    pub fn gpu_unit(&self) -> Option<(ResourceType, u64)> {
        let of_yarn =
            || self.resource_types().find(|it| it.1 == super::YARN_GPU).map(|it| (it.0, 1));
        self.gpu_type.map(|kind| (kind, WHOLE)).or_else(of_yarn)
    }
}
