//! Handing allocations from thread to thread.

use std::sync::Arc;

use allotter::internals::Spares;
use allotter_loom_tests::explore::{outcomes, spawn_on};
use loom::cell::UnsafeCell;

/// Loom fails the model if it is dropped without being ordered after its making.
struct Witness(UnsafeCell<u8>);

// SAFETY: it is written only through `&mut`.
unsafe impl Sync for Witness {}

impl Witness {
    fn new(value: u8) -> Self {
        let cell = UnsafeCell::new(value);
        cell.with_mut(|_| ());
        Self(cell)
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        self.0.with_mut(|_| ());
    }
}

#[test]
fn a_spare_goes_to_one_taker_who_sees_all_of_it() {
    let endings = outcomes(|| {
        let spares = Arc::new(Spares::new(1));
        let takers = [1, 2].map(|it| spawn_on(&spares, move |all| all.make(Witness::new(it))));
        let spare = Arc::new(Witness::new(0));
        let address = Arc::as_ptr(&spare).addr();
        spares.keep(spare);
        let made = takers.map(|taker| taker.join().unwrap());
        assert!(!Arc::ptr_eq(&made[0], &made[1]));
        made.iter().filter(|it| Arc::as_ptr(it).addr() == address).count()
    });
    assert_eq!(endings, [0, 1]);
}
