//! Every code block of the manual is compiled or run: here, as a doctest, or by a script of `.ci/run`.

#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::process::Command;

use allotter_harness::cli::Cli;
use clap::Parser;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

fn squeezed(text: &str) -> String {
    text.split_whitespace().collect()
}

/// Runs it in `folder`, where `allotter` is the command under test.
fn run(script: &str, folder: &Path) -> Result<(), String> {
    let script = format!("allotter() {{ '{}' \"$@\"; }}\n{script}", env!("CARGO_BIN_EXE_allotter"));
    let output = Command::new("sh").args(["-ec", &script]).current_dir(folder).output().unwrap();
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into())
}

fn check(page: &str, language: &str, code: &str, folder: &Path) -> Result<(), String> {
    let expect = |is_so: bool, fault: &str| is_so.then_some(()).ok_or(fault.to_owned());
    let is_part_of = |path| {
        expect(squeezed(&read(path)).contains(&squeezed(code)), "it is no part of the example")
    };
    fs::write(folder.join("block"), code).unwrap();
    match language {
        "rust" => expect(
            page == "README.md" || read("harness/src/lib.rs").contains(page),
            "it is no doctest",
        ),
        "python" => expect(read("bindings/check").contains(page), "bindings/check does not run it"),
        "rust,ignore" => is_part_of("engine/examples/orchestrator/main.rs"),
        "c" => is_part_of("bindings/c/examples/fleet.c"),
        "toml" => run("allotter check block --strict", folder),
        "csv" => run("allotter replay block", folder),
        "sh" => code.replace("\\\n", " ").lines().try_for_each(|line| {
            match line
                .split(" #")
                .next()
                .unwrap()
                .trim()
                .replace("cargo run --release --", "allotter")
                .as_str()
            {
                // `.ci/run` and `.ci/packaging` run these.
                "cargo test" | "cargo install --locked --path harness" => Ok(()),
                // It takes minutes, and the tests of `bench` run it at a small size.
                "allotter bench" => Cli::try_parse_from(["allotter", "bench"])
                    .map(drop)
                    .map_err(|it| it.to_string()),
                command if command.starts_with("allotter ") => run(command, folder),
                _ => Err("no test runs it".into()),
            }
        }),
        // A diagram, or some output.
        "text" => Ok(()),
        _ => Err("no test takes its language".into()),
    }
}

#[test]
fn every_block_is_compiled_or_run() {
    let folder = tempfile::tempdir().unwrap();
    std::os::unix::fs::symlink(Path::new(ROOT).join("examples"), folder.path().join("examples"))
        .unwrap();
    let docs = fs::read_dir(Path::new(ROOT).join("docs"))
        .unwrap()
        .map(|it| format!("docs/{}", it.unwrap().file_name().display()));
    let mut blocks = 0;
    for page in docs.filter(|it| it.ends_with(".md")).chain(["README.md".into()]) {
        for block in read(&page).split("\n```").skip(1).step_by(2) {
            let (language, code) = block.split_once('\n').unwrap();
            assert_eq!(check(&page, language, code, folder.path()), Ok(()), "{page}:\n{code}");
            blocks += 1;
        }
    }
    assert!(blocks > 25, "{blocks} blocks");
    for (language, code) in [
        ("sh", "allotter replay nothing"),
        ("toml", "versoin = 1"),
        ("rust,ignore", "handle.gone()"),
        ("ruby", ""),
    ] {
        assert!(check("README.md", language, code, folder.path()).is_err(), "{code}");
    }
}

#[test]
fn the_orchestrator_is_under_250_lines() {
    assert!(read("engine/examples/orchestrator/main.rs").lines().count() < 250);
}
