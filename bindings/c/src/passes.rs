//! Driving a shard: releases, passes, events and waiting. Each call takes that shard's mutex.

use std::time::Duration;

use allotter::{Container, ReleaseReason, Time};
use allotter_host::{EventKind, Failure, FailureKind, Fields, Host};

use crate::boundary::{Code, code_of, list, place, places};
use crate::engines::{on_host, with_host};

/// What a pass did, and what to do next.
#[repr(C)]
pub struct PassResult {
    pub granted: usize,
    /// Whether to read the events and pass again. If not, `allotter_wait`.
    pub has_work: bool,
    /// When to pass again even if nothing happens, or UINT64_MAX.
    pub deadline: u64,
}

/// Why a container is gone or must stop.
#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Reason {
    None = 0,
    Requested,
    AppFinished,
    Preempted,
    NodeLost,
    GangBroken,
    Other,
}

/// Something that a shard did. A field that its kind does not have is 0.
#[repr(C)]
pub struct Event {
    pub kind: EventKind,
    pub reason: Reason,
    pub container: u64,
    pub app: u64,
    pub ask: u64,
    pub node: u64,
    /// The ask's.
    pub tag: u64,
    /// A bit for each of the node's GPUs that the container holds, whole or in part.
    pub gpus: u64,
    pub memory_mb: u64,
    pub milli_cpu: u64,
    pub gpu_milli: u64,
    /// When the container will be preempted.
    pub time: u64,
    /// How many members the gang has got.
    pub members: u32,
    /// Whether the container belongs to a gang's minimum.
    pub is_essential: bool,
}

impl Event {
    #[inline(always)]
    fn of(event: &allotter::Event, host: &Host) -> Self {
        let Fields { kind, held, container, app, ask, node, reason, time, members } =
            Fields::of(event, &host.ids);
        let [memory_mb, milli_cpu, gpu_milli] = held.map_or([0; 3], |it| host.amounts(&it.size()));
        Self {
            kind,
            reason: reason.map_or(Reason::None, |it| match it {
                ReleaseReason::Requested => Reason::Requested,
                ReleaseReason::AppFinished => Reason::AppFinished,
                ReleaseReason::Preempted => Reason::Preempted,
                ReleaseReason::NodeLost => Reason::NodeLost,
                ReleaseReason::GangBroken => Reason::GangBroken,
                _ => Reason::Other,
            }),
            container,
            app,
            ask,
            node,
            tag: held.map_or(0, Container::tag),
            gpus: held.map_or(0, |it| it.gpus().to_bits()),
            memory_mb,
            milli_cpu,
            gpu_milli,
            time: time.map_or(0, Time::as_nanos),
            members: members.len() as u32,
            is_essential: held.is_some_and(Container::is_essential),
        }
    }
}

/// Has a shard take what has changed, and grant what it can at `now`. `result` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_pass(
    engine: u64,
    shard: usize,
    now: u64,
    result: *mut PassResult,
) -> Code {
    on_host(engine, |host| {
        let pass = host.pass(shard, Time::from_nanos(now))?;
        if !result.is_null() {
            let deadline = pass.deadline().map_or(u64::MAX, Time::as_nanos);
            // SAFETY: the contract in the header.
            unsafe { place(result) }?.write(PassResult {
                granted: pass.granted(),
                has_work: pass.has_work(),
                deadline,
            });
        }
        Ok(())
    })
}

/// Takes up to `capacity` of a shard's events, oldest first, and writes how many. The others stay for the next call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_events(
    engine: u64,
    shard: usize,
    events: *mut Event,
    capacity: usize,
    count: *mut usize,
) -> Code {
    on_host(engine, |host| {
        // SAFETY: the contract in the header.
        let (mut events, count) = unsafe { (places(events, capacity)?.iter_mut(), place(count)?) };
        count.write(host.read_events(shard, capacity, |it| {
            _ = events.next().map(|to| to.write(Event::of(&it, host)))
        })?);
        Ok(())
    })
}

/// Releases `count` containers, or confirms that they have stopped. It goes on after an error, and gives the last.
/// `codes` gets the result of each, unless it is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_release(
    engine: u64,
    containers: *const u64,
    count: usize,
    codes: *mut Code,
) -> Code {
    with_host(engine, |host| {
        // SAFETY: the contract in the header.
        let (containers, codes) = unsafe {
            (list(containers, count)?, places(codes, if codes.is_null() { 0 } else { count })?)
        };
        let (mut codes, mut last) = (codes.iter_mut(), Code::Ok);
        host.release(containers, |result| {
            let code = code_of(result);
            codes.next().map(|it| it.write(code));
            last = if code == Code::Ok { last } else { code };
        })?;
        Ok(last)
    })
}

/// Releases a container that has failed, in its shard's next pass. Its gang, if it has one, gets another.
#[unsafe(no_mangle)]
pub extern "C" fn allotter_release_failed(engine: u64, container: u64) -> Code {
    on_host(engine, |host| host.release_failed(container))
}

/// Blocks until the shard has work, or for `timeout` nanoseconds. Pass afterwards. It returns after a second at
/// the latest, since the waits in the metrics count up to the last pass.
#[unsafe(no_mangle)]
pub extern "C" fn allotter_wait(engine: u64, shard: usize, timeout: u64) -> Code {
    on_host(engine, |host| {
        (shard < host.shards())
            .then_some(())
            .ok_or_else(|| Failure::new(FailureKind::Unknown, "the engine has no such shard"))?;
        host.wait(1 << shard, Duration::from_nanos(timeout).min(Duration::from_secs(1)));
        Ok(())
    })
}
