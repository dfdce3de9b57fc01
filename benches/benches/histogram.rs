//! Recording a latency, and reading several threads' histograms as one.

use std::hint::black_box;

use allotter::{Latency, LatencyReader, LatencyRecorder};
use criterion::{BenchmarkId, Criterion, criterion_group, criterion_main};

/// Nanoseconds, scattered evenly over the powers of two from a microsecond to a second.
fn samples(seed: u64) -> impl Iterator<Item = u64> + Clone {
    (1..=4096).map(move |number: u64| {
        let scatter = (number + (seed << 12)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (1024 + (scatter >> 54)) << ((scatter >> 32) % 20)
    })
}

fn filled(seed: u64) -> LatencyReader {
    let mut recorder = LatencyRecorder::new();
    samples(seed).for_each(|nanos| recorder.record(nanos));
    recorder.reader()
}

fn histogram(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("histogram");
    group.bench_function("record", |bencher| {
        let (mut recorder, samples) = (LatencyRecorder::new(), Vec::from_iter(samples(0)));
        let mut endless = samples.iter().copied().cycle();
        bencher.iter(|| recorder.record(black_box(endless.next().unwrap())));
    });
    for threads in [1, 8, 64] {
        let readers: Vec<LatencyReader> = (0..threads).map(filled).collect();
        group.bench_function(BenchmarkId::new("read_and_merge", threads), |bencher| {
            bencher.iter(|| {
                let mut all = Latency::default();
                readers.iter().for_each(|reader| all.merge(&reader.read()));
                all
            });
        });
    }
    group.finish();
}

criterion_group!(benches, histogram);
criterion_main!(benches);
