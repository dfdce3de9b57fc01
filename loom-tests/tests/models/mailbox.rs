//! Senders against the receiver. Loom also checks that each letter is read after it is written.

use std::sync::Arc;

use allotter::internals::{Mailbox, Undelivered};
use allotter_loom_tests::explore::{outcomes, outcomes_within, spawn_on};

#[test]
fn each_letter_arrives_once_and_in_its_senders_order() {
    let orders = outcomes_within(3, || {
        let mailbox = Arc::new(Mailbox::new(3));
        let first = spawn_on(&mailbox, |it| it.send('a').and(it.send('b')));
        let second = spawn_on(&mailbox, |it| it.send('x'));
        let mut letters = Vec::new();
        mailbox.receive(&mut letters);
        assert_eq!(first.join().unwrap().and(second.join().unwrap()), Ok(()));
        mailbox.receive(&mut letters);
        String::from_iter(letters)
    });
    assert_eq!(orders, ["abx", "axb", "xab"]);
}

#[test]
fn of_two_senders_one_gets_the_last_place_and_the_other_its_letter_back() {
    let delivered = outcomes(|| {
        let mailbox = Arc::new(Mailbox::new(1));
        let other = spawn_on(&mailbox, |it| it.send('a'));
        let results = [mailbox.send('b'), other.join().unwrap()];
        let mut letters = Vec::new();
        mailbox.receive(&mut letters);
        letters.extend(results.into_iter().filter_map(|result| match result {
            Err(Undelivered::Full(letter)) => Some(letter.to_ascii_uppercase()),
            _ => None,
        }));
        assert_eq!(mailbox.send('c'), Ok(()), "the place is free again");
        String::from_iter(letters)
    });
    assert_eq!(delivered, ["aB", "bA"]);
}

#[test]
fn a_letter_that_races_the_close_is_delivered_or_returned() {
    let endings = outcomes(|| {
        let mailbox = Arc::new(Mailbox::new(1));
        let sender = spawn_on(&mailbox, |it| it.send('a'));
        let mut letters = Vec::new();
        mailbox.close(&mut letters);
        let is_returned = sender.join().unwrap() == Err(Undelivered::Closed('a'));
        assert_eq!(mailbox.send('b'), Err(Undelivered::Closed('b')));
        (letters, is_returned)
    });
    assert_eq!(endings, [(vec![], true), (vec!['a'], false)]);
}
