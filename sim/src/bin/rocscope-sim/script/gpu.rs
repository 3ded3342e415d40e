//! Commands for devices, streams, memory and kernels.

use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::parse::{Words, unescape, unknown};
use super::{Handled, Session, Thing};
use crate::kernel::{self, Launch};
use crate::runtime::*;
use crate::{Result, number};

const BUFFER_BYTES: usize = 64 << 20;
/// Any address outside the simulator's pools is pageable memory.
const PAGEABLE: Ptr = Ptr(0x1000_0000);

pub struct Transfer {
    pub to: Ptr,
    pub from: Ptr,
    pub bytes: usize,
    pub kind: CopyKind,
}

impl Session {
    pub(super) fn gpu_command(&mut self, name: &str, words: &mut Words) -> Handled {
        match name {
            "launch" => self.launch(words)?,
            "copy" => self.copy(words)?,
            "memset" => {
                let (to, bytes) = (self.buffer("first")?, words.number()?);
                check(match words.flag("blocking") {
                    true => hipMemset(to, 0, bytes),
                    false => hipMemsetAsync(to, 0, bytes, self.stream(words)?),
                })?;
            }
            "malloc" => {
                let (name, bytes) = (words.word()?, words.number()?);
                self.define(Thing::Memory, name, make(|made| hipMalloc(made, bytes))?);
            }
            "free" => check(hipFree(self.find(Thing::Memory, words.word()?)?))?,
            "device" => {
                let device = words.number()?;
                check(hipSetDevice(device))?;
                self.device = device;
            }
            "stream" => self.create_stream(words)?,
            "use" => self.stream = self.named_stream(words.word()?)?,
            "destroy-stream" => check(hipStreamDestroy(self.named_stream(words.word()?)?))?,
            "copy-attributes" => {
                let (to, from) = (words.word()?, words.word()?);
                check(hipStreamCopyAttributes(
                    self.named_stream(to)?,
                    self.named_stream(from)?,
                ))?;
            }
            "sync" => check(match words.optional() {
                Some(name) => hipStreamSynchronize(self.named_stream(name)?),
                None => hipDeviceSynchronize(),
            })?,
            "record" => check(hipEventRecord(
                self.event(words.word()?)?,
                self.stream(words)?,
            ))?,
            "wait" => check(hipStreamWaitEvent(
                self.stream(words)?,
                self.event(words.word()?)?,
                0,
            ))?,
            "sync-event" => check(hipEventSynchronize(self.event(words.word()?)?))?,
            "host-function" => check(hipLaunchHostFunc(
                self.stream(words)?,
                mark_host_function,
                Ptr::NULL,
            ))?,
            "unload" => check(hipModuleUnload(self.find(Thing::Module, words.word()?)?))?,
            "call" => self.call(words.word()?, words.count()?)?,
            "last-error" => println!("{}", hipGetLastError()),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn create_stream(&mut self, words: &mut Words) -> Result {
        let (non_blocking, priority) = (words.flag("nonblocking"), words.option("priority"));
        let priority = priority.map(number).transpose()?;
        let stream = make(|made| match priority {
            Some(priority) => hipStreamCreateWithPriority(made, non_blocking.into(), priority),
            None if non_blocking => hipStreamCreateWithFlags(made, 1),
            None => hipStreamCreate(made),
        })?;
        self.define(Thing::Stream, words.word()?, Ptr(stream.0));
        Ok(())
    }

    fn event(&mut self, name: &str) -> Result<Ptr> {
        self.find_or_make(Thing::Event, name, || make(hipEventCreate))
    }

    /// Calls a function that does no GPU work.
    fn call(&mut self, function: &str, count: u64) -> Result {
        for _ in 0..count {
            match function {
                "hipGetDevice" => hipGetDevice(&mut 0),
                "hipGetDeviceCount" => hipGetDeviceCount(&mut 0),
                "hipSetDevice" => hipSetDevice(self.device),
                "hipGetLastError" => hipGetLastError(),
                "hipPeekAtLastError" => hipPeekAtLastError(),
                "hipEventQuery" => hipEventQuery(self.event("queried")?),
                "hipStreamQuery" => hipStreamQuery(self.stream),
                "hipStreamIsCapturing" => hipStreamIsCapturing(self.stream, &mut 0),
                other => return Err(unknown(other)),
            };
        }
        Ok(())
    }

    /// One of the current device's buffers, allocated on first use.
    pub(super) fn buffer(&mut self, which: &str) -> Result<Ptr> {
        let name = format!("{which} on {}", self.device);
        self.find_or_make(Thing::Memory, &name, || {
            make(|made| hipMalloc(made, BUFFER_BYTES))
        })
    }

    fn buffer_of_other_device(&mut self) -> Result<Ptr> {
        let own = self.device;
        self.device = i32::from(own == 0);
        check(hipSetDevice(self.device))?;
        let buffer = self.buffer("first");
        self.device = own;
        check(hipSetDevice(own)).and(buffer)
    }

    /// Reads `DIRECTION BYTES [pageable]`.
    pub(super) fn transfer(&mut self, words: &mut Words) -> Result<Transfer> {
        let device = self.buffer("first")?;
        let host = match words.flag("pageable") {
            true => PAGEABLE,
            false => self.find_or_make(Thing::Memory, "pinned on host", || {
                make(|made| hipHostMalloc(made, BUFFER_BYTES, 0))
            })?,
        };
        let (to, from, kind) = match words.word()? {
            "h2d" => (device, host, CopyKind::HostToDevice),
            "d2h" => (host, device, CopyKind::DeviceToHost),
            "h2h" => (host, PAGEABLE, CopyKind::HostToHost),
            "d2d" => (self.buffer("second")?, device, CopyKind::DeviceToDevice),
            "peer" => (self.buffer_of_other_device()?, device, CopyKind::Default),
            other => return Err(unknown(other)),
        };
        Ok(Transfer {
            to,
            from,
            bytes: words.number()?,
            kind,
        })
    }

    fn copy(&mut self, words: &mut Words) -> Result {
        let (stream, via) = (self.stream(words)?, words.option("via"));
        let Transfer {
            to,
            from,
            bytes,
            kind,
        } = self.transfer(words)?;
        let (own, other) = (self.device, i32::from(self.device == 0));
        check(match via.unwrap_or("hipMemcpyAsync") {
            "hipMemcpyAsync" => hipMemcpyAsync(to, from, bytes, kind, stream),
            "hipMemcpy" => hipMemcpy(to, from, bytes, kind),
            "hipMemcpyWithStream" => hipMemcpyWithStream(to, from, bytes, kind, stream),
            "hipMemcpy2DAsync" => {
                hipMemcpy2DAsync(to, bytes, from, bytes, bytes / 4, 4, kind, stream)
            }
            "hipMemcpyPeer" => hipMemcpyPeer(to, other, from, own, bytes),
            "hipMemcpyPeerAsync" => hipMemcpyPeerAsync(to, other, from, own, bytes, stream),
            other => return Err(unknown(other)),
        })
    }

    /// Reads a kernel's options. A module's kernel is loaded on first use.
    pub(super) fn kernel(
        &mut self,
        words: &mut Words,
        tag: u64,
        from_module: bool,
    ) -> Result<Launch> {
        let default = if from_module {
            "from_module"
        } else {
            "_Z4workPi"
        };
        let name = words.option("kernel").unwrap_or(default);
        let symbol = unescape(name)?;
        let function = match from_module {
            true => self.module_function(name, &symbol)?,
            false => kernel::named(&symbol),
        };
        Ok(Launch {
            function,
            grid: triple(words.option("blocks").unwrap_or("1"))?,
            block: triple(words.option("block").unwrap_or("64"))?,
            tag: words.number_or("tag", tag)?,
            ns: words.number_or("ns", 0)?,
        })
    }

    fn module_function(&mut self, name: &str, symbol: &CStr) -> Result<Ptr> {
        let path = CString::new([symbol.to_bytes(), b".hsaco"].concat()).unwrap();
        let module = self.find_or_make(Thing::Module, name, || {
            make(|made| hipModuleLoad(made, text(&path)))
        })?;
        make(|made| hipModuleGetFunction(made, module, text(symbol)))
    }

    fn launch(&mut self, words: &mut Words) -> Result {
        static LAUNCHED: AtomicU64 = AtomicU64::new(0);
        let via = words.option("via").unwrap_or("hipLaunchKernel");
        let from_module = via.contains("Module") || via.contains("Drv");
        let streams = match words.option("stream") {
            Some(names) => names
                .split(',')
                .map(|name| self.named_stream(name))
                .collect::<Result<_>>()?,
            None => vec![self.stream],
        };
        let launch = self.kernel(words, 0, from_module)?;
        for _ in 0..words.count()? {
            let serial = LAUNCHED.fetch_add(1, Relaxed) + 1;
            let tag = if launch.tag == 0 { serial } else { launch.tag };
            check(launch_via(via, &Launch { tag, ..launch }, &streams)?)?;
        }
        Ok(())
    }
}

pub extern "C" fn mark_host_function(_: Ptr) {
    roctxMarkA(text(c"in host function"));
}

/// Reads `X`, `X,Y` or `X,Y,Z`.
fn triple(text: &str) -> Result<Dim3> {
    let mut sizes = [1; 3];
    for (size, part) in sizes.iter_mut().zip(text.split(',')) {
        *size = number(part)?;
    }
    Ok(Dim3(sizes))
}

fn launch_via(via: &str, launch: &Launch, streams: &[Stream]) -> Result<Status> {
    let &Launch {
        function,
        grid,
        block,
        ..
    } = launch;
    let (arguments, stream, none) = (&launch.arguments(), streams[0], Ptr::NULL);
    let (Dim3([x, y, z]), Dim3([bx, by, bz])) = (grid, block);
    let for_stream = |&stream| LaunchParams {
        function,
        grid,
        block,
        arguments,
        shared_bytes: 0,
        stream,
    };
    let each: Vec<_> = streams.iter().map(for_stream).collect();
    Ok(match via {
        "hipLaunchKernel" => launch.on(stream),
        "chevrons" => {
            __hipPushCallConfiguration(grid, block, 0, stream);
            __hipPopCallConfiguration(&mut { grid }, &mut { block }, &mut 0, &mut { stream });
            launch.on(stream)
        }
        "hipLaunchKernel_spt" => hipLaunchKernel_spt(function, grid, block, arguments, 0, stream),
        "hipLaunchCooperativeKernel" => {
            hipLaunchCooperativeKernel(function, grid, block, arguments, 0, stream)
        }
        "hipExtLaunchKernel" => {
            hipExtLaunchKernel(function, grid, block, arguments, 0, stream, none, none, 0)
        }
        "hipLaunchKernelExC" => hipLaunchKernelExC(
            &LaunchConfig {
                grid,
                block,
                stream,
                ..Default::default()
            },
            function,
            arguments,
        ),
        "hipDrvLaunchKernelEx" => {
            let config = DriverLaunchConfig {
                grid,
                block,
                stream,
                ..Default::default()
            };
            hipDrvLaunchKernelEx(&config, function, arguments, none)
        }
        "hipModuleLaunchKernel" => {
            hipModuleLaunchKernel(function, x, y, z, bx, by, bz, 0, stream, arguments, none)
        }
        "hipExtModuleLaunchKernel" => {
            let (x, y, z) = (x * bx, y * by, z * bz);
            hipExtModuleLaunchKernel(
                function, x, y, z, bx, by, bz, 0, stream, arguments, none, none, none, 0,
            )
        }
        "hipLaunchCooperativeKernelMultiDevice" => {
            hipLaunchCooperativeKernelMultiDevice(list(&each), each.len() as i32, 0)
        }
        "hipExtLaunchMultiKernelMultiDevice" => {
            hipExtLaunchMultiKernelMultiDevice(list(&each), each.len() as i32, 0)
        }
        other => return Err(unknown(other)),
    })
}
