//! Updates by copy and swap, over a stand-in for `arc-swap`.

use std::sync::Arc;

use allotter::internals::Versioned;
use allotter_loom_tests::explore::{outcomes, spawn_on};

fn append(text: &Versioned<String>, letter: char, room: usize) -> bool {
    let change = |text: &mut String| {
        text.push(letter);
        if text.len() <= room { Ok(()) } else { Err(()) }
    };
    text.update(change).is_ok()
}

#[test]
fn no_update_is_lost_and_a_reader_sees_a_version_on_the_way() {
    let endings = outcomes(|| {
        let text = Arc::new(Versioned::new(String::new()));
        let writers = ['a', 'b'].map(|letter| spawn_on(&text, move |it| append(it, letter, 2)));
        let early = text.load();
        assert_eq!(writers.map(|writer| writer.join().unwrap()), [true, true]);
        assert!(text.load().starts_with(&*early));
        text.load().to_string()
    });
    assert_eq!(endings, ["ab", "ba"]);
}

#[test]
fn an_update_that_fails_on_its_second_try_leaves_nothing() {
    let endings = outcomes(|| {
        let text = Arc::new(Versioned::new(String::new()));
        let other = spawn_on(&text, |it| append(it, 'a', 1));
        let results = (append(&text, 'b', 1), other.join().unwrap());
        (text.load().to_string(), results)
    });
    assert_eq!(endings, [("a".into(), (false, true)), ("b".into(), (true, false))]);
}
