//! Running a model, and collecting the ways in which it can end.

use std::collections::BTreeSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use loom::sync::atomic::AtomicU64;
use loom::thread::{self, JoinHandle};

/// Loom's default is too small for a pass.
const STACK: usize = 1 << 16;

/// Runs `model` in every interleaving, and gives each distinct result once, in order.
///
/// A test that compares these with a list shows that nothing else can happen, and also that each
/// side of its race really wins.
pub fn outcomes<T: Ord + Send + 'static>(model: impl Fn() -> T + Send + Sync + 'static) -> Vec<T> {
    explore(None, model)
}

/// As [`outcomes`], for interleavings with at most `preemptions` forced switches of thread.
/// `LOOM_MAX_PREEMPTIONS` overrides the bound.
pub fn outcomes_within<T: Ord + Send + 'static>(
    preemptions: usize,
    model: impl Fn() -> T + Send + Sync + 'static,
) -> Vec<T> {
    explore(loom::model::Builder::new().preemption_bound.or(Some(preemptions)), model)
}

fn explore<T: Ord + Send + 'static>(
    preemptions: Option<usize>,
    model: impl Fn() -> T + Send + Sync + 'static,
) -> Vec<T> {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = preemptions;
    builder.max_branches = 50_000;
    let (model, seen) = (Arc::new(model), Arc::new(Mutex::new(BTreeSet::new())));
    let collected = seen.clone();
    builder.check(move || {
        // Only a spawned thread can be given a larger stack.
        let model = model.clone();
        let outcome = start_thread(move || model()).join().unwrap();
        collected.lock().unwrap().insert(outcome);
    });
    std::mem::take(&mut *seen.lock().unwrap()).into_iter().collect()
}

/// Starts a thread of the model.
///
/// Loom looks for a race only against an atomic's last access. If this thread reads one and the new
/// thread then reads and writes it, the second read hides the first, and loom never tries the
/// other order. So the two first race for a gate, which makes loom let each of them go first.
pub fn spawn<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> JoinHandle<R> {
    let gate = Arc::new(AtomicU64::new(0));
    let its_gate = gate.clone();
    let thread = start_thread(move || {
        its_gate.fetch_add(1, Relaxed);
        work()
    });
    gate.fetch_add(1, Relaxed);
    thread
}

fn start_thread<R: Send + 'static>(work: impl FnOnce() -> R + Send + 'static) -> JoinHandle<R> {
    thread::Builder::new().stack_size(STACK).spawn(work).unwrap()
}

/// Starts a thread of the model that shares `state`.
pub fn spawn_on<S: Send + Sync + 'static, R: Send + 'static>(
    state: &Arc<S>,
    work: impl FnOnce(&S) -> R + Send + 'static,
) -> JoinHandle<R> {
    let state = state.clone();
    spawn(move || work(&state))
}

/// A number with no ordering of its own: a reader is sure to see a write only if the protocol
/// under test orders the two.
#[derive(Default)]
pub struct Note(AtomicU64);

impl Note {
    /// Replaces the number.
    pub fn write(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    /// Any number that the memory model allows.
    pub fn read(&self) -> u64 {
        self.0.load(Relaxed)
    }
}
