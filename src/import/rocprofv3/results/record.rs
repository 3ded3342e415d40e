//! The fields that a record of any list may have.

use crate::import::json::{Cursor, Fault, Scalar};
use crate::import::rocprofv3::names;
use crate::trace::{Flags, Span};

#[derive(Default)]
pub struct Record<'a> {
    pub kind: usize,
    pub operation: usize,
    start: Option<u64>,
    end: Option<u64>,
    pub tid: u32,
    pub correlation: u64,
    pub external_correlation: u64,
    pub stream: Option<u64>,
    pub agent: u64,
    pub queue: u32,
    pub flags: Flags,

    pub status: u64,
    pub arguments: Option<Cursor<'a>>,

    pub kernel_id: Option<u64>,
    pub dispatch_id: u64,
    pub grid: [u32; 3],
    pub workgroup: [u32; 3],
    pub private_segment_size: u32,
    pub group_segment_size: u32,
    pub counter_values: Option<Cursor<'a>>,

    pub graph_exec_id: u64,
    pub ordinal: u32,
    pub dispatch_count: u32,

    pub source: u64,
    pub destination: u64,
    pub bytes: u64,
    pub address: u64,
    pub end_address: u64,
    pub count: u64,
    pub scratch_flags: u32,

    pub added: Added<'a>,
}

/// What only rocscope writes.
#[derive(Default)]
pub struct Added<'a> {
    pub name: Option<Scalar<'a>>,
    pub range: Option<Scalar<'a>>,
    pub is_memset: bool,
    pub are_bytes_unknown: bool,
    pub graph: Option<u64>,
    pub node: Option<[Scalar<'a>; 2]>,
    pub transfer: Option<Cursor<'a>>,
    pub rccl: Option<Cursor<'a>>,
}

impl<'a> Record<'a> {
    pub fn parse(cursor: &mut Cursor<'a>) -> Result<Self, Fault> {
        let mut record = Self::default();
        record.read(cursor)?;
        Ok(record)
    }

    pub fn span(&self) -> Option<Span> {
        Some(Span {
            start: self.start?,
            end: self.end?,
        })
    }

    fn read(&mut self, cursor: &mut Cursor<'a>) -> Result<(), Fault> {
        cursor.object(|key, cursor| {
            match key {
                b"dispatch_info" | b"dispatch_data" => self.read(cursor)?,
                b"correlation_id" => {
                    let [internal, external] = cursor.fields([b"internal", b"external"])?;
                    (self.correlation, self.external_correlation) =
                        (internal.u64(), external.u64());
                }
                b"grid_size" => self.grid = cursor.triple()?,
                b"workgroup_size" => self.workgroup = cursor.triple()?,
                b"retval" => self.status = cursor.fields([b"uint64_t_retval"])?[0].u64(),
                b"args" => self.arguments = Some(cursor.defer()?),
                b"records" => self.counter_values = Some(cursor.defer()?),
                b"graph_node" => self.added.node = Some(cursor.fields([b"id", b"match"])?),
                b"transfer" => self.added.transfer = Some(cursor.defer()?),
                b"rccl" => self.added.rccl = Some(cursor.defer()?),
                _ => self.set(key, cursor.handle()?),
            }
            Ok(())
        })
    }

    fn set(&mut self, key: &[u8], value: Scalar<'a>) {
        let is_true = value.0 == b"true";
        match key {
            b"size" => {}
            b"kind" => self.kind = value.u32() as usize,
            b"operation" => self.operation = value.u32() as usize,
            b"start_timestamp" => self.start = value.number(),
            b"end_timestamp" => self.end = value.number(),
            b"thread_id" => self.tid = value.u32(),
            b"stream_id" => self.stream = value.number(),
            b"agent_id" => self.agent = value.u64(),
            b"queue_id" => self.queue = value.u32(),
            b"kernel_id" => self.kernel_id = value.number(),
            b"dispatch_id" => self.dispatch_id = value.u64(),
            b"private_segment_size" => self.private_segment_size = value.u32(),
            b"group_segment_size" => self.group_segment_size = value.u32(),
            b"graph_exec_id" => self.graph_exec_id = value.u64(),
            b"graph_node_id" => self.ordinal = value.u32(),
            b"kernel_dispatch_count" => self.dispatch_count = value.u32(),
            b"src_agent_id" => self.source = value.u64(),
            b"dst_agent_id" => self.destination = value.u64(),
            b"bytes" | b"allocation_size" => self.bytes = value.u64(),
            b"address" | b"start_address" => self.address = value.u64(),
            b"end_address" => self.end_address = value.u64(),
            b"count" => self.count = value.u64(),
            b"flags" => self.scratch_flags = value.u32(),
            b"name" => self.added.name = Some(value),
            b"range" => self.added.range = Some(value),
            b"memset" => self.added.is_memset = is_true,
            b"bytes_unknown" => self.added.are_bytes_unknown = is_true,
            b"graph" => self.added.graph = value.number(),
            _ => self.flags.set(names::flag(key), is_true),
        }
    }
}
