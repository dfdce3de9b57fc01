//! Real YARN, in a JVM that answers a scenario a line.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::Context;
use serde_json::json;

use crate::engine::Step;
use crate::observation::Observation;
use crate::scenario::{Feature, Scenario};
use crate::trace::Concession;

/// Of the questions, as the Java side knows it.
const VERSION: u32 = 4;

/// How YARN plays. By default it is as it ships, and the emptiest node heartbeats first.
#[derive(Default)]
pub struct Manner<'a> {
    pub concessions: BTreeSet<Concession>,
    /// The engine's, by wave.
    pub steps: &'a [Vec<Step>],
    /// Whether the nodes heartbeat one after another, as in a real cluster.
    pub takes_turns: bool,
}

pub struct Yarn {
    script: PathBuf,
    /// Without GPUs and with them. Hadoop's classes count the resource types once, as they load.
    jvms: [Option<Jvm>; 2],
    /// Where answers are kept, if they may be used again. A new Java build empties it.
    answers: Option<PathBuf>,
}

impl Yarn {
    /// `project` is the root of the checkout.
    pub fn start(project: &Path, reuses_answers: bool) -> anyhow::Result<Self> {
        let script = project.join("yarn/run");
        // Its greeting comes after the build, and so after stale answers have gone.
        let jvms = [Some(Jvm::start(&script)?), None];
        Ok(Self {
            script,
            jvms,
            answers: reuses_answers.then(|| project.join("target/yarn/answers")),
        })
    }

    /// `folder` has the scenario's files.
    pub fn play(
        &mut self,
        (scenario, folder): (&Scenario, &Path),
        Manner { concessions, steps, takes_turns }: &Manner,
    ) -> anyhow::Result<Vec<Observation>> {
        let Scenario { scheduler, features, apps, waves, .. } = scenario;
        let question = json!({
            "version": VERSION, "folder": folder, "scheduler": scheduler, "apps": apps,
            "features": features, "waves": waves, "concessions": concessions, "steps": steps,
            "takes_turns": takes_turns,
        });
        let question = question.to_string();
        let mut hasher = DefaultHasher::new();
        (&question, &scenario.files).hash(&mut hasher);
        let kept = self.answers.as_ref().map(|it| it.join(format!("{:x}.json", hasher.finish())));
        let old = kept.as_ref().and_then(|path| std::fs::read_to_string(path).ok());
        if let Some(observations) = old.and_then(|answer| serde_json::from_str(&answer).ok()) {
            return Ok(observations);
        }
        let jvm = match &mut self.jvms[usize::from(scenario.has(Feature::Gpus))] {
            Some(jvm) => jvm,
            absent => absent.insert(Jvm::start(&self.script)?),
        };
        writeln!(jvm.process.stdin.as_ref().expect("it is piped"), "{question}")?;
        let answer = jvm.read_line()?;
        if let Some((folder, path)) = self.answers.as_ref().zip(kept) {
            std::fs::create_dir_all(folder)?;
            std::fs::write(path, &answer)?;
        }
        serde_json::from_str(&answer).context("YARN's answer cannot be read")
    }
}

struct Jvm {
    process: Child,
    output: BufReader<ChildStdout>,
}

impl Jvm {
    fn start(script: &Path) -> anyhow::Result<Self> {
        let mut command = Command::new(script);
        command.arg("oracle.Oracle").stdin(Stdio::piped()).stdout(Stdio::piped());
        command.env("JAVA_FLAGS", "-XX:+UseSerialGC");
        let mut process =
            command.spawn().with_context(|| format!("cannot run {}", script.display()))?;
        let output = BufReader::new(process.stdout.take().expect("it is piped"));
        let mut jvm = Self { process, output };
        jvm.read_line().context("YARN did not start")?;
        Ok(jvm)
    }

    fn read_line(&mut self) -> anyhow::Result<String> {
        let mut line = String::new();
        anyhow::ensure!(self.output.read_line(&mut line)? > 0, "the JVM ended without an answer");
        Ok(line)
    }
}

impl Drop for Jvm {
    /// Waiting closes its input, at the end of which it exits.
    fn drop(&mut self) {
        _ = self.process.wait();
    }
}
