//! Calls on apps, asks and gangs. Each takes effect before it returns.

use std::ffi::c_char;

use allotter::{GangSpec, Time};

use crate::boundary::{Code, code_of, invalid, list, place, places, required, text, write_text};
use crate::engines::{on_host, with_host};
use crate::specs::{AppSpec, AskSpec};

/// Puts an app in its queue.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_submit(
    engine: u64,
    spec: *const AppSpec,
    now: u64,
    app: *mut u64,
) -> Code {
    on_host(engine, |host| {
        // SAFETY: the contract in the header.
        let (spec, app) = unsafe { (required(spec.as_ref())?.read()?, place(app)?) };
        app.write(host.ids.of_app(host.handle.submit(&spec, Time::from_nanos(now))?));
        Ok(())
    })
}

/// Ends an app: its asks close, and its containers are released.
#[unsafe(no_mangle)]
pub extern "C" fn allotter_finish(engine: u64, app: u64) -> Code {
    on_host(engine, |host| Ok(host.handle.finish(host.ids.to_app(app))?))
}

/// Opens an ask. It stays open at a count of 0, until it is cancelled or its app ends.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_ask(
    engine: u64,
    app: u64,
    spec: *const AskSpec,
    now: u64,
    ask: *mut u64,
) -> Code {
    on_host(engine, |host| {
        // SAFETY: the contract in the header.
        let (spec, ask) = unsafe { (required(spec.as_ref())?.read(host)?, place(ask)?) };
        ask.write(host.ids.of_ask(host.handle.ask(
            host.ids.to_app(app),
            &spec,
            Time::from_nanos(now),
        )?));
        Ok(())
    })
}

/// Opens a gang of `count` kinds of member, and writes an ask for each kind. Its minimum is granted in one step or
/// not at all. `within` is "node" or "rack" if all members must share one, or else NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_ask_gang(
    engine: u64,
    app: u64,
    members: *const AskSpec,
    count: usize,
    within: *const c_char,
    now: u64,
    asks: *mut u64,
) -> Code {
    on_host(engine, |host| {
        // SAFETY: the contract in the header.
        let (members, within, asks) =
            unsafe { (list(members, count)?, text(within)?, places(asks, count)?) };
        let mut gang = within.into_iter().fold(GangSpec::new(), GangSpec::within);
        for member in members {
            let min = member
                .count
                .checked_sub(member.elastic)
                .ok_or_else(|| invalid("elastic is above count"))?;
            // SAFETY: the contract in the header.
            gang = gang.elastic_members(unsafe { member.read(host) }?, min);
        }
        let opened = host.handle.ask_gang(host.ids.to_app(app), &gang, Time::from_nanos(now))?;
        asks.iter_mut().zip(opened).for_each(|(to, ask)| _ = to.write(host.ids.of_ask(ask)));
        Ok(())
    })
}

/// Asks for one more container from each of `count` asks, which may repeat. It goes on after an error, and gives the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_add(
    engine: u64,
    asks: *const u64,
    count: usize,
    now: u64,
) -> Code {
    with_host(engine, |host| {
        let add =
            |&ask: &u64| host.handle.add(host.ids.to_ask(ask), 1, Time::from_nanos(now)).err();
        // SAFETY: the contract in the header.
        let last_error =
            unsafe { list(asks, count) }?.iter().filter_map(add).fold(None, |_, it| Some(it));
        Ok(code_of(last_error.map_or(Ok(()), |it| Err(it.into()))))
    })
}

/// Sets how many containers the ask still wants.
#[unsafe(no_mangle)]
pub extern "C" fn allotter_set(engine: u64, ask: u64, count: u32, now: u64) -> Code {
    on_host(engine, |host| {
        Ok(host.handle.set(host.ids.to_ask(ask), count, Time::from_nanos(now)).map(drop)?)
    })
}

/// Closes an ask, or all of its gang's. Its containers run on.
#[unsafe(no_mangle)]
pub extern "C" fn allotter_cancel(engine: u64, ask: u64) -> Code {
    on_host(engine, |host| Ok(host.handle.cancel(host.ids.to_ask(ask)).map(drop)?))
}

/// Why the app waits: a kind, a colon and a sentence, as in "no_room: no node has room: the closest, ...".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_why_pending(
    engine: u64,
    app: u64,
    buffer: *mut c_char,
    capacity: usize,
    needed: *mut usize,
) -> Code {
    with_host(engine, |host| {
        let reason = host.handle.why_pending(host.ids.to_app(app))?;
        // SAFETY: the contract in the header.
        unsafe { write_text(&format!("{}: {reason}", reason.kind()), buffer, capacity, needed) }
    })
}

/// As `allotter_why_pending`, for one ask.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_why_ask_pending(
    engine: u64,
    ask: u64,
    buffer: *mut c_char,
    capacity: usize,
    needed: *mut usize,
) -> Code {
    with_host(engine, |host| {
        let reason = host.handle.why_ask_pending(host.ids.to_ask(ask))?;
        // SAFETY: the contract in the header.
        unsafe { write_text(&format!("{}: {reason}", reason.kind()), buffer, capacity, needed) }
    })
}
