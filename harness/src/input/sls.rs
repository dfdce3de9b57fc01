//! A trace of YARN's Scheduler Load Simulator: one object for each job, with its tasks.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use allotter::Resources;

use super::json::{self, Object};
use super::problem::quoted;
use super::size::{CPU, MAX_CORES, MEMORY};
use super::text::Source;
use super::trace::{Jobs, MAX_CONTAINERS, MAX_JOBS, MAX_MILLIS};
use super::{Problem, Size};
use crate::cluster::{Host, MAX_NODES};
use crate::replay::{Job, Length, Tasks};

const DEFAULT_RACK: &str = "default-rack";
const DEFAULT_PRIORITY: i32 = 20;
const JOB_KEYS: &str = "job.start.ms job.end.ms job.queue.name job.user job.label.expression \
    job.id job.count job.tasks am.type yarn.sls.am.type num.nodes num.racks";
const TASK_KEYS: &str = "count duration.ms container.host container.duration.ms \
    container.start.ms container.end.ms container.type container.priority \
    container.execution.type container.allocation.id container.request.delay";

/// Returns the nodes that the trace names or makes.
pub(super) fn read(
    source: &Source<'_>,
    types: &BTreeSet<String>,
    jobs: &mut Jobs,
) -> Result<Vec<Host>, Problem> {
    let mut reader = Reader { types, hosts: Vec::new(), by_name: HashMap::new() };
    let mut number = 0;
    for object in json::objects(source) {
        let object = object?;
        if let Some(nodes) = object.whole("num.nodes", MAX_NODES as u64)? {
            let racks = object.whole("num.racks", MAX_NODES as u64)?.unwrap_or(1).max(1);
            for at in 0..nodes {
                reader.host(&format!("rack{}", at % racks), &format!("node{at}"), &object)?;
            }
            if !object.has("job.tasks") {
                continue;
            }
        }
        let (job, id) = (reader.job(&object)?, object.text("job.id")?);
        let copies = object.whole("job.count", MAX_JOBS)?.unwrap_or(1).max(1);
        for _ in 0..copies {
            let name = id.clone().filter(|_| copies == 1).unwrap_or_else(|| number.to_string());
            jobs.push(Job { name, ..job.clone() }).map_err(|cause| object.problem(cause))?;
            number += 1;
        }
    }
    Ok(reader.hosts)
}

struct Reader<'a> {
    types: &'a BTreeSet<String>,
    hosts: Vec<Host>,
    by_name: HashMap<Host, usize>,
}

impl Reader<'_> {
    fn host(&mut self, rack: &str, name: &str, at: &Object<'_>) -> Result<usize, Problem> {
        let host = Host { name: name.into(), rack: rack.into() };
        let index = *self.by_name.entry(host.clone()).or_insert(self.hosts.len());
        if index == MAX_NODES {
            return Err(at.problem(format!("the trace passes the limit of {MAX_NODES} nodes")));
        }
        self.hosts.extend((index == self.hosts.len()).then_some(host));
        Ok(index)
    }

    fn job(&mut self, object: &Object<'_>) -> Result<Job, Problem> {
        let kinds = ["mapreduce", "dag", "stream"];
        let kind = object.choice("am.type", &kinds)?.or(object.choice("yarn.sls.am.type", &kinds)?);
        if kind == Some("stream") {
            object.warn("a stream job runs each of its tasks once");
        }
        // Tasks that differ only in their length share an ask.
        let mut stages: [BTreeMap<Tasks, Vec<Length>>; 2] = Default::default();
        for task in object.objects("job.tasks") {
            let task = task?;
            let mut tasks = self.tasks(&task)?;
            let is_reduce = task.choice("container.type", &["map", "reduce"]);
            let stage = match kind {
                None | Some("mapreduce") => usize::from(is_reduce? == Some("reduce")),
                _ => {
                    tasks.priority =
                        task.integer("container.priority")?.unwrap_or(DEFAULT_PRIORITY);
                    tasks.delay_ms =
                        task.whole("container.request.delay", MAX_MILLIS)?.unwrap_or(0);
                    0
                }
            };
            let (length, lengths) = (length(&task)?, stages[stage].entry(tasks).or_default());
            match lengths.last_mut().filter(|last| last.ms == length.ms) {
                Some(last) => last.count += length.count,
                None => lengths.push(length),
            }
        }
        let stages = stages.into_iter().filter(|stage| !stage.is_empty());
        let stages: Vec<Vec<Tasks>> = stages
            .map(|stage| stage.into_iter().map(|(it, lengths)| Tasks { lengths, ..it }).collect())
            .collect();
        if stages.is_empty() {
            return Err(object.problem("the job has no job.tasks"));
        }
        let submit_ms = object.whole("job.start.ms", MAX_MILLIS)?.unwrap_or(0);
        let mut job = Job::new(String::new(), submit_ms, stages);
        job.master = Some(self.size(object, "am.", JOB_KEYS)?);
        (job.queue, job.label) =
            (object.text("job.queue.name")?, object.text("job.label.expression")?);
        job.user = object.text("job.user")?.unwrap_or(job.user);
        Ok(job)
    }

    /// With no lengths yet.
    fn tasks(&mut self, task: &Object<'_>) -> Result<Tasks, Problem> {
        let host = task.text("container.host")?.map(|path| {
            let path = path.trim_start_matches('/');
            let (rack, name) = path.rsplit_once('/').unwrap_or((DEFAULT_RACK, path));
            self.host(rack, name, task)
        });
        let kind = task.choice("container.execution.type", &["GUARANTEED", "OPPORTUNISTIC"])?;
        Ok(Tasks {
            size: self.size(task, "container.", TASK_KEYS)?,
            host: host.transpose()?,
            is_opportunistic: kind == Some("OPPORTUNISTIC"),
            ..Tasks::default()
        })
    }

    /// Reads the keys that are `prefix` and a type. Any other but the `known` ones is warned of.
    fn size(&self, object: &Object<'_>, prefix: &str, known: &str) -> Result<Size, Problem> {
        let mut size = Size::SLOT;
        for key in object.keys() {
            let lower = key.to_lowercase();
            let amount = |most| object.whole(key, most);
            let name = lower.strip_prefix(prefix).unwrap_or_default();
            if name == MEMORY || name == "memory" || name == "memory.mb" {
                size.memory_mb = amount(Resources::MAX_AMOUNT)?.unwrap_or(size.memory_mb);
            } else if name == CPU {
                size.milli_vcores = amount(MAX_CORES)?.map_or(size.milli_vcores, |it| it * 1000);
            } else if let Some(name) = self.types.iter().find(|it| it.eq_ignore_ascii_case(name)) {
                size = size.with(name, amount(Resources::MAX_AMOUNT)?.unwrap_or(0));
            } else if !known.split(' ').any(|it| it == lower) {
                let key = quoted(key);
                object.warn(&format!("{key} is ignored: it is no key of SLS and no node's type"));
            }
        }
        Ok(size)
    }
}

fn length(task: &Object<'_>) -> Result<Length, Problem> {
    let millis = |key| task.whole(key, MAX_MILLIS);
    let span = millis("container.start.ms")?.zip(millis("container.end.ms")?);
    let ms = millis("container.duration.ms")?.or(millis("duration.ms")?);
    let cause = "the task needs a container.duration.ms above 0, or a container.end.ms after its \
        container.start.ms";
    let ms = ms.or(span.map(|(start, end)| end.saturating_sub(start))).filter(|&ms| ms > 0);
    let count = task.whole("count", MAX_CONTAINERS)?.unwrap_or(1).max(1);
    Ok(Length { count, ms: ms.ok_or_else(|| task.problem(cause))? })
}
