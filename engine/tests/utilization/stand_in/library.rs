//! A stand-in for NVML with two devices, at 40% and 60%. What goes wrong, goes wrong on the second.
//!
//! `mod.rs` compiles it, and adds the constant `SCENE`. The caller keeps NVML's contract: every
//! pointer is valid, but that of a list may be null to ask for its length.

#![allow(dead_code)]

use std::ffi::CStr;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

#[derive(PartialEq)]
enum Scene {
    Healthy,
    /// Both devices are at 0%, and their processes only hold memory.
    Idle,
    Lost,
    /// It answers once, and then drops out of the count.
    Vanishing,
    Mig,
    /// 250% busy, with more memory in use than it has.
    Impossible,
    DriverNotLoaded,
    VersionMismatch,
}

const SUCCESS: u32 = 0;
const INVALID_ARGUMENT: u32 = 2;
const NOT_SUPPORTED: u32 = 3;
const NOT_FOUND: u32 = 6;
const INSUFFICIENT_SIZE: u32 = 7;
const DRIVER_NOT_LOADED: u32 = 9;
const GPU_IS_LOST: u32 = 15;
const VERSION_MISMATCH: u32 = 18;

const GIB: u64 = 1 << 30;
const NOT_AVAILABLE: u64 = u64::MAX;

/// A handle is a device's index + 1.
type Device = usize;
const FIRST: Device = 1;
const SECOND: Device = 2;

static READINGS_OF_SECOND: AtomicU32 = AtomicU32::new(0);

#[repr(C)]
struct Memory {
    version: u32,
    total: u64,
    reserved: u64,
    free: u64,
    used: u64,
}

#[repr(C)]
struct Process {
    pid: u32,
    memory: u64,
    instances: [u32; 2],
}

#[repr(C)]
struct Sample {
    pid: u32,
    stamp: u64,
    /// Percentages: compute, memory, encoder and decoder.
    rates: [u32; 4],
}

fn suffers(device: Device, scene: Scene) -> bool {
    device == SECOND && SCENE == scene
}

fn device_count() -> u32 {
    if SCENE == Scene::Vanishing && READINGS_OF_SECOND.load(Relaxed) > 0 { 1 } else { 2 }
}

fn answer<T>(place: &mut T, value: T) -> u32 {
    *place = value;
    SUCCESS
}

unsafe fn answer_list<T>(count: &mut u32, list: *mut T, items: Vec<T>) -> u32 {
    let room = std::mem::replace(count, items.len() as u32);
    if room < *count {
        return INSUFFICIENT_SIZE;
    }
    for (at, item) in items.into_iter().enumerate() {
        // SAFETY: the caller's list has `room` places.
        unsafe { list.add(at).write(item) };
    }
    SUCCESS
}

fn holding(pid: u32, memory: u64) -> Process {
    Process { pid, memory, instances: [u32::MAX; 2] }
}

#[unsafe(export_name = "nvmlInit_v2")]
extern "C" fn init() -> u32 {
    match SCENE {
        Scene::DriverNotLoaded => DRIVER_NOT_LOADED,
        Scene::VersionMismatch => VERSION_MISMATCH,
        _ => SUCCESS,
    }
}

#[unsafe(export_name = "nvmlShutdown")]
extern "C" fn shut_down() -> u32 {
    SUCCESS
}

#[cfg(not(without = "count"))]
#[unsafe(export_name = "nvmlDeviceGetCount_v2")]
extern "C" fn count(count: &mut u32) -> u32 {
    answer(count, device_count())
}

#[unsafe(export_name = "nvmlDeviceGetHandleByIndex_v2")]
extern "C" fn handle(index: u32, device: &mut Device) -> u32 {
    if index < device_count() { answer(device, index as usize + 1) } else { INVALID_ARGUMENT }
}

#[unsafe(export_name = "nvmlDeviceGetName")]
unsafe extern "C" fn name(_: Device, text: *mut u8, mut room: u32) -> u32 {
    const NAME: &CStr = c"Stand-in GPU";
    // SAFETY: the caller's text has `room` bytes.
    unsafe { answer_list(&mut room, text, NAME.to_bytes_with_nul().to_vec()) }
}

#[cfg(not(without = "mig"))]
#[unsafe(export_name = "nvmlDeviceGetMigMode")]
extern "C" fn mig_mode(device: Device, current: &mut u32, pending: &mut u32) -> u32 {
    *pending = 1;
    if suffers(device, Scene::Mig) { answer(current, 1) } else { NOT_SUPPORTED }
}

#[cfg(not(without = "utilization"))]
#[unsafe(export_name = "nvmlDeviceGetUtilizationRates")]
extern "C" fn utilization(device: Device, rates: &mut [u32; 2]) -> u32 {
    READINGS_OF_SECOND.fetch_add((device == SECOND).into(), Relaxed);
    let percent = match (device, SCENE) {
        (SECOND, Scene::Lost) => return GPU_IS_LOST,
        // Under MIG a 0 must not be believed.
        (_, Scene::Idle) | (SECOND, Scene::Mig) => 0,
        (SECOND, Scene::Impossible) => 250,
        (SECOND, _) => 60,
        _ => 40,
    };
    answer(rates, [percent, 5])
}

#[cfg(not(without = "memory"))]
#[unsafe(export_name = "nvmlDeviceGetMemoryInfo_v2")]
extern "C" fn memory(device: Device, memory: &mut Memory) -> u32 {
    if memory.version != size_of::<Memory>() as u32 | 2 << 24 {
        return INVALID_ARGUMENT;
    }
    let used = if suffers(device, Scene::Impossible) { 99 * GIB } else { 3 * GIB };
    answer(memory, Memory { total: 16 * GIB, reserved: GIB, free: 12 * GIB, used, ..*memory })
}

#[cfg(not(without = "lists"))]
#[unsafe(export_name = "nvmlDeviceGetComputeRunningProcesses_v3")]
unsafe extern "C" fn computing(device: Device, count: &mut u32, list: *mut Process) -> u32 {
    let processes = match device {
        FIRST => vec![holding(100, 2 * GIB), holding(101, GIB)],
        _ if suffers(device, Scene::Impossible) => vec![holding(200, 99 * GIB)],
        _ => vec![holding(200, 3 * GIB)],
    };
    // SAFETY: NVML's contract.
    unsafe { answer_list(count, list, processes) }
}

#[cfg(not(without = "lists"))]
#[unsafe(export_name = "nvmlDeviceGetGraphicsRunningProcesses_v3")]
unsafe extern "C" fn drawing(device: Device, count: &mut u32, list: *mut Process) -> u32 {
    let processes = Vec::from_iter((device == FIRST).then(|| holding(102, NOT_AVAILABLE)));
    // SAFETY: NVML's contract.
    unsafe { answer_list(count, list, processes) }
}

#[cfg(not(without = "samples"))]
#[unsafe(export_name = "nvmlDeviceGetProcessUtilization")]
unsafe extern "C" fn samples(device: Device, list: *mut Sample, count: &mut u32, seen: u64) -> u32 {
    let sample =
        |pid, age: u64, rate| Sample { pid, stamp: seen + 9 - age, rates: [rate, 1, 2, 3] };
    let samples = match (device, SCENE) {
        (_, Scene::Idle) => return NOT_FOUND,
        // Process 99 has ended.
        (FIRST, _) => {
            vec![sample(100, 0, 30), sample(100, 5, 90), sample(99, 5, 7), sample(102, 0, 10)]
        }
        (_, Scene::Impossible) => vec![sample(200, 0, 250)],
        _ => vec![sample(200, 0, 60)],
    };
    // SAFETY: NVML's contract.
    unsafe { answer_list(count, list, samples) }
}
