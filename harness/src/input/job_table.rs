//! Our own table of jobs, which anyone can export: a job, or one stage of it, on each row.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::memory;
use super::named_columns::{Record, Schema, Table, plain};
use super::number::{self, whole};
use super::problem::quoted;
use super::size::YARN_GPU;
use super::size::{GPU, MAX_CORES};
use super::text::Source;
use super::times::{self, Unit};
use super::trace::{Jobs, MAX_CONTAINERS};
use super::{Problem, Size};
use crate::pack::DEVICE;
use crate::replay::{Job, Tasks};

/// It may stand on the first line, before the version.
const SIGNATURE: &str = "# allotter-jobs";
const VERSION: &str = "1";

pub(super) const SCHEMA: Schema = Schema {
    required: &["submit", "duration"],
    optional: &[
        "job",
        "queue",
        "user",
        "groups",
        "priority",
        "label",
        "workflow",
        "lifetime",
        "master_memory_mb",
        "master_vcores",
        "stage",
        "tasks",
        "at_once",
        "memory_mb",
        "vcores",
        "gpus",
        "opportunistic",
        "gang",
        "total_gpus",
        "estimate",
        "within",
        "max_per_node",
        "max_per_rack",
    ],
    aliases: &[
        ("name", "job"),
        ("job_name", "job"),
        ("submit_s", "submit"),
        ("submit_seconds", "submit"),
        ("submit_time", "submit"),
        ("submit_ms", "submit"),
        ("submit_days", "submit"),
        ("duration_min", "duration"),
        ("duration_minutes", "duration"),
        ("duration_h", "duration"),
        ("duration_hours", "duration"),
        ("duration_s", "duration"),
        ("duration_seconds", "duration"),
        ("duration_ms", "duration"),
        ("estimate_s", "estimate"),
        ("estimate_seconds", "estimate"),
        ("estimate_ms", "estimate"),
        ("lifetime_s", "lifetime"),
        ("lifetime_seconds", "lifetime"),
        ("lifetime_ms", "lifetime"),
        ("containers", "tasks"),
        ("memory_mib", "memory_mb"),
        ("memory", "memory_mb"),
        ("memory_gb", "memory_mb"),
        ("memory_gib", "memory_mb"),
        ("cores", "vcores"),
        ("cpus", "vcores"),
    ],
};

pub(super) fn read(
    source: &Source<'_>,
    types: &BTreeSet<String>,
    jobs: &mut Jobs,
) -> Result<(), Problem> {
    check_version(source)?;
    let table = SCHEMA.open(source)?;
    let mut reader = Reader::new(&table, types)?;
    let job_of = |row: &Record<'_>| {
        let sizes = ["tasks", "memory_mb", "vcores"].into_iter();
        for column in sizes.filter(|it| table.has(it) && row.text(it).is_empty()) {
            source.warn(&format!("{column} is empty, so its default applies"), || Some(row.line()));
        }
        reader.job(row)
    };
    read_rows(source, &table, job_of, jobs)?;
    let submits = || jobs.all().iter().map(|job| job.submit_ms);
    let (first, last) = (submits().min().unwrap_or(0), submits().max().unwrap_or(0));
    let may_be_days = times::SPREADSHEET_DAYS.contains(&(first / 1000))
        && last - first < 400_000
        && (last > first || !first.is_multiple_of(1000));
    if may_be_days && Unit::of(&table, "submit").is_none() {
        // The first line says that the table was written to this format, in which they are seconds.
        if !source.text.trim_start().trim_start_matches('"').starts_with(SIGNATURE) {
            let cause = "submit is ambiguous: it may be seconds, or a spreadsheet's count of days; head it submit_s or submit_days";
            return Err(source.on_line(table.header.line, cause));
        }
        source.warn(
            "submit is read as seconds; for a spreadsheet's count of days, head it submit_days",
            || None,
        );
    }
    Ok(())
}

/// With a column of stages, the rows that have one name are one job.
fn read_rows(
    source: &Source<'_>,
    table: &Table<'_>,
    mut job_of: impl FnMut(&Record<'_>) -> Result<Job, String>,
    jobs: &mut Jobs,
) -> Result<(), Problem> {
    if !table.has("stage") {
        return table.read(|row| job_of(row).and_then(|job| jobs.push(job))).map(drop);
    }
    let mut staged: Vec<(Job, BTreeMap<u64, Vec<Tasks>>)> = Vec::new();
    let mut by_name = HashMap::new();
    table.read(|row| {
        let job = job_of(row)?;
        let stage = row.optional("stage", |it| whole(it, u64::MAX))?.unwrap_or(0);
        let at = *by_name.entry(job.name.clone()).or_insert(staged.len());
        if at == staged.len() {
            staged.push((job.clone(), BTreeMap::new()));
        }
        let (first, stages) = &mut staged[at];
        let rows = stages.entry(stage).or_default();
        rows.extend_from_slice(&job.stages[0]);
        let mut levels = rows.iter().filter(|it| it.is_gang).map(|it| it.within);
        if levels.next().is_some_and(|first| levels.next_back().is_some_and(|it| it != first)) {
            return Err(format!(
                "the gang of job {} has another within on an earlier row",
                quoted(&first.name)
            ));
        }
        match *first == (Job { stages: first.stages.clone(), ..job }) {
            true => Ok(()),
            false => Err(format!(
                "job {} has another submit, queue, user or master on an earlier row",
                quoted(&first.name)
            )),
        }
    })?;
    staged.into_iter().try_for_each(|(job, stages)| {
        let job = Job { stages: stages.into_values().collect(), ..job };
        jobs.push(job).map_err(|cause| source.problem(cause))
    })
}

fn check_version(source: &Source<'_>) -> Result<(), Problem> {
    let first = source.text.trim_start().lines().next().unwrap_or_default();
    let version = first.trim_start_matches('"').strip_prefix(SIGNATURE);
    match version.map(|it| it.trim_matches(|it: char| !it.is_alphanumeric())) {
        None | Some(VERSION) => Ok(()),
        Some(other) => Err(source.problem(format!(
            "is a table of jobs of version {}, and this release reads version {VERSION}",
            quoted(other)
        ))),
    }
}

struct Reader {
    memory_unit: Option<u64>,
    submit_unit: Unit,
    duration_unit: Unit,
    estimate_unit: Unit,
    lifetime_unit: Unit,
    /// The custom types, each with its column.
    types: Vec<(usize, String)>,
    /// Whether the rows so far were submitted on dates.
    has_dates: Option<bool>,
    has_stages: bool,
}

impl Reader {
    fn new(table: &Table<'_>, of_nodes: &BTreeSet<String>) -> Result<Self, Problem> {
        let known = of_nodes.iter().cloned().chain([GPU, YARN_GPU].map(Into::into)).collect();
        let mut weighty =
            vec!["tasks", "memory_mb", "vcores", "queue", "user", "at_once", "priority"];
        let has_gpus = ["total_gpus", &plain(GPU), &plain(YARN_GPU)].iter().any(|it| table.has(it));
        weighty
            .extend(["gpus", "total_gpus"].into_iter().filter(|_| !has_gpus && !table.has("gpus")));
        Ok(Self {
            memory_unit: memory::unit_of(table, "memory_mb"),
            submit_unit: Unit::or_seconds(table, "submit"),
            duration_unit: Unit::or_seconds(table, "duration"),
            estimate_unit: Unit::or_seconds(table, "estimate"),
            lifetime_unit: Unit::or_seconds(table, "lifetime"),
            types: table.custom_columns(&known, &weighty)?,
            has_dates: None,
            has_stages: table.has("stage"),
        })
    }

    fn job(&mut self, row: &Record<'_>) -> Result<Job, String> {
        let mut job = Job::new(row.name("job"), self.submit_ms(row)?, vec![vec![self.tasks(row)?]]);
        let text = |column| Some(row.text(column).to_owned()).filter(|it| !it.is_empty());
        let groups = row.text("groups").split(['|', ',', ';', ' ']).filter(|it| !it.is_empty());
        job.groups = groups.map(Into::into).collect();
        (job.queue, job.label) = (text("queue"), text("label"));
        job.user = text("user").unwrap_or(job.user);
        job.workflow = text("workflow");
        job.lifetime_ms = row.optional("lifetime", |it| {
            times::length(it, self.lifetime_unit, row.has_decimal_point)
        })?;
        job.priority = row.optional("priority", number::integer)?;
        // A master would start alone, and a gang's wait would pass for none.
        let has_master = !job.stages[0][0].is_gang
            || self.has_stages
            || !row.text("master_memory_mb").is_empty();
        job.master = Some(size(row, ("master_memory_mb", Some(1)), "master_vcores")?)
            .filter(|it| has_master && it.memory_mb > 0);
        Ok(job)
    }

    fn submit_ms(&mut self, row: &Record<'_>) -> Result<u64, String> {
        row.parse("submit", |text| {
            let is_date = times::is_date(text);
            let millis = times::moment(text, self.submit_unit, row.has_decimal_point)?;
            match *self.has_dates.get_or_insert(is_date) == is_date {
                true => Ok(millis),
                false => {
                    Err("is not like the rows above: give all dates or all numbers".to_owned())
                }
            }
        })
    }

    fn tasks(&self, row: &Record<'_>) -> Result<Tasks, String> {
        let mut size = size(row, ("memory_mb", self.memory_unit), "vcores")?;
        let gpus = row.optional("gpus", |it| number::thousandths(it, row.has_decimal_point, 64))?;
        size = size.with(GPU, gpus.unwrap_or(0));
        if gpus.is_some_and(|milli| milli > DEVICE && !milli.is_multiple_of(DEVICE)) {
            return Err("gpus must be a share of one GPU, or whole ones".into());
        }
        let size = row.with_custom(size, &self.types)?;
        let count = |column| match row.optional(column, |it| whole(it, MAX_CONTAINERS))? {
            Some(0) => Err(format!("{column} must be 1 or more")),
            count => Ok(count),
        };
        let ms = row
            .parse("duration", |it| times::length(it, self.duration_unit, row.has_decimal_point))?;
        let estimate = |it: &str| times::length(it, self.estimate_unit, row.has_decimal_point);
        let most = |column| count(column).map(|it| it.map(|it| it as u32));
        let tasks = Tasks {
            at_once: count("at_once")?,
            estimate_ms: row.optional("estimate", estimate)?,
            max_per_node: most("max_per_node")?,
            max_per_rack: most("max_per_rack")?,
            is_opportunistic: row.optional("opportunistic", yes_or_no)?.unwrap_or(false),
            ..Tasks::new(count("tasks")?.unwrap_or(1), size, ms)
        };
        with_gang(row, tasks)
    }
}

fn with_gang(row: &Record<'_>, mut tasks: Tasks) -> Result<Tasks, String> {
    let total = row.optional("total_gpus", |it| {
        number::thousandths(it, row.has_decimal_point, MAX_CONTAINERS)
    })?;
    tasks.total_gpu_milli = total.filter(|&it| it > 0);
    tasks.within = row.optional("within", level)?;
    tasks.is_gang =
        row.optional("gang", yes_or_no)?.unwrap_or(total.is_some() || tasks.within.is_some());
    let has = |column| !row.text(column).is_empty();
    let has_spread = tasks.max_per_node.or(tasks.max_per_rack).is_some();
    Err(match () {
        () if total.is_some() && (has("gpus") || has("tasks")) => {
            "total_gpus stands in place of tasks and gpus; leave those empty"
        }
        () if total.is_some_and(|it| it > DEVICE && !it.is_multiple_of(DEVICE)) => {
            "total_gpus must be a share of one GPU, or whole ones"
        }
        () if total.is_some() && tasks.max_per_rack.is_some() => {
            "max_per_rack counts tasks, and total_gpus has none; give tasks and gpus"
        }
        () if tasks.within.is_some() && !tasks.is_gang => "within is only for a gang",
        () if tasks.is_gang && tasks.at_once.is_some_and(|it| it < tasks.count()) => {
            "a gang's tasks all run at once; leave at_once empty"
        }
        () if tasks.is_opportunistic && (tasks.is_gang || has_spread) => {
            "opportunistic tasks can have no gang, max_per_node or max_per_rack"
        }
        () => return Ok(tasks),
    }
    .into())
}

fn level(text: &str) -> Result<&'static str, &'static str> {
    let level = ["node", "rack"].into_iter().find(|it| it.eq_ignore_ascii_case(text));
    level.ok_or("is no level of a replay's nodes; write node or rack")
}

fn size(row: &Record<'_>, (memory, unit): (&str, Option<u64>), cpu: &str) -> Result<Size, String> {
    let memory = row.optional(memory, |it| memory::mebibytes(it, unit, row.has_decimal_point))?;
    let cpu = row.optional(cpu, |it| number::thousandths(it, row.has_decimal_point, MAX_CORES))?;
    Ok(Size {
        memory_mb: memory.unwrap_or(Size::SLOT.memory_mb),
        milli_vcores: cpu.unwrap_or(Size::SLOT.milli_vcores),
        ..Size::default()
    })
}

fn yes_or_no(text: &str) -> Result<bool, &'static str> {
    match text.to_lowercase().as_str() {
        "yes" | "y" | "true" | "1" => Ok(true),
        "no" | "n" | "false" | "0" => Ok(false),
        _ => Err("is not yes or no"),
    }
}
