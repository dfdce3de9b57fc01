//! Reading traces, replaying them, and showing what came of it.

mod apps;
mod command;
mod convert;
mod gangs;
mod job_table;
mod mixed_fleet;
mod nodes;
mod openb;
mod operators_files;
mod page;
mod queues;
mod sacct;
mod scene;
mod search;
mod simulating;
mod sls;
mod swf;
mod swim;
mod traces;
mod what_if;
