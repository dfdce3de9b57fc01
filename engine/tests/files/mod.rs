//! Reading YARN's files and the TOML form. The figures and the refusals that are said to be
//! YARN's were taken from Hadoop 3.5.0.

mod capacity;
mod created_queues;
mod fair;
mod folders;
mod obeyed;
mod saving;
mod site;
mod support;
mod toml_form;
