//! Whole days of Facebook's clusters, Alibaba's GPU pods, batch logs, and the inputs of YARN's
//! simulator. They are not in the repository: docs/traces.md says where to get them.
//! Run with `cargo test --release --test shared_data -- --ignored`.

use std::path::{Path, PathBuf};

use allotter::{Backfill, Config, Placement, files};
use allotter_harness::cluster::Cluster;
use allotter_harness::input::{Size, Trace, read_gpu_nodes, read_nodes, read_pods, read_trace};
use allotter_harness::pack;
use allotter_harness::replay::{self, Report, Scenario, Spread, default_config};

const DAY_2010: &str = "FB-2010_samples_24_times_1hr_0.tsv";
const NODE: Size = Size::new(16_384, 16);

fn traces() -> PathBuf {
    let beside_the_repository =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/data/traces");
    std::env::var_os("ALLOTTER_TRACES").map_or(beside_the_repository, PathBuf::from)
}

fn read(trace: &str) -> Trace {
    read_trace(&traces().join(trace), &Default::default()).unwrap()
}

fn replay_under(config: Config, trace: &Trace, cluster: &Cluster) -> Report {
    let scenario = Scenario { name: String::new(), config, cluster };
    let report = replay::run(trace, &scenario, |_| ()).unwrap().report;
    assert_eq!(report.violations.examples(), []);
    Report { wall_ms: 0, ..report }
}

fn jobs_and_containers(trace: &str, nodes: usize) -> (u64, u64) {
    let report = replay_under(default_config(), &read(trace), &Cluster::uniform(nodes, &NODE));
    (report.figures.jobs_finished, report.figures.containers)
}

#[test]
#[ignore = "needs the SWIM traces"]
fn both_days_finish() {
    assert_eq!(jobs_and_containers("FB-2009_samples_24_times_1hr_0.tsv", 600), (5_894, 226_285));
    assert_eq!(jobs_and_containers(DAY_2010, 600), (24_442, 8_339_729));
}

#[test]
#[ignore = "needs the SWIM traces"]
fn the_limit_on_masters_lets_the_2010_day_finish_on_small_clusters() {
    let day = |nodes| jobs_and_containers(DAY_2010, nodes);
    assert_eq!(<[_; 2]>::from(rayon::join(|| day(50), || day(1))), [(24_442, 8_339_729); 2]);
}

#[test]
#[ignore = "needs the SWIM traces"]
fn the_2010_day_in_three_queues_preempts_the_same_way_twice() {
    let mut loaded =
        files::load(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/three-queues.xml")).unwrap();
    assert!(loaded.assume_preemption());
    let mut trace = read(DAY_2010);
    "a,b,c".parse::<Spread>().unwrap().apply(&mut trace.jobs, 0);
    let day = || replay_under(loaded.config().clone(), &trace, &Cluster::uniform(600, &NODE));
    let (first, second) = rayon::join(day, day);
    let figures = &first.figures;
    assert!(figures.jobs_finished == 24_442 && figures.preemptions > 0, "{figures:?}");
    assert!(figures.containers >= 8_339_729 + figures.preemptions);
    assert_eq!(first, second);
}

#[test]
#[ignore = "needs the openb lists"]
fn the_pod_lists_replay_on_their_own_nodes_and_contend_on_a_few() {
    let nodes = |list| {
        read_nodes(
            &traces().join(format!("openb_node_list_{list}_node.csv")),
            &NODE,
            &Default::default(),
        )
    };
    let (all, mut few) = (nodes("all").unwrap(), nodes("gpu").unwrap());
    for list in ["default", "gpuspec10", "multigpu20"] {
        let trace = read(&format!("openb_pod_list_{list}.csv"));
        let figures = replay_under(default_config(), &trace, &all).figures;
        // A few pods name a model whose nodes are all too small for them.
        assert!(figures.jobs_finished + 5 >= trace.jobs.len() as u64, "{list}: {figures:?}");
    }
    few.nodes
        .retain(|node| node.size.custom["gpu-milli"] == 8000 && node.size.milli_vcores >= 128_000);
    few.nodes.truncate(5);
    let figures = replay_under(default_config(), &read("openb_pod_list_default.csv"), &few).figures;
    assert!(figures.evictions > 0 && figures.wait_ms.unwrap().max > 0, "{figures:?}");
    assert_eq!(figures.jobs_finished, 8152);
}

#[test]
#[ignore = "needs the SLS samples"]
fn each_sls_trace_replays_on_each_nodes_file_under_both_sample_schedulers() {
    let folder = traces().join("../sls");
    let clusters = [
        ("nodes.json", 20),
        ("nodes-with-resources.json", 4),
        ("rumen2sls-nodes.json", 4),
        ("netsls-topology-80nodes.json", 80),
    ];
    let clusters = clusters.map(|(file, nodes)| {
        let cluster = read_nodes(&folder.join(file), &NODE, &Default::default()).unwrap();
        assert_eq!(cluster.nodes.len(), nodes, "{file}");
        cluster
    });
    let configs = ["sample-conf", "sample-conf/capacity-scheduler.xml"];
    let configs = configs.map(|file| files::load(folder.join(file)).unwrap().config().clone());
    for (file, jobs, tasks) in [
        ("inputsls.json", 2, 5),
        ("sls_dag.json", 2, 5),
        ("rumen2sls-jobs.json", 2, 192),
        ("netsls-jobs-80nodes.json", 10, 60),
    ] {
        let trace = read(&format!("../sls/{file}"));
        for (config, cluster) in
            configs.iter().flat_map(|it| clusters.iter().map(move |nodes| (it, nodes)))
        {
            let figures = replay_under(config.clone(), &trace, cluster).figures;
            assert_eq!((figures.jobs_finished, figures.containers), (jobs, jobs + tasks), "{file}");
        }
    }
    for (file, format) in [
        ("syn.json", "SYNTH"),
        ("syn_generic.json", "SYNTH"),
        ("syn_stream.json", "SYNTH"),
        ("rumen-2jobs2min.json", "Rumen"),
    ] {
        let problem = read_trace(&folder.join(file), &Default::default()).unwrap_err();
        assert!(problem.cause.contains(format), "{problem}");
    }
}

/// The mean of ten seeds at a load of 1.3, as in the paper.
fn packed(list: &str, placement: Placement) -> f64 {
    let pods = read_pods(&traces().join(format!("openb_pod_list_{list}.csv"))).unwrap();
    let nodes = read_gpu_nodes(&traces().join("openb_node_list_gpu_node.csv")).unwrap();
    let trials = (0..10).map(|seed| pack::run(&pods, &nodes, placement, 1.3, seed).unwrap());
    trials
        .inspect(|it| assert_eq!(it.violations, 0))
        .map(|it| it.gpu_allocated_percent / 10.0)
        .sum()
}

#[test]
#[ignore = "needs the openb lists"]
fn best_fit_agrees_with_the_paper() {
    let score = packed("default", Placement::BestFit);
    assert!((score - 93.08).abs() <= 0.5, "{score}");
}

#[test]
#[ignore = "needs the openb lists"]
fn least_fragmentation_beats_the_papers_policy_on_each_list() {
    for (list, published) in [("default", 95.39), ("multigpu20", 95.65), ("gpuspec10", 94.95)] {
        let score = packed(list, Placement::LeastFragmentation);
        assert!(score > published, "{list}: {score}");
    }
}

/// Gives the jobs that finished, their mean bounded slowdown, and their mean and longest waits in seconds.
fn batch_figures(log: &str, backfill: Backfill) -> (u64, f64, u64, u64) {
    let trace = read(&format!("../batch/{log}"));
    let cluster = Cluster::uniform(trace.processors.unwrap(), &Size::SLOT);
    let figures = replay_under(default_config().backfill(backfill), &trace, &cluster).figures;
    let (slowdown, wait) = (figures.bounded_slowdown.unwrap(), figures.wait_ms.unwrap());
    (figures.jobs_finished, slowdown.mean, wait.mean / 1000, wait.max / 1000)
}

#[test]
#[ignore = "needs the SWF logs"]
fn easy_gives_the_known_figures_and_the_default_halves_its_slowdown() {
    for (log, jobs, slowdown, mean_wait) in [
        ("KTH-SP2-1996-2.1-cln.swf.gz", 28_467, 92.73, 6837),
        ("CTC-SP2-1996-3.1-cln.swf.gz", 77_199, 48.84, 13_943),
    ] {
        let (easy, own) = rayon::join(
            || batch_figures(log, Backfill::Easy),
            || batch_figures(log, Backfill::default()),
        );
        assert_eq!((easy.0, own.0, easy.2), (jobs, jobs, mean_wait));
        assert!((easy.1 - slowdown).abs() < 0.01, "{easy:?}");
        assert!(own.1 <= 0.5 * easy.1 && 2 * own.3 <= 3 * easy.3, "{own:?} against {easy:?}");
    }
}

#[test]
#[ignore = "needs the Helios trace"]
fn the_helios_trace_runs_to_its_end() {
    let packed = std::fs::File::open(traces().join("../batch/helios-venus.csv.gz")).unwrap();
    let text = std::io::read_to_string(flate2::read::GzDecoder::new(packed)).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        text.replace("arrival_s,service_sec,gpu_count", "submit,duration,total_gpus"),
    )
    .unwrap();
    let cluster = Cluster::uniform(80, &Size::new(524_288, 64).with("gpu-milli", 8000));
    let trace = read_trace(
        file.path(),
        &allotter_harness::input::Context {
            types: ["gpu-milli".into()].into(),
            ..Default::default()
        },
    )
    .unwrap();
    assert_eq!(replay_under(default_config(), &trace, &cluster).figures.jobs_finished, 125_303);
}

#[test]
#[ignore = "needs the sacct files"]
fn real_sacct_output_is_read() {
    let jobs = ["xdmod-phillips", "slurm2sql-steps"]
        .map(|it| read(&format!("../batch/sacct-{it}.txt.gz")).jobs.len());
    assert_eq!(jobs, [4046, 2]);
}
