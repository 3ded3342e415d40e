//! Allocations, copies and memsets. No bytes move.

use super::error::{Error, Result};
use super::work::{Transfer, Work};
use super::{device, stream};
use crate::api::{self, CopyKind, Out, PointerAttributes, Ptr, Stream};
use crate::gpu::memory::Place;
use crate::sdk::agents;

fn allocate_on(agent: u64, address: Out<Ptr>, bytes: usize) -> Result {
    super::start_hsa();
    api::hsa_amd_memory_pool_allocate(agent, bytes, 0, address);
    Ok(())
}

pub fn allocate(address: Out<Ptr>, bytes: usize) -> Result {
    allocate_on(agents::gpu(device::current_gpu()), address, bytes)
}

pub fn allocate_pinned(address: Out<Ptr>, bytes: usize, _flags: u32) -> Result {
    allocate_on(agents::CPU, address, bytes)
}

pub fn free(address: Ptr) -> Result {
    if address == Ptr::NULL {
        return Ok(());
    }
    if Place::of(address) == Place::Pageable {
        return Err(Error::InvalidValue);
    }
    stream::synchronize_device()?;
    api::hsa_amd_memory_pool_free(address);
    Ok(())
}

pub fn attributes(attributes: Out<PointerAttributes>, address: Ptr) -> Result {
    let (memory_type, device, device_pointer, host_pointer) = match Place::of(address) {
        Place::Pageable => (0, -2, Ptr::NULL, Ptr::NULL),
        Place::Pinned => (1, 0, address, address),
        Place::Gpu(gpu) => (2, device::of_gpu(gpu), address, Ptr::NULL),
    };
    attributes.set(PointerAttributes {
        memory_type,
        device,
        device_pointer,
        host_pointer,
        ..Default::default()
    });
    Ok(())
}

pub fn copy_async(to: Ptr, from: Ptr, bytes: usize, kind: CopyKind, stream: Stream) -> Result {
    let transfer = Transfer {
        to,
        from,
        bytes,
        kind,
    };
    stream::enqueue(stream, |_| Ok(Work::Copy(transfer)))
}

pub fn copy_and_wait(to: Ptr, from: Ptr, bytes: usize, kind: CopyKind, stream: Stream) -> Result {
    copy_async(to, from, bytes, kind, stream)?;
    stream::synchronize(stream)
}

pub fn copy(to: Ptr, from: Ptr, bytes: usize, kind: CopyKind) -> Result {
    copy_and_wait(to, from, bytes, kind, Stream::NULL)
}

pub fn copy_rectangle(
    to: Ptr,
    _to_pitch: usize,
    from: Ptr,
    _from_pitch: usize,
    width: usize,
    height: usize,
    kind: CopyKind,
    stream: Stream,
) -> Result {
    copy_async(to, from, width * height, kind, stream)
}

pub fn copy_peer(to: Ptr, _: i32, from: Ptr, _: i32, bytes: usize) -> Result {
    copy(to, from, bytes, CopyKind::DeviceToDevice)
}

pub fn copy_peer_async(to: Ptr, _: i32, from: Ptr, _: i32, bytes: usize, stream: Stream) -> Result {
    copy_async(to, from, bytes, CopyKind::DeviceToDevice, stream)
}

pub fn fill_async(to: Ptr, value: i32, bytes: usize, stream: Stream) -> Result {
    let value = value as u32;
    stream::enqueue(stream, |_| Ok(Work::Fill { to, value, bytes }))
}

pub fn fill(to: Ptr, value: i32, bytes: usize) -> Result {
    fill_async(to, value, bytes, Stream::NULL)
}
