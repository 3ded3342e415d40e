//! Counting for each dispatch, and sampling whole GPUs.

mod catalogue;

use std::sync::Mutex;

use super::buffers::{self, Buffer};
use super::contexts::{self, Context};
use super::span::Payload;
use super::{Status, abi, agents, ensure, registration, status};
use crate::api::{List, Out, Ptr};
use crate::process::lock;
use catalogue::Counter;

type Data = abi::rocprofiler_dispatch_counting_service_data_t;
type Record = abi::rocprofiler_counter_record_t;
type Select = extern "C" fn(Data, &mut u64, &mut u64, Ptr);
type Report = extern "C" fn(Data, *const Record, usize, u64, Ptr);
type Choose = extern "C" fn(u64, u64, extern "C" fn(u64, u64) -> Status, Ptr);

const CONFLICT: Status = abi::ROCPROFILER_STATUS_ERROR_AGENT_DISPATCH_CONFLICT;

/// A context counts in one way only.
pub enum Counting {
    Dispatches {
        select: (Select, Ptr),
        report: (Report, Ptr),
    },
    Devices(Mutex<Vec<Sampler>>),
}

#[derive(Clone)]
pub struct Sampler {
    agent: u64,
    buffer: Option<&'static Buffer>,
    choose: (Choose, Ptr),
    config: Option<Config>,
    samples: u64,
}

#[derive(Clone)]
struct Config {
    agent: u64,
    counters: Vec<&'static Counter>,
}

static CONFIGS: Mutex<Vec<Option<Config>>> = Mutex::new(Vec::new());

fn find_config(handle: u64) -> Result<Config, Status> {
    let found = lock(&CONFIGS).get(handle.wrapping_sub(1) as usize).cloned();
    found
        .flatten()
        .ok_or(abi::ROCPROFILER_STATUS_ERROR_PROFILE_NOT_FOUND)
}

impl Config {
    /// Derived counters spend their inputs' slots.
    fn fits_one_pass(&self) -> bool {
        let mut used: Vec<_> = self
            .counters
            .iter()
            .flat_map(|counter| counter.hardware_counters())
            .collect();
        used.sort_by_key(|counter| counter.id);
        used.dedup_by_key(|counter| counter.id);
        let mut blocks = used.chunk_by(|one, other| one.block == other.block);
        blocks.all(|counters| {
            counters[0]
                .block
                .is_none_or(|block| counters.len() <= block.limit)
        })
    }

    fn read(&self, load: u64, dispatch_id: u64, user: u64) -> Vec<Record> {
        let readings = self
            .counters
            .iter()
            .flat_map(|counter| counter.readings(load));
        let record = |(id, counter_value)| Record {
            id,
            counter_value,
            dispatch_id,
            user_data: abi::rocprofiler_user_data_t { value: user },
            agent_id: agents::id(self.agent),
        };
        readings.map(record).collect()
    }
}

pub fn counts_dispatches(context: &Context) -> bool {
    matches!(context.counting.get(), Some(Counting::Dispatches { .. }))
}

fn samplers(context: &Context) -> Option<&Mutex<Vec<Sampler>>> {
    match context.counting.get()? {
        Counting::Devices(samplers) => Some(samplers),
        Counting::Dispatches { .. } => None,
    }
}

/// A context is about to start.
pub fn start(context: &Context) -> Result<(), Status> {
    let conflicts = counts_dispatches(context) && contexts::active().any(counts_dispatches);
    ensure(!conflicts, abi::ROCPROFILER_STATUS_ERROR_CONTEXT_CONFLICT)?;
    if registration::is_hsa_loaded() {
        ask_for_configs(context);
    }
    Ok(())
}

/// Contexts that were started before HSA begin to sample now.
pub fn hsa_loaded() {
    contexts::active().for_each(ask_for_configs);
}

fn ask_for_configs(context: &Context) {
    extern "C" fn set_config(context: u64, config: u64) -> Status {
        status(|| {
            let config = find_config(config)?;
            let samplers = samplers(contexts::find(context)?).ok_or(CONFLICT)?;
            let mut samplers = lock(samplers);
            let sampler = samplers
                .iter_mut()
                .find(|sampler| sampler.agent == config.agent);
            sampler
                .ok_or(abi::ROCPROFILER_STATUS_ERROR_AGENT_MISMATCH)?
                .config = Some(config.clone());
            Ok(())
        })
    }
    let listed = samplers(context).map(|samplers| lock(samplers).clone());
    for Sampler {
        agent,
        choose: (choose, data),
        ..
    } in listed.unwrap_or_default()
    {
        choose(context.handle(), agent, set_config, data);
    }
}

pub struct CountedDispatch {
    config: Config,
    report: (Report, Ptr),
    info: abi::rocprofiler_kernel_dispatch_info_t,
    /// The internal and external correlation ids.
    ids: [u64; 2],
    user: u64,
}

impl CountedDispatch {
    /// Asks the tool which counters it wants for a dispatch, if any.
    pub fn select(
        context: &Context,
        ids: [u64; 2],
        info: abi::rocprofiler_kernel_dispatch_info_t,
    ) -> Option<Self> {
        let &Counting::Dispatches {
            select: (select, data),
            report,
        } = context.counting.get()?
        else {
            return None;
        };
        let (mut config, mut user) = (0, 0);
        select(describe(ids, info, 0, 0), &mut config, &mut user, data);
        let config = find_config(config).ok()?;
        if config.agent != info.agent_id.handle {
            crate::fatal("a tool chose the counter config of another agent");
        }
        Some(Self {
            config,
            report,
            info,
            ids,
            user,
        })
    }

    pub fn report(self, start: u64, end: u64) {
        let size = |triple: abi::rocprofiler_dim3_t| [triple.x, triple.y, triple.z];
        let axes = size(self.info.grid_size)
            .into_iter()
            .zip(size(self.info.workgroup_size));
        let blocks = axes
            .map(|(grid, block)| u64::from(grid.div_ceil(block)))
            .product();
        let mut records = self.config.read(blocks, self.info.dispatch_id, self.user);
        let (report, data) = self.report;
        report(
            describe(self.ids, self.info, start, end),
            records.as_ptr(),
            records.len(),
            self.user,
            data,
        );
        records.fill(Record::default());
        std::hint::black_box(records);
    }
}

fn describe(
    [internal, value]: [u64; 2],
    dispatch_info: abi::rocprofiler_kernel_dispatch_info_t,
    start: u64,
    end: u64,
) -> Data {
    let external = abi::rocprofiler_user_data_t { value };
    Data {
        size: size_of::<Data>() as u64,
        correlation_id: abi::rocprofiler_async_correlation_id_t { internal, external },
        start_timestamp: start,
        end_timestamp: end,
        dispatch_info,
    }
}

/// A config's id on input is extended.
#[unsafe(no_mangle)]
extern "C" fn rocprofiler_create_counter_config(
    agent: u64,
    ids: List<u64>,
    count: usize,
    handle: Out<u64>,
) -> Status {
    status(|| {
        agents::gpu_index(agent).ok_or(abi::ROCPROFILER_STATUS_ERROR_AGENT_NOT_FOUND)?;
        let mut counters = match handle.get() {
            Some(0) | None => Vec::new(),
            Some(extended) => find_config(extended)?.counters,
        };
        for id in ids.to_vec(count) {
            if !counters.iter().any(|counter| counter.id == id) {
                counters.push(catalogue::find(id)?);
            }
        }
        let config = Config { agent, counters };
        ensure(
            config.fits_one_pass(),
            abi::ROCPROFILER_STATUS_ERROR_EXCEEDS_HW_LIMIT,
        )?;
        let mut configs = lock(&CONFIGS);
        configs.push(Some(config));
        handle.set(configs.len() as u64);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_destroy_counter_config(handle: u64) -> Status {
    status(|| find_config(handle).map(|_| lock(&CONFIGS)[handle as usize - 1] = None))
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_configure_callback_dispatch_counting_service(
    context: u64,
    select: Select,
    select_data: Ptr,
    report: Report,
    report_data: Ptr,
) -> Status {
    let counting = Counting::Dispatches {
        select: (select, select_data),
        report: (report, report_data),
    };
    status(|| {
        contexts::configurable(context)?
            .counting
            .set(counting)
            .map_err(|_| CONFLICT)
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_configure_device_counting_service(
    context: u64,
    buffer: u64,
    agent: u64,
    choose: Choose,
    data: Ptr,
) -> Status {
    status(|| {
        let context = contexts::configurable(context)?;
        agents::gpu_index(agent).ok_or(abi::ROCPROFILER_STATUS_ERROR_AGENT_NOT_FOUND)?;
        let buffer = (buffer != 0).then(|| buffers::find(buffer)).transpose()?;
        context
            .counting
            .get_or_init(|| Counting::Devices(Mutex::default()));
        let sampler = Sampler {
            agent,
            buffer,
            choose: (choose, data),
            config: None,
            samples: 0,
        };
        lock(samplers(context).ok_or(CONFLICT)?).push(sampler);
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn rocprofiler_sample_device_counting_service(
    context: u64,
    user: u64,
    _flags: u32,
    output: Out<Record>,
    count: Out<usize>,
) -> Status {
    status(|| {
        let context = contexts::find(context)?;
        ensure(
            !registration::is_ending(),
            abi::ROCPROFILER_STATUS_ERROR_FINALIZED,
        )?;
        ensure(
            context.is_active(),
            abi::ROCPROFILER_STATUS_ERROR_CONTEXT_NOT_STARTED,
        )?;
        let samplers = samplers(context).ok_or(abi::ROCPROFILER_STATUS_ERROR_CONTEXT_INVALID)?;
        ensure(
            registration::is_hsa_loaded(),
            abi::ROCPROFILER_STATUS_ERROR_HSA_NOT_LOADED,
        )?;
        let records: Vec<_> = lock(samplers)
            .iter_mut()
            .flat_map(|sampler| sampler.sample(user))
            .collect();
        if !output.is_null() {
            let room = count.get().unwrap_or(0);
            count.set(records.len());
            ensure(
                records.len() <= room,
                abi::ROCPROFILER_STATUS_ERROR_OUT_OF_RESOURCES,
            )?;
            output.fill(records);
        }
        Ok(())
    })
}

impl Sampler {
    fn sample(&mut self, user: u64) -> Vec<Record> {
        self.samples += 1;
        let records = self
            .config
            .as_ref()
            .map(|config| config.read(self.samples, 0, user));
        let records = records.unwrap_or_default();
        if let Some(buffer) = self.buffer {
            for record in &records {
                let (category, kind) = (
                    abi::ROCPROFILER_BUFFER_CATEGORY_COUNTERS,
                    abi::ROCPROFILER_COUNTER_RECORD_VALUE,
                );
                buffer.push(
                    category,
                    kind,
                    Payload::without_size(*record),
                    size_of::<Record>(),
                );
            }
        }
        records
    }
}
