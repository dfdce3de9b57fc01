//! Takes the published measurements and draws their charts. `results/measure` builds and runs it,
//! and docs/performance.md has the method.

mod charts;
mod idle;
mod round_trip;
mod rounds;
mod samples;
mod summary;

use std::path::PathBuf;

use clap::Parser;

/// Measures the engine against its baselines, and rewrites a folder of results
#[derive(Debug, Parser)]
struct Arguments {
    /// Where the results go. YARN's runs are read from peers.jsonl there, if it exists
    folder: PathBuf,

    /// The folder of the programs `allotter` and `floor`
    #[arg(long)]
    programs: PathBuf,

    /// How many times each side is run
    #[arg(long, default_value_t = 5, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,

    /// The machine, the compiler and the commit
    #[arg(long)]
    about: String,
}

fn main() -> anyhow::Result<()> {
    let Arguments { folder, programs, rounds, about } = Arguments::parse();
    // First, what can fail for another reason than the machine's.
    let peers = samples::read_peers(&folder.join("peers.jsonl"))?;
    let mut bench = rounds::Bench::new(programs, about.clone());
    bench.once()?;
    for round in 1..=rounds {
        eprintln!("round {round} of {rounds}");
        bench.round()?;
    }
    let summary = summary::write(&bench.samples, &peers, &format!("{about}; {rounds} rounds"));

    // All is made before anything is replaced.
    let mut files = charts::draw(&bench.samples, &peers)?;
    files.push(("runs.jsonl", bench.runs));
    files.push(("samples.json", bench.samples.to_json(&about)?));
    files.push(("summary.md", summary.clone()));
    files.into_iter().try_for_each(|(name, text)| std::fs::write(folder.join(name), text))?;
    print!("{summary}");
    Ok(())
}
