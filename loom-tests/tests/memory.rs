//! Every `unsafe` block of the engine, on real threads, for AddressSanitizer and Miri to watch.

#![cfg(all(allotter_hooks, not(loom)))]

use std::sync::Barrier;
use std::thread;

use allotter::internals::{Demand, Growing, Mailbox, OnceBox, Segmented, Spares, Undelivered};
use allotter::{Config, Event, NodeSpec, Policy, Runtime, Time};
use allotter_loom_tests::host::{settle, slots, start, submit};

/// Miri is thousands of times slower.
const ROUNDS: u32 = if cfg!(miri) { 24 } else { 3000 };

fn on_two_threads<R: Send>(work: impl Fn(u32) -> R + Sync) -> [R; 2] {
    let work = &work;
    thread::scope(|scope| {
        [0, 1].map(|it| scope.spawn(move || work(it))).map(|it| it.join().unwrap())
    })
}

#[test]
fn letters_arrive_or_come_back_once_while_the_mailbox_fills_and_closes() {
    let (mailbox, mut letters) = (Mailbox::new(4), Vec::new());
    let send_until_closed = |sender| {
        let mut sent = 0;
        loop {
            match mailbox.send(Box::new((sender, sent))) {
                Ok(()) => sent += 1,
                Err(Undelivered::Full(_)) => thread::yield_now(),
                Err(Undelivered::Closed(_)) => return sent,
            }
        }
    };
    let sent = thread::scope(|scope| {
        scope.spawn(|| {
            while letters.len() < ROUNDS as usize / 4 {
                mailbox.receive(&mut letters);
                thread::yield_now();
            }
            mailbox.close(&mut letters);
        });
        on_two_threads(send_until_closed)
    });
    for (sender, count) in (0..).zip(sent) {
        assert!(letters.iter().filter(|it| it.0 == sender).map(|it| it.1).eq(0..count));
    }
    // The drop must free a letter that nobody read.
    assert!(Mailbox::new(1).send(Box::new(0)).is_ok());
}

#[test]
fn threads_that_fill_one_box_or_one_segment_share_one_value() {
    let (cell, both_are_making) = (OnceBox::default(), Barrier::new(2));
    let array = Segmented::<OnceBox<String>>::default();
    let growing = Growing::new(1, OnceBox::default);
    let seen = on_two_threads(|filler| {
        let first = cell.get_or_init(|| {
            both_are_making.wait();
            filler.to_string()
        });
        let fill = |at| array.at(8 * at as usize).get_or_init(|| filler.to_string());
        let grow = |at| growing.at(at, OnceBox::default).get_or_init(|| filler.to_string());
        (first, (0..ROUNDS).map(fill).chain((0..64).map(grow)).collect::<Vec<_>>())
    });
    assert_eq!(seen[0], seen[1]);
}

#[test]
fn stamps_are_read_while_their_ring_grows() {
    let demand = Demand::new(0, Time::ZERO, 0).unwrap();
    let add = |at: u32| demand.change(Time::from_nanos(at.into()), |count| count + 1).unwrap();
    // The ring is outgrown with no claim, and then again while two threads claim.
    (0..8).for_each(|at| _ = add(at));
    let claim_half = |_| {
        let mut cursor = 0;
        let claims = std::iter::repeat_with(|| {
            thread::yield_now();
            demand.claim(&mut cursor)
        });
        let times = claims.flatten().map(|claim| claim.asked_at.as_nanos());
        times.take(ROUNDS as usize).collect::<Vec<_>>()
    };
    let mut times = thread::scope(|scope| {
        scope.spawn(|| (8..2 * ROUNDS).for_each(|at| _ = add(at)));
        on_two_threads(claim_half).concat()
    });
    times.sort_unstable();
    assert!(times.into_iter().eq(0..u64::from(2 * ROUNDS)));
}

/// Up to 16 siblings are compared with vector instructions, and more in a tournament. Batches of
/// grants and releases prefetch past the ends of their tables.
#[test]
fn each_number_of_siblings_is_ordered_granted_and_released() {
    for apps in (1..=20).step_by(if cfg!(miri) { 20 } else { 1 }).map(|it| 2 + it) {
        let (handle, mut hosts) = start(Config::new().default_policy(Policy::Drf), [2 * apps]);
        let ids: Vec<_> = (0..apps).map(|_| submit(&handle, "default", 99).0).collect();
        settle(&mut hosts);
        let [mut host] = hosts;
        host.running().iter().for_each(|it| host.shard.release(it.id()).unwrap());
        host.run();
        let held = |app| host.running().iter().filter(|it| it.app() == app).count();
        assert!(ids.into_iter().all(|app| held(app) == 2));
    }
}

#[test]
fn the_runtime_grants_to_two_callers_and_shuts_down() {
    let (runtime, mut events) = Runtime::start(Config::new().shards(2)).unwrap();
    let (handle, each) = (runtime.handle(), ROUNDS / 8);
    for shard in handle.shards() {
        handle.add_node(&NodeSpec::new(slots(1)).shard(shard)).unwrap();
    }
    let (_, ask) = submit(handle, "default", 0);
    thread::scope(|scope| {
        let add = |at: u32| handle.add(ask, 1, Time::from_nanos(at.into())).unwrap();
        scope.spawn(move || on_two_threads(|_| (0..each).for_each(add)));
        let grants = std::iter::from_fn(|| events.recv()).filter_map(|event| match event {
            Event::Granted(container) => Some(container),
            _ => None,
        });
        grants.take(2 * each as usize).for_each(|it| handle.release(it.id()).unwrap());
    });
    assert_eq!(handle.pending(ask), Ok(0));
}

#[test]
fn a_spare_has_one_owner_at_a_time_and_the_last_are_freed() {
    let spares = Spares::new(2);
    on_two_threads(|thread| {
        for round in 0..ROUNDS {
            let made = [0, 1].map(|it| spares.make(Box::new((thread, round, it))));
            assert_eq!([**made[0], **made[1]], [0, 1].map(|it| (thread, round, it)));
            made.into_iter().for_each(|it| spares.keep(it));
        }
    });
}
