//! A comparison in a sentence or two.

use super::{Change, Comparison, Verdict};
use crate::output::units;

pub(super) fn sentences(comparison: &Comparison) -> String {
    let with =
        |verdict| comparison.queues.iter().filter(|it| it.verdict == verdict).collect::<Vec<_>>();
    let (gainers, mut losers, unclear) =
        (with(Verdict::Gains), with(Verdict::Loses), with(Verdict::Unclear));
    losers.reverse();
    let clauses = [clause(&gainers, ["gains", "gain"]), clause(&losers, ["loses", "lose"])];
    let verdict = match clauses {
        [Some(gain), Some(loss)] => format!("{gain}, and {loss}"),
        [Some(gain), None] if unclear.is_empty() => format!("{gain}, and no queue loses"),
        [None, Some(loss)] if unclear.is_empty() => format!("{loss}, and no queue gains"),
        [Some(one), None] | [None, Some(one)] => one,
        [None, None] if unclear.is_empty() => "no queue gains or loses".into(),
        [None, None] => "the answer is unclear".into(),
    };
    let doubt = unclear.first().map(|it| format!(" For {}{} it depends on how wide the apps can run, which the list of apps does not say.", it.name, others(unclear.len())));
    format!("With {}, {verdict}.{}", comparison.name, doubt.unwrap_or_default())
}

/// Names the first of `changes`, and counts the rest.
fn clause(changes: &[&Change], verbs: [&str; 2]) -> Option<String> {
    let (first, finished) = (changes.first()?, changes[0].jobs_finished);
    let evidence = match first.completion_ms.filter(|_| finished.before == finished.after) {
        Some(it) => format!(
            "its jobs take {} on average, against {}",
            units::millis(it.after.mean),
            units::millis(it.before.mean)
        ),
        None => format!(
            "{} of its jobs finish, against {}",
            units::count(finished.after),
            units::count(finished.before)
        ),
    };
    Some(match changes.len() {
        1 => format!("{} {} ({evidence})", first.name, verbs[0]),
        count => format!("{count} queues {}, {} the most ({evidence})", verbs[1], first.name),
    })
}

fn others(count: usize) -> String {
    if count > 1 {
        format!(" and {}", units::counted(count as u64 - 1, "other queue"))
    } else {
        String::new()
    }
}
