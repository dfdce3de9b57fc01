//! What-if on files that are not in the repository, with real YARN and with a real browser.
//! `ALLOTTER_CONFIGS` is as for `shared_configs`, and `cases/what-if` is beside its folder.
//! Run with `cargo test --test shared_what_if -- --ignored --skip fs2cs`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

const CLUSTER: &str = "--nodes 100 --node-size memory-mb=65536,vcores=32";
const GPUS: &str = "--node-size memory-mb=524288,vcores=64,gpu-milli=8000";
const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn data() -> PathBuf {
    std::env::var_os("ALLOTTER_CONFIGS")
        .map_or(Path::new(ROOT).join("../shared/data"), PathBuf::from)
}

/// Runs in the folder of the cases. Each `{}` stands for the next of `paths`.
fn allotter(arguments: &str, paths: &[&Path]) -> Output {
    let mut paths = paths.iter();
    let words = arguments
        .split_whitespace()
        .map(|it| if it == "{}" { paths.next().unwrap().as_os_str() } else { it.as_ref() });
    Command::new(env!("CARGO_BIN_EXE_allotter"))
        .args(words)
        .current_dir(data().join("../cases/what-if"))
        .output()
        .unwrap()
}

fn errors(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into()
}

#[track_caller]
fn json(arguments: &str, paths: &[&Path]) -> Value {
    let output = allotter(&format!("{arguments} --json"), paths);
    assert!(output.status.success(), "{arguments}: {}", errors(&output));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn files_in(kind: &str) -> Vec<PathBuf> {
    let mut files: Vec<_> =
        fs::read_dir(data().join(kind)).unwrap().map(|it| it.unwrap().path()).collect();
    files.sort();
    files
}

/// Those that YARN loads.
fn queue_files(kind: &str) -> Vec<PathBuf> {
    files_in(kind)
        .into_iter()
        .filter(|it| allotter("check {} --strict", &[it]).status.success())
        .collect()
}

#[test]
#[ignore = "needs the cases"]
fn each_case_gives_its_right_result() {
    let replay = |arguments: &str| json(&format!("replay {arguments}"), &[]);
    let gang = replay(&format!("gang.csv --nodes 2 {GPUS}"));
    assert_eq!([&gang["task_wait_ms"]["max"], &gang["simulated_ms"]], [3_590_000, 4_200_000]);
    assert_eq!(
        replay(&format!("gang-wider-than-cluster.csv --nodes 1 {GPUS}"))["stuck"][0]["reason"],
        "gang-too-large"
    );
    assert_eq!(replay("wait-is-zero.csv --nodes 1")["task_wait_ms"]["max"], 35_940_000);
    let limited = replay(&format!(
        "gpu-limit.csv --nodes 1 {GPUS} --config gpu-limit.xml --site ../../data/site/resource-types-gpu.xml --keep-queues"
    ));
    assert_eq!(limited["simulated_ms"], 2_400_000);
    for form in ["json", "csv"] {
        let report = replay(&format!(
            "big-executors.{form} --nodes 70 --node-size memory-mb=49152,vcores=16"
        ));
        assert_eq!([&report["containers"], &report["simulated_ms"]], [101, 7_200_000]);
    }
    for (form, verdict) in [("json", "unclear"), ("csv", "gains")] {
        assert_eq!(
            json(&format!("compare throttled-app.{form} --nodes 2 --nodes 200"), &[])["comparisons"]
                [0]["queues"][0]["verdict"],
            verdict
        );
    }
    for (arguments, cause) in [
        (
            "gpu-overcommit.csv --nodes 1 --node-size memory-mb=65536,vcores=32,yarn.io/gpu=2 --config ../../data/capacity/hadoop-default.xml",
            "calculator",
        ),
        ("excel-dates.csv", "ambiguous"),
        ("../../data/replies/eagle-mrcompleteapp.json", "contradicts"),
        ("../../data/replies/eagle-sparkcompleteapp.json", "contradicts"),
    ] {
        assert!(
            errors(&allotter(&format!("replay {arguments}"), &[])).contains(cause),
            "{arguments}"
        );
    }
    let config = Path::new(ROOT).join("examples/fair-scheduler.xml");
    for (file, nodes) in
        [("nodes.csv", 3), ("rm-nodes.json", 1), ("nodes-openb.csv", 22), ("nodes-fail.json", 11)]
    {
        let report = json(&format!("check {{}} --nodes {file}"), &[&config]);
        assert_eq!(
            (&report["nodes"], report["total"].as_object().unwrap().len()),
            (&nodes.into(), 2),
            "{file}"
        );
    }
}

/// By queue, its guarantee and its maximum in MB.
type Amounts = BTreeMap<String, [f64; 2]>;

/// A queue's maximum becomes the least of its own, its ancestors' and the cluster's.
fn effective(all: Amounts) -> Amounts {
    let most = |path: &str| {
        all.iter()
            .filter(|it| format!("{path}.").starts_with(&format!("{}.", it.0)))
            .fold(6_553_600.0, |most, it| it.1[1].min(most))
    };
    all.iter().map(|(path, it)| (path.clone(), [it[0], most(path)])).collect()
}

fn amounts(file: &Path) -> Amounts {
    let report = json(&format!("check {{}} --strict {CLUSTER}"), &[file]);
    let of = |it: &Value| {
        (
            it["path"].as_str().unwrap().into(),
            ["guarantee", "max"].map(|key| it[key]["memory-mb"].as_f64().unwrap_or(f64::MAX)),
        )
    };
    effective(report["queues"].as_array().unwrap().iter().map(of).collect())
}

/// The queues of which an amount is off by over 1% and over a smallest container.
fn moved<'a>(before: &'a Amounts, after: &Amounts) -> Vec<&'a str> {
    let is_near = |a: &[f64; 2], b: &[f64; 2]| {
        a.iter().zip(b).all(|(a, b)| (a - b).abs() <= (a * 0.01).max(1024.0))
    };
    before
        .iter()
        .filter(|(path, it)| !after.get(*path).is_some_and(|other| is_near(it, other)))
        .map(|it| &**it.0)
        .collect()
}

fn yarn(class: &str) -> Command {
    let mut command = Command::new(Path::new(ROOT).join("yarn/run"));
    command.arg(class);
    command
}

#[test]
#[ignore = "needs the operators' files, Java and Maven"]
fn yarn_loads_each_converted_file_and_gives_the_queues_what_they_had() {
    let (folder, mut written) = (tempfile::tempdir().unwrap(), Vec::new());
    for (kind, file) in ["fair", "capacity"]
        .into_iter()
        .flat_map(|kind| queue_files(kind).into_iter().map(move |it| (kind, it)))
    {
        let before = amounts(&file);
        for to in ["capacity", "fair", "toml"] {
            let output = allotter(&format!("convert {{}} --to {to} {CLUSTER}"), &[&file]);
            assert!(output.status.success(), "{file:?} to {to}: {}", errors(&output));
            let converted = folder
                .path()
                .join(format!("{kind}-{}-to-{to}", file.file_stem().unwrap().display()));
            fs::write(&converted, &output.stdout).unwrap();
            let after = amounts(&converted);
            for queue in moved(&before, &after) {
                // Capacity queues have no maximum on the root, and fair ones leave no part of a parent unshared.
                let is_exception =
                    (queue, to) == ("root", "capacity") || (kind, to) == ("capacity", "fair");
                assert!(
                    is_exception && errors(&output).contains(queue),
                    "{converted:?}: {queue} moves from {:?} to {:?}",
                    before[queue],
                    after.get(queue)
                );
            }
            written.extend((to != "toml").then_some((converted, after)));
        }
    }
    let planted = folder.path().join("planted");
    fs::write(&planted, "<allocations><queue name='a.b'/></allocations>").unwrap();
    let output =
        yarn("convert.Load").args(written.iter().map(|it| &it.0)).arg(&planted).output().unwrap();
    assert!(output.status.success() && written.len() > 30, "{}", errors(&output));
    let printed = String::from_utf8(output.stdout).unwrap();
    let rows = |file: &Path| {
        printed
            .lines()
            .map(|it| it.split('\t').collect::<Vec<_>>())
            .filter(|it| Path::new(it[0]) == file)
            .collect::<Vec<_>>()
    };
    assert_eq!(rows(&planted)[0][1], "refused");
    let faults = written.iter().filter_map(|(file, ours)| {
        let rows = rows(file);
        if let Some(refusal) = rows.iter().find(|it| it[1] == "refused") {
            return Some(refusal.join(" "));
        }
        let yarns = effective(
            rows.iter()
                .map(|it| (it[1].into(), [2, 3].map(|at| it[at].parse().unwrap())))
                .collect(),
        );
        moved(ours, &yarns).first().map(|&it| {
            format!("{file:?}: {it} has {:?}, and in YARN {:?}", ours[it], yarns.get(it))
        })
    });
    assert_eq!(faults.collect::<Vec<_>>(), [""; 0]);
}

/// Each job's time to completion, with the jobs spread evenly over `queues`. `None` if the files are refused.
fn completions(config: &Path, site: &Path, queues: &str) -> Option<Vec<Option<f64>>> {
    let (rows, trace) = (
        tempfile::NamedTempFile::new().unwrap(),
        data().join("traces/FB-2009_samples_24_times_1hr_0.tsv"),
    );
    let command = format!(
        "replay {{}} --config {{}} --site {{}} --jobs-out {{}} --keep-queues --queues {queues} {PEER_CLUSTER}"
    );
    allotter(&command, &[&trace, config, site, rows.path()]).status.success().then_some(())?;
    Some(
        csv::Reader::from_path(&rows)
            .unwrap()
            .records()
            .map(|it| it.unwrap()[9].parse().ok())
            .collect(),
    )
}

const PEER_CLUSTER: &str = "--nodes 20 --node-size memory-mb=65536,vcores=32";

/// Prints the table of `docs/what-if.md`.
#[test]
#[ignore = "needs the operators' files, the traces, Java and Maven, and takes minutes"]
fn our_conversions_move_a_replay_less_than_those_of_fs2cs() {
    let (mut ours_less, mut theirs_less) = (0, 0);
    // That one runs two tasks at a time.
    for file in queue_files("fair").into_iter().filter(|it| !it.ends_with("misplaced-elements.xml"))
    {
        let folder = tempfile::tempdir().unwrap();
        let [site, none, ours] =
            ["site.xml", "none.xml", "ours.xml"].map(|it| folder.path().join(it));
        let report = json(&format!("check {{}} {PEER_CLUSTER}"), &[&file]);
        let preemption = format!(
            "<property><name>yarn.scheduler.fair.preemption</name><value>{}</value></property>",
            report["preempts"]
        );
        fs::write(&site, format!("<configuration>{preemption}</configuration>")).unwrap();
        fs::write(&none, "<configuration/>").unwrap();
        let paths: Vec<_> = report["queues"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["path"].as_str().unwrap())
            .collect();
        let leaves = paths
            .iter()
            .copied()
            .filter(|path| !paths.iter().any(|it| it.starts_with(&format!("{path}."))));
        let queues = leaves.collect::<Vec<_>>().join(",");
        let before = completions(&file, &site, &queues).unwrap();
        // The jobs that finish in one run only, and how far the others move in all, as a part of their time.
        let distance = |after: Vec<Option<f64>>| {
            let both = before.iter().zip(&after).filter_map(|(a, b)| a.zip(*b));
            let (moved, all) =
                both.fold((0.0, 1.0), |sum, (a, b)| (sum.0 + (a - b).abs(), sum.1 + a));
            (
                before.iter().zip(&after).filter(|(a, b)| a.is_some() != b.is_some()).count(),
                (moved / all * 1e3).round() as u64,
            )
        };
        fs::write(
            &ours,
            allotter(
                &format!("convert {{}} --site {{}} --to capacity {PEER_CLUSTER}"),
                &[&file, &site],
            )
            .stdout,
        )
        .unwrap();
        let ours = completions(&ours, &none, &queues).map(distance).unwrap();
        let of_mode = |mode: &[&str]| {
            let out = tempfile::tempdir().unwrap();
            let mut fs2cs = yarn("convert.Fs2cs");
            fs2cs
                .args([
                    "--no-terminal-rule-check",
                    "--skip-verification",
                    "--cluster-resource",
                    "memory-mb=1310720, vcores=640",
                ])
                .args(mode);
            fs2cs
                .arg("-f")
                .arg(&file)
                .arg("-y")
                .arg(&site)
                .arg("-o")
                .arg(out.path())
                .output()
                .unwrap();
            completions(
                &out.path().join("capacity-scheduler.xml"),
                &out.path().join("yarn-site.xml"),
                &queues,
            )
            .map(distance)
        };
        let theirs = [&[][..], &["--percentage"]].into_iter().filter_map(of_mode).min();
        let show = |(lost, moved): (usize, u64)| {
            format!(
                "{:.1}%{}",
                moved as f64 / 10.0,
                if lost > 0 { format!(", and {lost} jobs") } else { String::new() }
            )
        };
        println!(
            "| `{}` | {} | {} |",
            file.file_stem().unwrap().display(),
            show(ours),
            theirs.map_or("no file".into(), show)
        );
        ours_less += u32::from(theirs.is_none_or(|it| ours < it));
        theirs_less += u32::from(theirs.is_some_and(|it| it < ours));
    }
    assert!(ours_less > theirs_less, "{ours_less} against {theirs_less}");
}

/// The page as Chromium has drawn it, with what a probe found: script errors, overflow, and blank charts.
fn drawn(page: &Path, width: u32, planted: &str) -> String {
    let probe = "<script>addEventListener('load', () => setTimeout(() => { \
        const isBlank = (it) => !it.getContext('2d').getImageData(0, 0, it.width, it.height).data.some(Boolean); \
        const all = [...document.querySelectorAll('canvas')], root = document.documentElement; \
        document.body.append(['probe', window.faults.length, root.scrollWidth > root.clientWidth, all.length > 0, all.some(isBlank), document.images.length].join(' ')); }, 100))</script>";
    let catch = format!(
        "<script>window.faults = []; addEventListener('error', (it) => faults.push(it))</script>{planted}<main>"
    );
    let (probed, profile) = (page.with_extension("probed.html"), tempfile::tempdir().unwrap());
    fs::write(
        &probed,
        fs::read_to_string(page)
            .unwrap()
            .replacen("<main>", &catch, 1)
            .replace("</body>", &format!("{probe}</body>")),
    )
    .unwrap();
    let mut chromium = Command::new("chromium");
    chromium.args([
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--virtual-time-budget=3000",
        "--dump-dom",
    ]);
    let output = chromium
        .arg(format!("--window-size={width},900"))
        .arg(format!("--user-data-dir={}", profile.path().display()))
        .arg(&probed)
        .output()
        .unwrap();
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs chromium"]
fn a_browser_draws_each_page_wide_and_narrow() {
    let folder = tempfile::tempdir().unwrap();
    let [trace, page] = ["jobs.csv", "page.html"].map(|it| folder.path().join(it));
    let [jobs, first, second] = ["jobs.csv", "fair-scheduler.xml", "fair-scheduler-changed.xml"]
        .map(|it| Path::new(ROOT).join("examples").join(it));
    fs::write(&trace, "job,submit,duration,tasks,user\n<img src=x>,0,60,90,</script><img src=x>\n")
        .unwrap();
    for (command, paths, words) in [
        (
            "compare {} --nodes 20 --config {} --config {}",
            &[&*jobs, &first, &second][..],
            "<h2>What differs</h2>",
        ),
        (
            "search {} --config {} --vary nodes=18..24 --target etl:wait-p95<=1m",
            &[&jobs, &first],
            "<h2>The trade-off</h2>",
        ),
        ("replay {} --nodes nodes.csv", &[&trace], "<h2>Jobs on nodes</h2>"),
    ] {
        json(&format!("{command} --report {{}}"), &[paths, &[&page]].concat());
        for width in [1400, 500] {
            let drawn = drawn(&page, width, "");
            assert!(
                drawn.contains("probe 0 false true false 0"),
                "{command} at {width}: {:?}",
                drawn.rsplit("probe").next()
            );
            assert!(drawn.contains(words) && drawn.contains("<p class=\"answer\">"), "{command}");
        }
    }
    assert!(
        drawn(&page, 500, "<script>missing()</script><div style='width: 900px'>wide</div>")
            .contains("probe 1 true")
    );
}
