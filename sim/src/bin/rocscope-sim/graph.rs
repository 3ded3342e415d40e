//! The program of `examples/graph.hip`: a0 → {b1, a2} → a3 → copy → b4, in two execs.

use crate::kernel::{self, Launch};
use crate::runtime::*;
use crate::{Error, Result};

const BYTES: usize = 4096;

pub fn run(iterations: u64) -> Result {
    let [a, b] = kernel::register([c"_Z8kernel_aPf", c"_Z8kernel_bPf"]);
    let device = make(|made| hipMalloc(made, BYTES))?;
    let host = make(|made| hipHostMalloc(made, BYTES, 0))?;
    check(hipMemcpy(device, host, BYTES, CopyKind::HostToDevice))?;

    let graph = make(|made| hipGraphCreate(made, 0))?;
    let add = |function, tag, after: &[Ptr]| {
        let (grid, block) = (Dim3::linear(8), Dim3::linear(128));
        let ns = if function == a { 0 } else { 25_000 };
        Launch {
            function,
            grid,
            block,
            tag,
            ns,
        }
        .add_to(graph, after)
    };
    let a0 = add(a, 0, &[])?;
    let b1 = add(b, 1, &[a0])?;
    let a2 = add(a, 2, &[a0])?;
    let a3 = add(a, 3, &[b1, a2])?;
    let kind = CopyKind::HostToDevice;
    let copy = make(|node| {
        hipGraphAddMemcpyNode1D(node, graph, list(&[a3]), 1, device, host, BYTES, kind)
    })?;
    add(b, 4, &[copy])?;

    let instantiate = || make(|exec| hipGraphInstantiate(exec, graph, Ptr::NULL, Ptr::NULL, 0));
    let (first, second) = (instantiate()?, instantiate()?);
    let stream = make(hipStreamCreate)?;
    for _ in 0..iterations {
        check(hipGraphLaunch(first, stream))?;
        check(hipGraphLaunch(second, stream))?;
    }
    check(hipStreamSynchronize(stream))?;

    check(hipGraphExecDestroy(first))?;
    if hipGraphLaunch(first, stream) == 0 {
        return Err(Error::Failed("a destroyed exec was launched".into()));
    }
    check(hipGraphLaunch(second, stream))?;
    check(hipStreamSynchronize(stream))?;

    check(hipGraphExecDestroy(second))?;
    check(hipGraphDestroy(graph))?;
    check(hipStreamDestroy(stream))?;
    check(hipFree(device))?;
    check(hipHostFree(host))?;
    println!("graph ok");
    Ok(())
}
