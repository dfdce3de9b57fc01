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

#[test]
fn an_update_that_keeps_losing_is_carried_out_once_and_gives_its_own_result() {
    let endings = outcomes(|| {
        let text = Arc::new(Versioned::new(String::new()));
        let rival = spawn_on(&text, |it| (0..3).all(|_| append(it, 'a', 4)));
        let runs = Arc::new(std::sync::atomic::AtomicUsize::new(0));
        let place = text.update_fairly((&(), &runs), |text, (), runs| {
            runs.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
            text.push('b');
            Ok::<_, ()>(text.len() - 1)
        });
        assert!(rival.join().unwrap());
        assert_eq!((text.load().len(), text.load().find('b')), (4, place.ok()));
        runs.load(std::sync::atomic::Ordering::Relaxed)
    });
    // The fourth run is the rival's, beside the caller's third.
    assert_eq!(endings, [1, 2, 3, 4]);
}
