//! The native half of the scheduler in `allotter.yarn.scheduler`.
//!
//! Java sends a batch of calls as bytes and gets their answers back as bytes. This crate turns
//! YARN's terms (host names, counts for each place) into the engine's, and decides nothing itself.

mod host;
mod wire;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jni::EnvUnowned;
use jni::errors::ThrowRuntimeExAndDefault;
use jni::objects::{JByteArray, JClass};

use host::Host;
use wire::{Reader, Writer};

type Hosts = BTreeMap<i64, Arc<Mutex<Host>>>;

/// Java holds a key and no pointer, so a call after `close` is an exception and not a crash.
static HOSTS: Mutex<Hosts> = Mutex::new(BTreeMap::new());
/// Relaxed: it only has to differ each time.
static NEXT_KEY: AtomicI64 = AtomicI64::new(1);

fn hosts() -> MutexGuard<'static, Hosts> {
    HOSTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` on the bytes of `input`. A panic comes out as a `RuntimeException`.
fn cross<'a>(
    mut env: EnvUnowned<'a>,
    input: &JByteArray<'a>,
    work: impl FnOnce(&mut Reader, &mut Writer),
) -> JByteArray<'a> {
    let outcome = env.with_env(|env| {
        let (input, mut output) = (env.convert_byte_array(input)?, Writer::new());
        work(&mut Reader::new(&input), &mut output);
        env.byte_array_from_slice(output.bytes())
    });
    outcome.resolve::<ThrowRuntimeExAndDefault>()
}

/// Starts an engine. Answers with its key, what it enforces and a report, or with a refusal.
// SAFETY, here and below: JNI reserves the name for this class's native method.
#[unsafe(no_mangle)]
pub extern "system" fn Java_allotter_yarn_scheduler_Library_open<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    settings: JByteArray<'a>,
) -> JByteArray<'a> {
    cross(env, &settings, |input, output| {
        output.result(Host::start(input), |output, (host, report)| {
            let key = NEXT_KEY.fetch_add(1, Relaxed);
            report.write(output.long(key).flag(host.enforces_only_memory));
            hosts().insert(key, Arc::new(Mutex::new(host)));
        });
    })
}

/// Carries out a batch of calls. After a panic, the engine refuses every later batch.
#[unsafe(no_mangle)]
pub extern "system" fn Java_allotter_yarn_scheduler_Library_exchange<'a>(
    env: EnvUnowned<'a>,
    _: JClass<'a>,
    key: i64,
    batch: JByteArray<'a>,
) -> JByteArray<'a> {
    cross(env, &batch, |input, output| {
        let host = hosts().get(&key).cloned().expect("the engine is closed");
        host.lock().expect("the engine has panicked before").exchange(input, output);
    })
}

/// Frees an engine.
#[unsafe(no_mangle)]
pub extern "system" fn Java_allotter_yarn_scheduler_Library_close<'a>(
    mut env: EnvUnowned<'a>,
    _: JClass<'a>,
    key: i64,
) {
    let outcome = env.with_env(|_| {
        let host = hosts().remove(&key);
        drop(host);
        Ok::<_, jni::errors::Error>(())
    });
    outcome.resolve::<ThrowRuntimeExAndDefault>()
}
