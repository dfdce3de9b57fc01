//! Starting, reloading and stopping engines, and the table that turns their numbers into them.

use std::ffi::c_char;
use std::sync::{Arc, LazyLock};

use allotter_host::{Failure, FailureKind, Host, read_config};
use arc_swap::ArcSwap;

use crate::boundary::{Code, Result, guard, place, text, write_text};

#[derive(Clone, Default)]
struct Engines {
    /// By number. No number is given twice.
    running: Vec<(u64, Arc<Engine>)>,
    last: u64,
}

struct Engine {
    host: Host,
    warnings: ArcSwap<String>,
}

/// A call that is under way keeps its engine alive through a stop.
static ENGINES: LazyLock<ArcSwap<Engines>> = LazyLock::new(ArcSwap::default);

impl Engines {
    #[inline]
    fn position(&self, engine: u64) -> Result<usize> {
        let unknown =
            |_| Failure::new(FailureKind::Unknown, "the engine was stopped, or never started");
        self.running.binary_search_by_key(&engine, |it| it.0).map_err(unknown)
    }
}

#[inline]
fn with_engine(engine: u64, call: impl FnOnce(&Engine) -> Result<Code>) -> Code {
    guard(|| {
        let all = ENGINES.load();
        call(&all.running[all.position(engine)?].1)
    })
}

#[inline]
pub(crate) fn with_host(engine: u64, call: impl FnOnce(&Host) -> Result<Code>) -> Code {
    with_engine(engine, |it| call(&it.host))
}

/// As `with_host`, for a call that gives no code of its own.
#[inline]
pub(crate) fn on_host(engine: u64, call: impl FnOnce(&Host) -> Result) -> Code {
    with_host(engine, |host| call(host).map(|()| Code::Ok))
}

/// Starts an engine. `config` is Allotter's TOML or one of YARN's queue files, or NULL for one queue, `default`.
/// It starts no thread: call `allotter_pass`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_start(config: *const c_char, engine: *mut u64) -> Code {
    guard(|| {
        // SAFETY: the contract in the header.
        let (config, engine) = unsafe { (text(config)?, place(engine)?) };
        let (config, warnings) = read_config(config.unwrap_or_default())?;
        let new = Arc::new(Engine {
            host: Host::start(config)?,
            warnings: ArcSwap::from_pointee(warnings.join("\n")),
        });
        let before = ENGINES.rcu(|all| Engines {
            running: [&all.running[..], &[(all.last + 1, new.clone())]].concat(),
            last: all.last + 1,
        });
        engine.write(before.last + 1);
        Ok(Code::Ok)
    })
}

/// Frees the engine, once the calls on it that are under way have returned.
#[unsafe(no_mangle)]
pub extern "C" fn allotter_stop(engine: u64) -> Code {
    guard(|| {
        let without = |all: &Arc<Engines>| Engines {
            running: all.running.iter().filter(|it| it.0 != engine).cloned().collect(),
            last: all.last,
        };
        ENGINES.rcu(without).position(engine).map(|_| Code::Ok)
    })
}

/// Replaces the configuration, whole or not at all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_reload(engine: u64, config: *const c_char) -> Code {
    with_engine(engine, |engine| {
        // SAFETY: the contract in the header.
        let (config, warnings) = read_config(unsafe { text(config) }?.unwrap_or_default())?;
        engine.host.reload(config)?;
        engine.warnings.store(Arc::new(warnings.join("\n")));
        Ok(Code::Ok)
    })
}

/// The settings of the configuration that take no effect, a line for each.
///
/// Each call that gives text writes as much as fits in `buffer`. To `needed`, unless that is NULL, it writes
/// the capacity for all of it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_warnings(
    engine: u64,
    buffer: *mut c_char,
    capacity: usize,
    needed: *mut usize,
) -> Code {
    with_engine(engine, |engine| {
        // SAFETY: the contract in the header.
        unsafe { write_text(&engine.warnings.load(), buffer, capacity, needed) }
    })
}

/// Every figure, in Prometheus's text format.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_metrics(
    engine: u64,
    buffer: *mut c_char,
    capacity: usize,
    needed: *mut usize,
) -> Code {
    with_host(engine, |host| {
        // SAFETY: the contract in the header.
        unsafe { write_text(&host.handle.metrics().to_prometheus(), buffer, capacity, needed) }
    })
}

/// The time since the engine started.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_now(engine: u64, now: *mut u64) -> Code {
    on_host(engine, |host| {
        // SAFETY: the contract in the header.
        unsafe { place(now) }?.write(host.clock.now().as_nanos());
        Ok(())
    })
}

/// How many shards it has. Each must be passed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_shards(engine: u64, count: *mut usize) -> Code {
    on_host(engine, |host| {
        // SAFETY: the contract in the header.
        unsafe { place(count) }?.write(host.shards());
        Ok(())
    })
}

/// While it is paused, a pass carries out calls and grants nothing.
#[unsafe(no_mangle)]
pub extern "C" fn allotter_set_paused(engine: u64, is_paused: bool) -> Code {
    on_host(engine, |host| {
        if is_paused {
            host.handle.pause()
        } else {
            host.handle.resume()
        }
        Ok(())
    })
}
