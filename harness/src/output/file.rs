//! Writes a file whole or not at all.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};
use tempfile::NamedTempFile;

/// A place that was found fit to write to, so that a long run does not fail at its end.
#[derive(Debug, PartialEq, Eq)]
pub struct OutputFile {
    path: PathBuf,
}

impl OutputFile {
    /// It may not be one of the `inputs`, nor a file in one of them, unless that is a page.
    /// A link is followed.
    pub fn new<'a>(
        path: &Path,
        inputs: impl IntoIterator<Item = &'a Path>,
    ) -> anyhow::Result<Self> {
        let file = Self { path: fs::canonicalize(path).unwrap_or_else(|_| path.into()) };
        let is_page = file.path.extension().is_some_and(|it| it == "html");
        let may_be_read = file.path.exists() && !is_page;
        let covers = |it: PathBuf| it == file.path || (may_be_read && file.path.starts_with(it));
        let is_input = |input| fs::canonicalize(input).is_ok_and(covers);
        let context = || format!("cannot write {}", path.display());
        ensure!(!inputs.into_iter().any(is_input), "{}: it is an input", context());
        ensure!(!file.path.exists() || file.path.is_file(), "{}: it is no plain file", context());
        file.draft().with_context(context)?;
        Ok(file)
    }

    /// In the same folder, since only a rename within one file system is atomic.
    fn draft(&self) -> io::Result<NamedTempFile> {
        let folder = self.path.parent().filter(|it| !it.as_os_str().is_empty());
        // Unlike tempfile's own, this file gets the permissions of any new one.
        let create = |path: &Path| fs::File::create_new(path);
        tempfile::Builder::new().make_in(folder.unwrap_or(Path::new(".")), create)
    }

    pub fn replace(&self, content: &str) -> anyhow::Result<()> {
        let write = || {
            let mut draft = self.draft()?;
            if let Ok(old) = fs::metadata(&self.path) {
                draft.as_file().set_permissions(old.permissions())?;
            }
            draft.write_all(content.as_bytes())?;
            draft.as_file().sync_all()?;
            draft.persist(&self.path).map(drop).map_err(io::Error::from)
        };
        write().with_context(|| format!("cannot write {}", self.path.display()))
    }
}
