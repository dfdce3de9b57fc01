//! Right answers: waits, GPUs, the model of apps, who held the room, and the rows of jobs.

use std::fs;

use serde_json::Value;

use crate::apps::{app, reply};
use crate::scene::{allotter, assert_refused, file, json, read, text, warnings};

const GPU_NODE: &str = "--nodes 1 --node-size memory-mb=512GB,vcores=64";
const HOG: &str = "job,submit,queue,user,tasks,duration,memory_mb\nhog,0,adhoc,a,3,10h,4GB\n=load,1m,etl,b,1,60,4096\n";

fn queue<'a>(report: &'a Value, path: &str) -> &'a Value {
    report["queues"].as_array().unwrap().iter().find(|it| it["path"] == path).unwrap()
}

#[test]
fn a_wait_lasts_until_the_first_task_and_names_who_had_the_room() {
    let (trace, rows) = (file(HOG), file(""));
    let report =
        json(&allotter("replay {} --nodes 1 --json --jobs-out {}", &[trace.path(), rows.path()]));
    let etl = queue(&report, "root.etl");
    assert_eq!([&etl["wait_ms"]["p95"], &etl["task_wait_ms"]["p95"]], [0, 35_940_000]);
    let holders: Vec<_> =
        etl["held_by"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
    assert_eq!(holders, ["root.adhoc", "a"]);
    let rows = fs::read_to_string(&rows).unwrap();
    assert_eq!(
        rows.lines().nth(2),
        Some("1 node,'=load,root.etl,b,finished,,60000,0,35940000,36000000,,,0,1")
    );
}

#[test]
fn a_setting_that_held_jobs_is_named_with_its_line() {
    let trace = file("submit,duration,tasks,queue\n0,100,8,etl\n0,100,8,etl\n");
    let capacity = |more| {
        format!(
            "yarn.scheduler.capacity.root.queues=etl,b\nyarn.scheduler.capacity.root.etl.capacity=5\nyarn.scheduler.capacity.root.b.capacity=95\nyarn.scheduler.capacity.maximum-am-resource-percent=1\n{more}"
        )
    };
    for (config, setting, line) in [
        ("<allocations>\n<queue name='etl'>\n<maxResources>6144 mb, 99 vcores</maxResources><maxAMShare>-1</maxAMShare></queue></allocations>".into(), "root.etl.maxResources", Some(3)),
        ("<allocations><queue name='etl'/>\n<queueMaxAppsDefault>1</queueMaxAppsDefault></allocations>".into(), "queueMaxAppsDefault", Some(2)),
        ("version = 1\n[[queue]]\npath = 'etl'\nmax-running-apps = 1\n".into(), "root.etl.max-running-apps", Some(4)),
        (capacity(""), "root.etl.user-limit-factor", None),
        (capacity("yarn.scheduler.capacity.root.etl.user-limit-factor=1.5"), "root.etl.user-limit-factor", Some(5)),
    ] {
        let config = file(config as String);
        let report = json(&allotter("replay {} --nodes 8 --config {} --json", &[trace.path(), config.path()]));
        let held = &queue(&report, "root.etl")["held_by"][0];
        assert_eq!((held["setting"].as_str(), held["line"].as_u64()), (Some(setting), line), "{held}");
        assert_eq!(held["file"].as_str(), config.path().to_str());
    }
}

#[test]
fn a_gpu_is_one_thing_under_each_of_its_names() {
    let limit = |name, amount| {
        format!(
            "version = 1\npolicy = 'drf'\nresource-types = ['{name}']\n{}[[queue]]\npath = 'default'\nmax = {{ '{name}' = {amount} }}",
            if amount > 2 { "gpus = true\n" } else { "" }
        )
    };
    for config in [limit("yarn.io/gpu", 2), limit("gpu-milli", 2000)].map(file) {
        for node in ["gpus=8", "gpu-milli=8000", "yarn.io/gpu=8"] {
            for (column, amount) in [("gpus", 1), ("yarn.io/gpu", 1), ("gpu-milli", 1000)] {
                let trace = file(format!(
                    "submit,queue,tasks,duration,{column}\n0,default,8,600,{amount}\n"
                ));
                let output = allotter(
                    &format!("replay {{}} --config {{}} {GPU_NODE},{node} --json"),
                    &[trace.path(), config.path()],
                );
                assert_eq!(json(&output)["simulated_ms"], 2_400_000, "{node} {column}");
            }
        }
    }
}

#[test]
fn the_default_calculator_is_refused_for_jobs_with_gpus() {
    let config = file(
        "yarn.scheduler.capacity.root.queues=default\nyarn.scheduler.capacity.root.default.capacity=100",
    );
    let trace = file("submit,tasks,duration,yarn.io/gpu\n0,16,600,1\n");
    let output = allotter(
        &format!("replay {{}} --config {{}} {GPU_NODE},yarn.io/gpu=2"),
        &[trace.path(), config.path()],
    );
    assert!(
        !output.status.success() && text(&output.stderr).contains("DominantResourceCalculator")
    );
}

#[test]
fn an_app_keeps_its_size_and_not_what_was_preempted() {
    let size = |changes| read(app(changes)).unwrap().jobs[0].stages[0][0].size.clone();
    assert_eq!(size(r#", "memorySeconds": 98611200"#).memory_mb, 32_768);
    let lost = r#", "resourceSecondsMap": {"yarn.io/gpu": 900}, "preemptedResourceSecondsMap": {"yarn.io/gpu": 300}"#;
    assert_eq!(size(lost), size(r#", "resourceSecondsMap": {"yarn.io/gpu": 600}"#));
}

#[test]
fn an_apps_times_are_recovered_explained_or_refused() {
    assert_eq!(
        read(app(r#", "startedTime": 0, "elapsedTime": 360000"#)).unwrap().jobs,
        read(app("")).unwrap().jobs
    );
    let hidden = app(
        r#", "id": "b", "startedTime": 0, "launchTime": 0, "finishedTime": 0, "memorySeconds": 0"#,
    );
    assert!(warnings(&read(reply(&[app(""), hidden])).unwrap()).contains("may not view it"));
    assert_refused(
        app(r#", "elapsedTime": 25000"#),
        Some(4),
        "contradicts startedTime and finishedTime",
    );
    assert_refused(app(r#", "launchTime": 1600000000000"#), Some(4), "is not between");
}

#[test]
fn a_verdict_needs_both_shapes_or_the_real_one() {
    let apps = file(app(r#", "id": "application_17_0001""#));
    let compare = |more: &str, history: &str| {
        let result = json(&allotter(
            &format!("compare {{}} --nodes 2 --nodes 200 --json {more}"),
            &[apps.path(), file(history).path()],
        ));
        (
            result["comparisons"][0]["queues"][0]["verdict"].as_str().unwrap().to_owned(),
            result["runs"][1].clone(),
        )
    };
    let (verdict, run) = compare("", "");
    assert_eq!(
        (&*verdict, [&run["simulated_ms"], &run["widest"]["simulated_ms"]].map(Value::as_u64)),
        ("unclear", [Some(300_000), Some(60_000)])
    );

    let job = r#"{"job": {"id": "job_17_0001", "mapsTotal": 90, "reducesTotal": 2, "avgMapTime": 30000, "avgShuffleTime": 4000, "avgMergeTime": -3, "avgReduceTime": 6000}}"#;
    let (verdict, run) = compare("--history {}", job);
    assert_eq!(
        (&*verdict, &run["simulated_ms"], &run["containers"], run.get("widest")),
        ("gains", &40_000.into(), &93.into(), None)
    );

    let executor = |id| {
        format!(
            r#"{{"id": "{id}", "addTime": "2023-11-14T22:16:00.000GMT", "executorLogs": {{"stdout": "http://n/container_e03_17_0001_01_000002/ann"}}}}"#
        )
    };
    let (verdict, run) =
        compare("--history {}", &format!("[{}]", ["driver", "1", "2"].map(executor).join(",")));
    assert_eq!((&*verdict, &run["containers"]), ("same", &3.into()));
    let memory_seconds =
        run["utilization"]["memory-mb"].as_f64().unwrap() * 200.0 * 16_384.0 * 300.0;
    assert_eq!(memory_seconds.round(), 6_451_200.0);
}

#[test]
fn nothing_is_retyped_or_defaulted_in_silence() {
    let days = "duration\n45352.33333,60\n45352.83333,60\n";
    assert_refused(format!("submit,{days}"), Some(1), "ambiguous");
    assert_eq!(read(format!("submit_days,{days}")).unwrap().jobs[1].submit_ms, 12 * 3_600_000);
    assert_eq!(read(format!("submit_s,{days}")).unwrap().jobs[1].submit_ms, 45_352_833);
    assert_eq!(
        read(format!("# allotter-jobs 1\nsubmit,{days}")).unwrap().jobs[1].submit_ms,
        45_352_833
    );
    for (heading, meant) in [
        ("taks", "tasks"),
        ("NumTasks", "tasks"),
        ("task_count", "tasks"),
        ("gpu", "gpus"),
        ("num_gpus", "gpus"),
        ("cpu", "vcores"),
    ] {
        assert_refused(
            format!("submit,duration,{heading}\n0,1,2\n"),
            Some(1),
            &format!("looks like {meant}"),
        );
    }
    assert!(read("submit,duration,gpu_type,task_name\n0,1,a,b\n").is_ok());
    for foreign in [
        "id,start,cpus,mem,gpus,runtime\n1,5,2,3,4,5\n2,9,2,3,4,5\n",
        "Dear colleague,\nsee below\n",
        "a,b\n1,2\n",
    ] {
        assert_refused(foreign, None, "is in no format that Allotter reads");
    }
}

#[test]
fn any_export_is_read_through_its_headings_and_units() {
    let clean = file("submit,duration,tasks,memory_mb\n0,300,40,4096\n30,5400,20,1536\n");
    let export = file(
        "JobID;Queued;runtime_ms;tasks;Width;Mem\n7;0;300000;x;40;4GB\n8;30s;1h 30m;y;20;1.5 GiB\n",
    );
    let columns = "--column submit=queued --column duration=runtime_ms --column tasks=Width --column memory=Mem";
    let [clean, mapped] = [("", &clean), (columns, &export)].map(|(more, it)| {
        json(&allotter(&format!("replay {{}} --nodes 2 --json {more}"), &[it.path()]))
    });
    assert_eq!(
        [&clean["completion_ms"], &clean["utilization"]],
        [&mapped["completion_ms"], &mapped["utilization"]]
    );
    let output = allotter(&format!("replay {{}} {columns} --column gpus=Cards"), &[export.path()]);
    assert!(text(&output.stderr).contains("no table has the heading \"Cards\""));
    assert_refused("submit,duration,memory\n0,1,4\n", Some(2), "has no unit");
}

#[test]
fn nobody_gains_against_a_baseline_that_refuses_every_job() {
    let (trace, closed) =
        (file("submit,duration,queue\n0,1,etl\n"), file("version = 1\n[[queue]]\npath = 'other'"));
    let result = json(&allotter(
        "compare {} --config {} --config examples/fair-scheduler.xml --json",
        &[trace.path(), closed.path()],
    ));
    let comparison = &result["comparisons"][0];
    assert!(comparison["answer"].as_str().unwrap().contains("refuses every job"));
    assert_eq!([&comparison["queues"], &comparison["users"]], [&serde_json::json!([]); 2]);
}

#[test]
fn check_and_replay_agree_on_the_sites_nodes_and_on_preemption() {
    let property = |name, value| {
        format!(
            "<property><name>yarn.nodemanager.resource.{name}</name><value>{value}</value></property>"
        )
    };
    let site = file(format!(
        "<configuration>{}{}</configuration>",
        property("memory-mb", 4096),
        property("cpu-vcores", 4)
    ));
    let check = |more: &str| {
        json(&allotter(
            &format!("check examples/fair-scheduler-changed.xml --nodes 2 --json {more}"),
            &[site.path()],
        ))
    };
    assert_eq!([&check("")["preempts"], &check("--site {}")["preempts"]], [true, false]);
    assert_eq!(check("--site {}")["total"], serde_json::json!({"memory-mb": 8192, "vcores": 8}));
    let trace = file("submit,duration,tasks,master_memory_mb\n0,10,8,0\n");
    let report = json(&allotter(
        "replay {} --nodes 1 --config examples/fair-scheduler.xml --site {} --json",
        &[trace.path(), site.path()],
    ));
    assert_eq!(report["simulated_ms"], 20_000);
}
