//! A tool that reads kernels from a buffer, and the counter `SQ_WAVES` around each.
//!
//! ```sh
//! cargo build --release --no-default-features --example count_waves
//! ROCP_TOOL_LIBRARIES=$PWD/target/release/examples/libcount_waves.so ./app
//! ```

#![forbid(unsafe_code)]

use std::collections::{BTreeMap, HashMap};
use std::error::Error;
use std::ffi::CStr;
use std::sync::{Mutex, OnceLock};

use rocscope::backend::{
    AgentId, Buffer, BufferKind, BufferPolicy, BufferRecord, CounterConfig, CounterRecord,
    DispatchId, Registration, Setup, Tool, register_tool,
};

const BUFFER_BYTES: usize = 16 << 10;

#[derive(Default)]
struct Row {
    work_items: u64,
    nanoseconds: u64,
    waves: f64,
}

#[derive(Default)]
struct CountWaves {
    buffer: OnceLock<Buffer>,
    configs: Mutex<HashMap<AgentId, Option<CounterConfig>>>,
    rows: Mutex<BTreeMap<DispatchId, Row>>,
}

impl CountWaves {
    fn update(&self, id: DispatchId, change: impl FnOnce(&mut Row)) {
        change(self.rows.lock().unwrap().entry(id).or_default());
    }
}

fn wave_counter(gpu: AgentId) -> Option<CounterConfig> {
    let mut counters = gpu.counters().ok()?.into_iter();
    let waves =
        counters.find(|counter| counter.info().is_ok_and(|info| info.name == "SQ_WAVES"))?;
    CounterConfig::new(gpu, &[waves]).ok()
}

impl Tool for CountWaves {
    const NAME: &CStr = c"count_waves";

    fn configure(_: &Registration) -> Option<Self> {
        Some(Self::default())
    }

    fn initialize(&'static self, setup: &Setup) -> Result<(), Box<dyn Error>> {
        let context = setup.create_context()?;

        let policy = BufferPolicy::LOSSLESS;
        let buffer =
            setup.create_buffer(context, BUFFER_BYTES, BUFFER_BYTES / 2, policy, |batch| {
                for record in batch.records().filter_map(BufferRecord::kernel_dispatch) {
                    let dispatch = record.dispatch;
                    self.update(dispatch.dispatch_id, |row| {
                        row.work_items = dispatch.grid_size.map(u64::from).iter().product();
                        row.nanoseconds = dispatch.end - dispatch.start;
                    });
                }
            })?;
        self.buffer.get_or_init(|| buffer);
        setup.assign_callback_thread(buffer, setup.create_callback_thread()?)?;
        setup.trace_to_buffer(context, BufferKind::KERNEL_DISPATCH, None, buffer)?;

        setup.count_dispatches(
            context,
            |counted, _| {
                let gpu = counted.dispatch.agent;
                *self
                    .configs
                    .lock()
                    .unwrap()
                    .entry(gpu)
                    .or_insert_with(|| wave_counter(gpu))
            },
            |counted, records, _| {
                // There is one record for each shader engine of each die.
                let waves = records.iter().map(CounterRecord::value).sum();
                self.update(counted.dispatch.dispatch_id, |row| row.waves = waves);
            },
        )?;

        Ok(context.start()?)
    }

    fn finalize(&'static self) {
        if let Some(Err(error)) = self.buffer.get().map(|buffer| buffer.flush()) {
            eprintln!("count_waves: {error}");
        }
        for (id, row) in self.rows.lock().unwrap().iter() {
            let Row {
                work_items,
                nanoseconds,
                waves,
            } = row;
            eprintln!(
                "count_waves: dispatch {id}: {work_items} work-items, {waves} waves, {nanoseconds} ns"
            );
        }
    }
}

register_tool!(CountWaves);
