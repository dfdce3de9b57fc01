//! A small orchestrator for a CPU and GPU fleet, which `docs/embedding.md` walks through.
//!
//! It runs each container as a real process, and those processes are all the state that it keeps.

use std::collections::HashMap;
use std::process::{Child, Command};
use std::time::Duration;

use allotter::{
    AppSpec, AskSpec, Config, Constraint, Container, ContainerId, Event, Events, GangSpec, Handle,
    Limit, NodeSpec, QueueConfig, ReleaseReason, ResourceType, Resources, Runtime,
};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Three teams. The web team weighs most, and `ml` may hold so many GPUs.
fn teams(ml_gpus: f64) -> (Config, ResourceType) {
    let mut config = Config::new().shards(2).list_containers(true).confirm_stops(true);
    let gpu = config.gpus();
    let config = config
        .queue(QueueConfig::new("web").weight(3.0))
        .queue(QueueConfig::new("ml").max(Limit::unlimited().with_gpus(gpu, ml_gpus)))
        .queue(QueueConfig::new("batch").max(Resources::new(16_384, 8)));
    (config, gpu)
}

/// Four racks, each with a small node and a GPU node.
fn add_nodes(handle: &Handle, gpu: ResourceType) -> Result {
    for rack in ["a", "b", "c", "d"] {
        let (small, large) = (Resources::new(32_768, 16), Resources::new(262_144, 64));
        handle.add_node(&NodeSpec::new(small).name(format!("cpu-{rack}")).rack(rack))?;
        let large = NodeSpec::new(large.with_gpus(gpu, 8.0)).gpu_model("H100");
        handle.add_node(&large.name(format!("gpu-{rack}")).rack(rack))?;
    }
    Ok(())
}

/// Each ask's tag is how long its processes run, in milliseconds.
fn submit_work(runtime: &Runtime, gpu: ResourceType) -> Result {
    let (handle, now) = (runtime.handle(), runtime.clock().now());

    let site = handle.submit(&AppSpec::new().name("site").queue("web"), now)?;
    let replicas = AskSpec::new(Resources::new(2048, 0).with_cores(0.5)).count(3).tag(60_000);
    handle.ask(site, &replicas.constraint(Constraint::max_per("rack", 1)), now)?;

    let worker = AskSpec::new(Resources::new(131_072, 32).with_gpus(gpu, 8.0)).tag(60_000);
    for (name, urgency) in [("train-large", 1), ("train-small", 0)] {
        let app = handle.submit(&AppSpec::new().name(name).queue("ml").urgency(urgency), now)?;
        handle.ask_gang(app, &GangSpec::new().members(worker.clone().count(2)), now)?;
    }

    let etl = handle.submit(&AppSpec::new().name("etl").queue("batch"), now)?;
    handle.ask(etl, &AskSpec::new("4 GB, 2 cores".parse()?).count(12).tag(200), now)?;
    Ok(())
}

struct Orchestrator {
    runtime: Runtime,
    events: Events,
    processes: Processes,
}

#[derive(Default)]
struct Processes(HashMap<ContainerId, Child>);

impl Processes {
    fn start(&mut self, container: Container) -> Result {
        let devices: Vec<_> = container.gpus().indices().map(|it| it.to_string()).collect();
        let child = Command::new("sleep")
            .arg((container.tag() as f64 / 1000.0).to_string())
            .env("CUDA_VISIBLE_DEVICES", devices.join(","))
            .spawn()?;
        self.0.insert(container.id(), child);
        Ok(())
    }

    fn stop(&mut self, container: ContainerId) -> Result {
        if let Some(mut child) = self.0.remove(&container) {
            child.kill()?;
            child.wait()?;
        }
        Ok(())
    }

    fn take_ended(&mut self) -> Vec<ContainerId> {
        let ended = self.0.extract_if(|_, child| !matches!(child.try_wait(), Ok(None)));
        ended.map(|(container, _)| container).collect()
    }
}

impl Drop for Processes {
    fn drop(&mut self) {
        self.0.values_mut().for_each(|child| _ = child.kill().and_then(|()| child.wait()));
    }
}

impl Orchestrator {
    fn handle(&self) -> &Handle {
        self.runtime.handle()
    }

    fn follow(&mut self, event: Event) -> Result {
        let (handle, now) = (self.runtime.handle(), self.runtime.clock().now());
        println!("{}", handle.describe(&event));
        match event {
            Event::Granted(container) => self.processes.start(container)?,
            Event::MustStop(container, _) => {
                self.processes.stop(container.id())?;
                handle.release(container.id())?;
            }
            Event::Released(container, ReleaseReason::NodeLost) => {
                self.processes.stop(container.id())?;
                // The engine replaces a gang's members by itself.
                if let Some(ask) = container.ask().filter(|_| !container.is_essential()) {
                    handle.add(ask, 1, now)?;
                }
            }
            Event::ShardDied(shard) => return Err(format!("{shard} died").into()),
            _ => {}
        }
        Ok(())
    }

    /// Follows events and releases what has ended, until the engine says that it is so.
    fn run_until(&mut self, is_so: impl Fn(&Handle) -> Result<bool>) -> Result {
        loop {
            let is_done = is_so(self.handle())?;
            while let Some(event) = self.events.recv_timeout(Duration::from_millis(10)) {
                self.follow(event)?;
            }
            if is_done {
                return Ok(());
            }
            for container in self.processes.take_ended() {
                self.handle().release(container)?;
            }
        }
    }

    /// The processes run on, and a new engine takes over from the saved state.
    fn restart(mut self, config: Config) -> Result<Self> {
        self.runtime.pause();
        self.run_until(|_| Ok(true))?;
        self.runtime.pause();
        let saved: Vec<u8> = self.handle().save(self.runtime.clock().now())?;
        self.runtime.shutdown();

        let (runtime, events, restored) = Runtime::builder(config).restore(&saved)?;
        let renamed = self.processes.0.drain().map(|(old, it)| (restored.containers()[&old], it));
        Ok(Self { runtime, events, processes: Processes(renamed.collect()) })
    }
}

/// The containers of the app with this name.
fn containers_of(handle: &Handle, name: &str) -> Result<Vec<Container>> {
    let app = handle.apps().into_iter().find(|app| app.name() == name).ok_or("no such app")?;
    let all = handle.containers()?.into_iter().map(|status| *status.container());
    Ok(all.filter(|container| container.app() == app.id()).collect())
}

fn main() -> Result {
    let (config, gpu) = teams(16.0);
    let (runtime, events) = Runtime::start(config)?;
    runtime.pause();
    add_nodes(runtime.handle(), gpu)?;
    submit_work(&runtime, gpu)?;
    runtime.resume();
    let mut fleet = Orchestrator { runtime, events, processes: Processes::default() };
    let runs = |name, count| move |it: &Handle| Ok(containers_of(it, name)?.len() == count);
    fleet.run_until(runs("site", 3))?;
    fleet.run_until(runs("train-large", 2))?;
    for (app, reason) in fleet.handle().why_all_pending() {
        println!("-- {} waits: {reason}", fleet.handle().status(app)?.name());
    }

    println!("-- a node of the site fails, and later comes back");
    let node = fleet.handle().node_status(containers_of(fleet.handle(), "site")?[0].node())?;
    fleet.handle().remove_node(node.id())?;
    fleet.run_until(|handle| Ok(handle.node_status(node.id()).is_err()))?;
    fleet.run_until(runs("site", 3))?;
    let (name, rack) = node.name().zip(node.rack()).ok_or("it has both")?;
    fleet.handle().add_node(&NodeSpec::new(node.size().clone()).name(name).rack(rack))?;

    println!("-- the ml team's quota is doubled");
    fleet.handle().reload(teams(32.0).0)?;
    fleet.run_until(runs("train-small", 2))?;

    println!("-- the orchestrator restarts");
    let mut fleet = fleet.restart(teams(32.0).0)?;
    fleet.run_until(|handle| {
        let waits = handle.asks().iter().any(|ask| ask.pending() > 0);
        Ok(!waits && containers_of(handle, "etl")?.is_empty())
    })?;
    for node in fleet.handle().nodes() {
        let free = teams(32.0).0.show_size(&node.free());
        println!("-- {} has {free} free", node.name().unwrap_or_default());
    }
    assert_eq!(fleet.processes.0.len(), 3 + 2 + 2, "the site and both gangs still run");

    for app in fleet.handle().apps() {
        fleet.handle().finish(app.id())?;
    }
    fleet.run_until(|handle| Ok(handle.containers()?.is_empty()))?;
    assert!(fleet.processes.0.is_empty());
    Ok(())
}

#[test]
#[cfg(unix)]
fn it_runs_to_its_end() -> Result {
    main()
}
