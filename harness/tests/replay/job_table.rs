//! Our own table of jobs.

use allotter_harness::input::Size;
use allotter_harness::replay::{Job, Tasks};

use crate::scene::{assert_refused, read, warnings};

pub const CLEAN: &str = "job,submit,queue,user,tasks,duration,memory_mb,vcores
load,0,etl,ann,1200,90.5,2048,1
query,5400,adhoc,bob,8,20,1024,0.5
";

#[test]
fn a_row_is_a_job() {
    let tasks = Tasks::new(1200, Size::new(2048, 1), 90_500);
    let load = Job::new("load".into(), 0, vec![vec![tasks]]);
    let jobs = read(CLEAN).unwrap().jobs;
    assert_eq!(jobs[0], Job { queue: Some("etl".into()), user: "ann".into(), ..load });
    assert_eq!((jobs[1].submit_ms, jobs[1].stages[0][0].size.milli_vcores), (5_400_000, 500));
}

#[test]
fn the_way_it_was_saved_makes_no_difference() {
    let (header, rows) = CLEAN.split_once('\n').unwrap();
    for text in [
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', "\t"),
        CLEAN.replace(',', " , ").replace("etl", "\"etl\""),
        format!("# allotter-jobs 1,,,\nJobs of 1 March, by submit time\n\n{CLEAN},,,\n"),
        format!("{header}\n{CLEAN}"),
        format!("Name,Submit Time,QUEUE,User,Containers,Duration (s),Memory (MB),vCores\n{rows}"),
        CLEAN.replace("1200", "\"1,200\"").replace("90.5", "9.05E+01").replace("5400", "1:30:00"),
        CLEAN.replace(",0,", ",2024-03-01 23:00,").replace("5400", "2024-03-02T01:30:00+01:00"),
        CLEAN.replace(",0,", ",1700000000,").replace("5400", "1700005400"),
        "vcores,memory_mb,duration_ms,tasks,user,queue,submit_ms,job\n\
        1,2048,90500,1200,ann,etl,0,load\n.5,1024,20000,8,bob,adhoc,5400000,query"
            .into(),
    ] {
        assert_eq!(read(&text).map(|it| it.jobs), Ok(read(CLEAN).unwrap().jobs), "{text}");
    }
}

#[test]
fn rows_of_one_name_are_its_stages_and_every_column_counts() {
    let text = "job,submit,stage,duration,gpus,yarn.io/gpu,at_once,opportunistic,groups,priority,label,master_memory_mb
a,0,2,30,0.5,,4,yes,x|y,-1,ssd,0
b,0,1,10,,,,,,,,4096
a,0,1,20,,2,,no,x|y,-1,ssd,0";
    let [a, b] = &read(text).unwrap().jobs[..] else { panic!() };
    let second = Tasks::new(1, Size::SLOT.with("gpu-milli", 500), 30_000);
    let first = Tasks::new(1, Size::SLOT.with("yarn.io/gpu", 2), 20_000);
    assert_eq!(
        *a.stages,
        [[first], [Tasks { at_once: Some(4), is_opportunistic: true, ..second }]]
    );
    assert_eq!(
        (a.groups.join(" "), a.priority, a.label.as_deref()),
        ("x y".into(), Some(-1), Some("ssd"))
    );
    assert_eq!((&a.master, &b.master), (&None, &Some(Size::new(4096, 1))));
}

#[test]
fn what_may_be_a_mistake_draws_a_warning() {
    for (text, warning) in [
        ("submit,duration,notes\n0,1,5", "Some(1) the column \"notes\" is ignored"),
        (
            "submit,duration,tasks\n0,1,\n0,1,",
            "Some(2) tasks is empty, so its default applies (2 times)",
        ),
        ("job,submit,duration\n#1,0,1\n2,0,1", "Some(2) a row that starts with # is skipped"),
        (
            "# allotter-jobs 1\nsubmit,duration\n45352.3333,1\n45353.4271,1",
            "a spreadsheet's count of days",
        ),
    ] {
        assert!(warnings(&read(text).unwrap()).contains(warning), "{text}");
    }
}

#[test]
fn what_is_wrong_or_ambiguous_is_refused_with_its_line() {
    for (text, line, cause) in [
        ("submit;duration\n0;1.500", 2, "duration \"1.500\" is ambiguous"),
        ("submit,duration\n01/03/2024 08:00,1", 2, "is not a date with the year first"),
        ("submit,duration\n2024-03-01,1\n5,1", 3, "all dates or all numbers"),
        ("submit,duration\n0,-1", 2, "duration \"-1\" is negative"),
        ("submit,duration,tasks\n0,1,0", 2, "tasks must be 1 or more"),
        ("submit,duration,gpus\n0,1,1.5", 2, "a share of one GPU, or whole ones"),
        ("submit,duration,mem_kb\n0,1,4", 1, "\"mem_kb\" looks like memory_mb"),
        ("submit,duration,duration_ms\n0,1,4", 1, "has \"duration\" twice"),
        ("submit,queue,tasks\n0,a,4", 1, "no column duration"),
        ("submit,duration,job\n0,1,\"a\n0,1,b\n", 2, "a quote is not closed"),
        ("job,submit,duration,stage\na,0,1,1\na,5,1,2", 3, "has another submit"),
    ] {
        assert_refused(text, Some(line), cause);
    }
    assert_refused(format!("# allotter-jobs 2\n{CLEAN}"), None, "reads version 1");
}
