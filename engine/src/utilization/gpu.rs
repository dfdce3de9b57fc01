//! What is measured on one GPU. Every figure can be unknown, and an unknown one is never 0.

fn if_fraction(value: f32) -> Option<f32> {
    // `abs` turns -0.0 into 0.0.
    (0.0..=1.0).contains(&value).then_some(value.abs())
}

/// One device at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct GpuReading {
    index: u32,
    model: Option<String>,
    utilization: Option<f32>,
    memory: Option<GpuMemory>,
    processes: Option<Vec<GpuProcess>>,
}

impl GpuReading {
    /// The node's device number `index`, of which nothing is known yet.
    pub fn new(index: u32) -> Self {
        Self { index, model: None, utilization: None, memory: None, processes: None }
    }

    /// Sets the product's name.
    #[must_use]
    pub fn with_model(mut self, model: impl Into<String>) -> Self {
        self.model = Some(model.into());
        self
    }

    /// Sets how busy it is. Anything but a fraction from 0 to 1 makes that unknown.
    #[must_use]
    pub fn with_utilization(mut self, fraction: f32) -> Self {
        self.utilization = if_fraction(fraction);
        self
    }

    /// Sets its memory, in MB. A total of 0, or parts that exceed the total, make that unknown.
    #[must_use]
    pub fn with_memory(mut self, used_mb: u64, free_mb: u64, total_mb: u64) -> Self {
        let fits = used_mb.checked_add(free_mb).is_some_and(|parts| parts <= total_mb);
        self.memory = (fits && total_mb > 0).then_some(GpuMemory { used_mb, free_mb, total_mb });
        self
    }

    /// Sets the processes that use it.
    #[must_use]
    pub fn with_processes(mut self, processes: impl IntoIterator<Item = GpuProcess>) -> Self {
        self.processes = Some(processes.into_iter().collect());
        self
    }

    /// Its number on the node, from 0.
    pub fn index(&self) -> u32 {
        self.index
    }

    /// The product's name.
    pub fn model(&self) -> Option<&str> {
        self.model.as_deref()
    }

    /// The fraction of the time in which it ran a kernel, from 0 to 1.
    pub fn utilization(&self) -> Option<f32> {
        self.utilization
    }

    /// Its memory.
    pub fn memory(&self) -> Option<GpuMemory> {
        self.memory
    }

    /// The processes that use it. An empty list means that there are none.
    pub fn processes(&self) -> Option<&[GpuProcess]> {
        self.processes.as_deref()
    }
}

/// A device's memory. What the driver reserves for itself is neither used nor free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct GpuMemory {
    used_mb: u64,
    free_mb: u64,
    total_mb: u64,
}

impl GpuMemory {
    /// What processes hold, in MB.
    pub fn used_mb(&self) -> u64 {
        self.used_mb
    }

    /// What a process could still get, in MB.
    pub fn free_mb(&self) -> u64 {
        self.free_mb
    }

    /// What is installed, in MB.
    pub fn total_mb(&self) -> u64 {
        self.total_mb
    }
}

/// One process's use of one device.
#[derive(Clone, Debug, PartialEq)]
pub struct GpuProcess {
    pid: u32,
    utilization: Option<f32>,
    memory_mb: Option<u64>,
}

impl GpuProcess {
    /// A process of whose use nothing is known yet.
    pub fn new(pid: u32) -> Self {
        Self { pid, utilization: None, memory_mb: None }
    }

    /// Sets how busy it keeps the device. Anything but a fraction from 0 to 1 makes that unknown.
    #[must_use]
    pub fn with_utilization(mut self, fraction: f32) -> Self {
        self.utilization = if_fraction(fraction);
        self
    }

    /// Sets the device memory that it holds, in MB.
    #[must_use]
    pub fn with_memory_mb(mut self, memory_mb: u64) -> Self {
        self.memory_mb = Some(memory_mb);
        self
    }

    /// Its process id, as the driver gives it.
    pub fn pid(&self) -> u32 {
        self.pid
    }

    /// How busy it keeps the device, from 0 to 1.
    pub fn utilization(&self) -> Option<f32> {
        self.utilization
    }

    /// The device memory that it holds, in MB.
    pub fn memory_mb(&self) -> Option<u64> {
        self.memory_mb
    }
}
