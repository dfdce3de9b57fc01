//! Promise 7, lock-free: a thread that is frozen at any access to shared state does not stop the
//! other shards from granting. And a shard that is killed at any access can be retired.

#![cfg(all(allotter_hooks, not(loom)))]

mod coverage;
mod frozen_caller;
mod frozen_runtime;
mod frozen_shard;
mod gangs;
mod killed_shard;
mod masters_and_users;
mod opportunistic;
mod placing;
mod preemption;
mod resizes;
mod scene;
