//! Which pods a trial offers, and in what order.

use anyhow::ensure;
use rand::SeedableRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;

use super::Pod;

const MAX_PODS: usize = 10_000_000;

/// Shuffles the list, and adds or drops pods at random until they ask for `target` of GPU.
pub(super) fn pods(list: &[Pod], target: u64, seed: u64) -> anyhow::Result<Vec<&Pod>> {
    ensure!(list.iter().any(|pod| pod.milli_gpu > 0), "no pod asks for a GPU");
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut pods: Vec<&Pod> = list.iter().collect();
    pods.shuffle(&mut random);

    let mut asked: u64 = pods.iter().map(|pod| pod.milli_gpu).sum();
    while asked < target {
        ensure!(pods.len() < MAX_PODS, "it takes more than {MAX_PODS} pods to reach the load");
        let pod = list.choose(&mut random).expect("the list is not empty");
        asked += pod.milli_gpu;
        pods.push(pod);
    }
    // The order is random, so dropping from the end is dropping at random.
    while let Some(last) = pods.last().filter(|last| asked - last.milli_gpu >= target) {
        asked -= last.milli_gpu;
        pods.pop();
    }
    Ok(pods)
}
