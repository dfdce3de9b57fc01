//! Alibaba's pod lists, on GPU nodes.

use allotter_harness::input::{Size, read_nodes};
use allotter_harness::replay::{Cause, Replay};

use crate::scene::{assert_refused, file, read, replay, warnings};

pub const NODES: &str =
    "sn,cpu_milli,memory_mib,gpu,model\nn0,8000,8192,1,T4\nn1,8000,8192,1,V100\n";
pub const PODS: &str = "\
name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,creation_time,deletion_time,scheduled_time
spare,1000,1024,1,1000,T4,BE,0,100,0
half,1000,1024,1,500,t4,LS,10,50,30
other half,1000,1024,1,500,T4|A10,LS,10,30,
third,1000,1024,1,500,T4,LS,10,15,10
rare,1000,1024,1,500,A10,LS,10,20,10
wide,1000,1024,2,1000,,BE,10,20,10
";

fn on_two_nodes(pods: &str) -> Replay {
    replay(
        &read(pods).unwrap(),
        &read_nodes(file(NODES).path(), &Size::SLOT, &Default::default()).unwrap(),
    )
}

#[test]
fn pods_share_a_device_of_their_model_and_evict_the_best_effort_one() {
    let Replay { report, outcomes, timeline, .. } = on_two_nodes(PODS);
    let ends: Vec<_> = outcomes.iter().map(|it| it.completion_ms.map(|ms| ms / 1000)).collect();
    assert_eq!(ends, [Some(135), Some(20), Some(20), Some(25), None, None]);
    let best_effort = &report.users[0].figures;
    assert_eq!(
        (best_effort.evictions, best_effort.lost_container_ms, best_effort.preemptions),
        (1, 10_000, 0)
    );
    let reasons: Vec<_> = report.stuck.iter().map(|it| (it.reason, &*it.names[0])).collect();
    assert_eq!(reasons, [(Cause::NoNodeAllowed, "rare"), (Cause::LargerThanANode, "wide")]);
    assert_eq!(report.stuck[0].explanation, "no node has the GPU model A10");
    assert!((timeline.queues["root"][2][0].used - 0.5).abs() < 1e-3);
}

#[test]
fn a_list_with_no_times_says_what_is_assumed() {
    let pods = "name,cpu_milli,memory_mib,num_gpu,gpu_milli\np,1000,1024,1,1000\n";
    assert!(warnings(&read(pods).unwrap()).contains("runs for an hour"));
    assert_eq!(on_two_nodes(pods).report.simulated_ms, 3_600_000);
}

#[test]
fn a_pod_that_ends_before_it_starts_is_refused() {
    assert_refused(PODS.replace("10,50,30", "10,20,30"), Some(3), "before scheduled_time");
}
