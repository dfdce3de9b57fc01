//! The same comparisons with labels, and with GPUs on devices of two models.

use allotter_harness::reference::{Calculator, Family, LabelRules};

use crate::for_all;
use crate::generate::{Shape, capacity};
use crate::one_shard::compare;
use crate::pair::{Driver, Pair};
use crate::planted_faults::{assert_caught_in, in_each_queue};

fn labelled() -> Shape {
    let families =
        vec![Family::default(), capacity(Calculator::Memory), capacity(Calculator::Dominant)];
    Shape { families, labels: 2, queues: 1..=6, nodes: 3..=10, apps: 4..=14, ..Shape::default() }
}

fn with_gpus() -> Shape {
    let families = vec![Family::default(), capacity(Calculator::Dominant)];
    Shape { families, types: 3..=3, has_gpus: true, nodes: 2..=8, ..Shape::default() }
}

fn with_both() -> Shape {
    let families = vec![capacity(Calculator::Dominant)];
    Shape { families, types: 3..=3, has_gpus: true, ..labelled() }
}

#[test]
fn one_shard_is_exact_with_labels() {
    compare(300, &labelled());
}

#[test]
fn one_shard_is_exact_down_to_the_devices() {
    compare(300, &with_gpus());
    compare(150, &with_both());
}

#[test]
fn on_several_shards_nothing_that_fits_waits() {
    for shape in [labelled(), with_gpus(), with_both()] {
        for_all(120, (shape.histories(), 2..=4usize), |(history, shards)| {
            Pair::play(&history, shards, Driver::Woken).map(drop)
        });
    }
}

#[test]
fn an_engine_with_a_label_or_a_gpu_wrong_is_caught() {
    let faults: [fn(&mut LabelRules); 2] = [|it| it.weight = 1000, |it| it.max_percent = None];
    for fault in faults {
        let fault = in_each_queue(|rules| rules.labels.iter_mut().for_each(fault));
        assert_caught_in(&labelled(), 1, "grant", fault);
    }
    for models in [None, Some(["A10"; 2])] {
        assert_caught_in(&with_gpus(), 1, "grant", |layout| layout.gpu_models = models);
    }
}
