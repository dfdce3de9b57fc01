//! Calls on nodes. Each takes effect in the next pass of the node's shard, and has an event.

use std::ffi::c_char;

use crate::boundary::{Code, place, required, write_text};
use crate::engines::{on_host, with_host};
use crate::specs::NodeSpec;

/// A node's id, masked with this, is a small number from 0 that suits an array. It is used again once the node has gone.
pub const ALLOTTER_NODE_INDEX_MASK: u64 = 0xf_ffff;

/// Adds a node. Like the next three calls, it takes effect in its shard's next pass, and has an event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_add_node(
    engine: u64,
    spec: *const NodeSpec,
    node: *mut u64,
) -> Code {
    on_host(engine, |host| {
        // SAFETY: the contract in the header.
        let (spec, node) = unsafe { (required(spec.as_ref())?.read(host)?, place(node)?) };
        node.write(host.ids.of_node(host.handle.add_node(&spec)?));
        Ok(())
    })
}

/// Gives the node no more containers.
#[unsafe(no_mangle)]
pub extern "C" fn allotter_drain_node(engine: u64, node: u64) -> Code {
    on_host(engine, |host| Ok(host.handle.drain_node(host.node(node)?)?))
}

/// Ends a drain.
#[unsafe(no_mangle)]
pub extern "C" fn allotter_resume_node(engine: u64, node: u64) -> Code {
    on_host(engine, |host| Ok(host.handle.resume_node(host.node(node)?)?))
}

/// Removes a node that is drained or lost, and releases its containers.
#[unsafe(no_mangle)]
pub extern "C" fn allotter_remove_node(engine: u64, node: u64) -> Code {
    on_host(engine, |host| Ok(host.handle.remove_node(host.node(node)?)?))
}

/// A node's name, which outlasts it for a while, so that its last events can show it. It is empty if it has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn allotter_node_name(
    engine: u64,
    node: u64,
    buffer: *mut c_char,
    capacity: usize,
    needed: *mut usize,
) -> Code {
    with_host(engine, |host| {
        let name = host
            .handle
            .node_name(host.ids.to_node(node))
            .map_or_else(|| host.node(node).map(|_| String::new()), Ok)?;
        // SAFETY: the contract in the header.
        unsafe { write_text(&name, buffer, capacity, needed) }
    })
}
