//! A saved reply of the ResourceManager's `/ws/v1/cluster/apps`.

mod history;
mod model;

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use self::model::Usage;
use super::Problem;
use super::json::{self, Object};
use super::problem::quoted;
use super::size::{CPU, MEMORY};
use super::text::Source;
use super::trace::{EPOCH_MS, Jobs, MAX_MILLIS, MAX_SECONDS};
use crate::output::units;
use crate::replay::Job;

const MAX_RESOURCE_SECONDS: u64 = 1 << 53;

/// The ResourceManager computes `elapsedTime` from the other two.
const SLACK_MS: u64 = 1000;

/// The file may hold several replies, or the apps without what is around them. Gives the widest jobs, if any differs.
pub(super) fn read(
    source: &Source<'_>,
    types: &BTreeSet<String>,
    history: &[PathBuf],
    jobs: &mut Jobs,
    notes: &mut Vec<String>,
) -> Result<Option<Vec<Job>>, Problem> {
    let shapes = history::read(history)?;
    let (mut found, mut by_id) = (Vec::new(), HashMap::new());
    let mut take = |app: &Object<'_>| {
        let Some((usage, submit_ms)) = usage(app, types)? else { return Ok(()) };
        let name = app.text("id")?.unwrap_or_else(|| format!("app {}", found.len() + 1));
        let shape = history::app_number(&name).and_then(|it| shapes.get(&it));
        let mut job = model::job(submit_ms, &usage, shape);
        let work = job
            .tasks()
            .flat_map(|it| {
                it.lengths.iter().map(|length| {
                    (it.size.memory_mb * length.count) as f64 * length.ms as f64 / 1e3
                })
            })
            .sum::<f64>();
        let of_master =
            job.master.as_ref().map_or(0.0, |it| it.memory_mb as f64 * usage.run_ms as f64 / 1e3);
        if shape.is_some()
            && !(0.5..2.0).contains(&((work + of_master) / usage.memory_seconds as f64))
        {
            app.warn("an app's tasks in --history do under half or over twice its memorySeconds");
        }
        (job.queue, job.priority) = (app.text("queue")?, app.integer("priority")?);
        job.user = app.text("user")?.unwrap_or(job.user);
        // The names in angle brackets stand for no label.
        job.label = app.text("appNodeLabelExpression")?.filter(|it| !it.starts_with('<'));
        let at = *by_id.entry(name.clone()).or_insert(found.len());
        found.push((Job { name, ..job }, shape.is_some()));
        if at + 1 < found.len() {
            app.warn("an app is listed again, and its later entry counts");
            found.swap_remove(at);
        }
        Ok(())
    };
    for reply in json::objects(source) {
        reply?.for_each_in(&["apps", "app"], &mut take)?;
    }

    let (mut widest, known) = (Jobs::default(), found.iter().filter(|it| it.1).count() as u64);
    if !history.is_empty() && known == 0 {
        return Err(source.problem("has none of the apps that --history describes"));
    }
    for (job, is_known) in found {
        let wide = if is_known { job.clone() } else { model::widest(&job) };
        widest.push(wide).and_then(|()| jobs.push(job)).map_err(|cause| source.problem(cause))?;
    }
    let open = jobs.all().iter().zip(widest.all()).filter(|it| it.0 != it.1).count() as u64;
    notes.extend((known > 0).then(|| {
        format!("The history servers give the shape of {}.", units::counted(known, "app"))
    }));
    notes.extend((open > 0).then(|| format!("The list does not say how wide {} could run, so each is replayed at its narrowest and at its widest. --history gives real shapes.", units::counted(open, "app"))));
    Ok((open > 0).then(|| widest.all().to_vec()))
}

/// With the time of its submission. `None` for an app that is left out.
fn usage(app: &Object<'_>, types: &BTreeSet<String>) -> Result<Option<(Usage, u64)>, Problem> {
    // The ResourceManager writes 0 or -1 for what it does not know.
    let figure = |key, most| match app.text(key)?.as_deref() {
        Some("-1") => Ok(None),
        _ => app.whole(key, most).map(|it| it.filter(|&it| it > 0)),
    };
    let required = |key| match app.has(key) {
        true => Ok(key),
        false => Err(app.problem(format!("the app has no {key}"))),
    };
    let [started_ms, launch_ms, end_ms, elapsed_ms] =
        [required("startedTime")?, "launchTime", "finishedTime", "elapsedTime"]
            .map(|key| figure(key, MAX_MILLIS));
    let (launch_ms, end_ms, elapsed_ms) = (launch_ms?, end_ms?, elapsed_ms?);
    let from_end = end_ms
        .zip(elapsed_ms)
        .and_then(|(end, elapsed)| end.checked_sub(elapsed))
        .filter(|&it| it > 0);
    let Some(submit_ms) = started_ms?.or(from_end).or(launch_ms) else {
        app.warn("an app with no startedTime is left out; the ResourceManager hides the figures of an app from those who may not view it, so ask as an administrator");
        return Ok(None);
    };
    if (EPOCH_MS / 1000..MAX_SECONDS).contains(&submit_ms) {
        return Err(app.problem_with("startedTime", "is in seconds, and must be in milliseconds"));
    }
    let net = |all, lost| {
        let [all, lost] = [all, lost].map(|key| figure(key, MAX_RESOURCE_SECONDS));
        Ok::<_, Problem>(all?.unwrap_or(0).saturating_sub(lost?.unwrap_or(0)))
    };
    let memory_seconds = net(required("memorySeconds")?, "preemptedMemorySeconds")?;
    if memory_seconds == 0 {
        app.warn("an app that never held a container is left out");
        return Ok(None);
    }
    let end_ms = match (end_ms, elapsed_ms) {
        (Some(end_ms), _) => end_ms,
        (None, Some(elapsed_ms)) => {
            app.warn("an app that still runs is replayed with the work that it has done so far");
            submit_ms + elapsed_ms
        }
        (None, None) => return Err(app.problem("the app has no finishedTime and no elapsedTime")),
    };
    if end_ms < submit_ms {
        return Err(app.problem_with("finishedTime", "is before startedTime"));
    }
    if elapsed_ms.is_some_and(|it| it.abs_diff(end_ms - submit_ms) > SLACK_MS) {
        return Err(app.problem_with(
            "elapsedTime",
            format!(
                "contradicts startedTime and finishedTime, which are {} ms apart",
                end_ms - submit_ms
            ),
        ));
    }
    if launch_ms.is_some_and(|it| it + SLACK_MS < submit_ms || it > end_ms + SLACK_MS) {
        return Err(app.problem_with("launchTime", "is not between startedTime and finishedTime"));
    }
    let launch_ms = launch_ms.map_or(submit_ms, |it| it.clamp(submit_ms, end_ms));
    let lost = custom_seconds(app, "preemptedResourceSecondsMap", types)?;
    let mut custom_seconds = custom_seconds(app, "resourceSecondsMap", types)?;
    for (name, seconds) in &mut custom_seconds {
        *seconds =
            seconds.saturating_sub(lost.iter().find(|it| it.0 == *name).map_or(0, |it| it.1));
    }
    custom_seconds.retain(|it| it.1 > 0);
    let usage = Usage {
        launch_ms,
        run_ms: end_ms - launch_ms,
        memory_seconds,
        vcore_seconds: net("vcoreSeconds", "preemptedVcoreSeconds")?,
        custom_seconds,
        kind: app.text("applicationType")?.unwrap_or_default(),
        is_managed: app.choice("unmanagedApplication", &["true", "false"])? != Some("true"),
    };
    Ok(Some((usage, submit_ms)))
}

fn custom_seconds(
    app: &Object<'_>,
    key: &str,
    types: &BTreeSet<String>,
) -> Result<Vec<(String, u64)>, Problem> {
    let mut custom = Vec::new();
    for map in app.objects(key) {
        let map = map?;
        let mut entries = Vec::new();
        for entry in map.objects("entry") {
            let entry = entry?;
            entries.extend(entry.text("key")?.zip(entry.whole("value", MAX_RESOURCE_SECONDS)?));
        }
        for name in map.keys().filter(|key| !key.eq_ignore_ascii_case("entry")) {
            entries.extend(map.whole(name, MAX_RESOURCE_SECONDS)?.map(|it| (name.into(), it)));
        }
        let is_built_in = |name: &str| [MEMORY, CPU].iter().any(|it| it.eq_ignore_ascii_case(name));
        for (name, seconds) in entries.into_iter().filter(|it| it.1 > 0 && !is_built_in(&it.0)) {
            match types.contains(&name) {
                true => custom.push((name, seconds)),
                false => app.warn(&format!("no node has {}, so its use is ignored", quoted(&name))),
            }
        }
    }
    Ok(custom)
}
