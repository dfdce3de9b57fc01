//! Events on their way from the workers to the reader. The loops are those of the runtime's
//! worker and of `Events::recv`, which run on the system's threads and so are out of loom's reach.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use allotter::internals::Outlet;
use allotter_loom_tests::explore::{outcomes_within, spawn_on};

fn work(outlet: &Outlet<char>, worker: usize, items: &str) {
    for item in items.chars() {
        while !outlet.has_room(worker) {
            outlet.worker(worker).wait(Duration::ZERO, None);
        }
        outlet.send(worker, vec![item]);
    }
    outlet.leave();
}

fn read_to_the_end(outlet: &Outlet<char>) -> String {
    let mut items = VecDeque::new();
    loop {
        outlet.receive(&mut items);
        if outlet.is_closed() {
            outlet.receive(&mut items);
            return items.into_iter().collect();
        }
        outlet.reader().wait(Duration::ZERO, None);
    }
}

#[test]
fn the_reader_gets_every_item_before_it_sees_the_end() {
    let orders = outcomes_within(2, || {
        let outlet = Arc::new(Outlet::new(2, 8));
        let reader = spawn_on(&outlet, read_to_the_end);
        let other = spawn_on(&outlet, |outlet| work(outlet, 1, "x"));
        work(&outlet, 0, "a");
        other.join().unwrap();
        reader.join().unwrap()
    });
    assert_eq!(orders, ["ax", "xa"]);
}

#[test]
fn a_worker_that_waits_for_room_is_woken() {
    let orders = outcomes_within(3, || {
        let outlet = Arc::new(Outlet::new(1, 1));
        let reader = spawn_on(&outlet, read_to_the_end);
        let worker = spawn_on(&outlet, |outlet| work(outlet, 0, "ab"));
        worker.join().unwrap();
        reader.join().unwrap()
    });
    assert_eq!(orders, ["ab"]);
}
