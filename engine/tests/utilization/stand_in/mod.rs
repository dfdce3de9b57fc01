//! Builds the stand-in for NVIDIA's management library, with `rustc` alone.

use std::env::consts::DLL_EXTENSION;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

/// A library in a folder of its own, so that no two tests share its state.
pub struct StandIn(TempDir);

impl StandIn {
    /// `scene` names a variant of `Scene` in `library.rs`. The library lacks the symbols that are
    /// marked with a name in `without`.
    pub fn build(scene: &str, without: &[&str]) -> Self {
        let stand_in = Self(TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap());
        let source = stand_in.0.path().join("library.rs");
        let text = format!("{}\nconst SCENE: Scene = Scene::{scene};", include_str!("library.rs"));
        std::fs::write(&source, text).unwrap();

        let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()));
        rustc.args(["--edition=2024", "--crate-type=cdylib", "-Cstrip=symbols", "-o"]);
        rustc.args([stand_in.path(), source]);
        rustc.args(without.iter().map(|name| format!("--cfg=without=\"{name}\"")));
        let built = rustc.output().unwrap();
        assert!(built.status.success(), "{}", String::from_utf8_lossy(&built.stderr));
        stand_in
    }

    pub fn path(&self) -> PathBuf {
        self.0.path().join("nvml").with_extension(DLL_EXTENSION)
    }
}
