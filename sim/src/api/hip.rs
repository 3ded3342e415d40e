// HIP's functions. The number is both the SDK's operation and the dispatch table's slot.

api! { HIP, HIP_FUNCTIONS:
    39 hipDeviceEnablePeerAccess(peerDeviceId: i32, flags: u32) -> Status = device::enable_peer_access;
    66 hipDeviceSynchronize() -> Status = stream::synchronize_device;
    102 hipGetDevice(deviceId: Out<i32>) -> Status = device::get;
    103 hipGetDeviceCount(count: Out<i32>) -> Status = device::count;
    107 hipGetErrorName(hip_error: i32) -> StaticText = error::name;
    109 hipGetLastError() -> Status = error::take_last;
    320 hipPeekAtLastError() -> Status = error::peek_at_last;
    326 hipRuntimeGetVersion(runtimeVersion: Out<i32>) -> Status = device::runtime_version;
    327 hipSetDevice(deviceId: i32) -> Status = device::set;

    90 hipFree(ptr: Ptr) -> Status = memory::free;
    194 hipHostFree(ptr: Ptr) -> Status = memory::free;
    197 hipHostMalloc(ptr: Out<Ptr>, size: usize, flags: u32) -> Status = memory::allocate_pinned;
    215 hipMalloc(ptr: Out<Ptr>, size: usize) -> Status = memory::allocate;
    259 hipMemcpy(dst: Ptr, src: Ptr, sizeBytes: usize, kind: CopyKind) -> Status = memory::copy;
    261 hipMemcpy2DAsync(dst: Ptr, dpitch: usize, src: Ptr, spitch: usize, width: usize, height: usize,
        kind: CopyKind, stream: Stream) -> Status = memory::copy_rectangle;
    268 hipMemcpyAsync(dst: Ptr, src: Ptr, sizeBytes: usize, kind: CopyKind, stream: Stream) -> Status = memory::copy_async;
    282 hipMemcpyPeer(dst: Ptr, dstDeviceId: i32, src: Ptr, srcDeviceId: i32, sizeBytes: usize) -> Status = memory::copy_peer;
    283 hipMemcpyPeerAsync(dst: Ptr, dstDeviceId: i32, src: Ptr, srcDevice: i32, sizeBytes: usize,
        stream: Stream) -> Status = memory::copy_peer_async;
    287 hipMemcpyWithStream(dst: Ptr, src: Ptr, sizeBytes: usize, kind: CopyKind, stream: Stream) -> Status = memory::copy_and_wait;
    288 hipMemset(dst: Ptr, value: i32, sizeBytes: usize) -> Status = memory::fill;
    293 hipMemsetAsync(dst: Ptr, value: i32, sizeBytes: usize, stream: Stream) -> Status = memory::fill_async;
    322 hipPointerGetAttributes(attributes: Out<PointerAttributes>, ptr: Ptr) -> Status = memory::attributes;

    213 hipLaunchHostFunc(stream: Stream, func: HostFunction, userData: Ptr) -> Status = launch::host_function;
    334 hipStreamCreate(stream: Out<Stream>) -> Status = stream::create;
    335 hipStreamCreateWithFlags(stream: Out<Stream>, flags: u32) -> Status = stream::create_with_flags;
    336 hipStreamCreateWithPriority(stream: Out<Stream>, flags: u32, priority: i32) -> Status = stream::create_with_priority;
    337 hipStreamDestroy(stream: Stream) -> Status = stream::destroy;
    341 hipStreamGetDevice(stream: Stream, device: Out<i32>) -> Status = stream::device;
    345 hipStreamQuery(stream: Stream) -> Status = stream::query;
    346 hipStreamSynchronize(stream: Stream) -> Status = stream::synchronize;
    427 hipGetStreamDeviceId(stream: Stream) -> i32 = stream::device_id;
    501 hipStreamCopyAttributes(dst: Stream, src: Stream) -> Status = stream::copy_attributes;

    76 hipEventCreate(event: Out<Ptr>) -> Status = event::create;
    77 hipEventCreateWithFlags(event: Out<Ptr>, flags: u32) -> Status = event::create_with_flags;
    78 hipEventDestroy(event: Ptr) -> Status = event::destroy;
    79 hipEventElapsedTime(ms: Out<f32>, start: Ptr, stop: Ptr) -> Status = event::elapsed;
    80 hipEventQuery(event: Ptr) -> Status = event::query;
    81 hipEventRecord(event: Ptr, stream: Stream) -> Status = event::record;
    82 hipEventSynchronize(event: Ptr) -> Status = event::synchronize;
    348 hipStreamWaitEvent(stream: Stream, event: Ptr, flags: u32) -> Status = event::make_stream_wait;

    84 hipExtLaunchKernel(function_address: Ptr, numBlocks: Dim3, dimBlocks: Dim3, args: In<KernelArguments>,
        sharedMemBytes: usize, stream: Stream, startEvent: Ptr, stopEvent: Ptr, flags: i32) -> Status = launch::between_events;
    85 hipExtLaunchMultiKernelMultiDevice(launchParamsList: List<LaunchParams>, numDevices: i32, flags: u32) -> Status = launch::on_devices;
    211 hipLaunchCooperativeKernel(func: Ptr, gridDim: Dim3, blockDimX: Dim3, kernelParams: In<KernelArguments>,
        sharedMemBytes: u32, stream: Stream) -> Status = launch::cooperative;
    212 hipLaunchCooperativeKernelMultiDevice(launchParamsList: List<LaunchParams>, numDevices: i32, flags: u32) -> Status = launch::on_devices;
    214 hipLaunchKernel(function_address: Ptr, numBlocks: Dim3, dimBlocks: Dim3, args: In<KernelArguments>,
        sharedMemBytes: usize, stream: Stream) -> Status = launch::kernel;
    308 hipModuleLaunchKernel(func: Ptr, gridDimX: u32, gridDimY: u32, gridDimZ: u32, blockDimX: u32, blockDimY: u32,
        blockDimZ: u32, sharedMemBytes: u32, stream: Stream, kernelParams: In<KernelArguments>, extra: Ptr) -> Status = launch::from_module;
    388 hipExtModuleLaunchKernel(func: Ptr, globalWorkSizeX: u32, globalWorkSizeY: u32, globalWorkSizeZ: u32,
        localWorkSizeX: u32, localWorkSizeY: u32, localWorkSizeZ: u32, sharedMemBytes: usize, stream: Stream,
        kernelParams: In<KernelArguments>, extra: Ptr, startEvent: Ptr, stopEvent: Ptr, flags: u32) -> Status = launch::by_work_items;
    419 hipLaunchKernel_spt(function_address: Ptr, numBlocks: Dim3, dimBlocks: Dim3, args: In<KernelArguments>,
        sharedMemBytes: usize, stream: Stream) -> Status = launch::kernel_per_thread;
    474 hipLaunchKernelExC(config: In<LaunchConfig>, fPtr: Ptr, args: In<KernelArguments>) -> Status = launch::with_config;
    475 hipDrvLaunchKernelEx(config: In<DriverLaunchConfig>, f: Ptr, params: In<KernelArguments>, extra: Ptr) -> Status = launch::with_driver_config;

    208 hipKernelNameRef(func: Ptr) -> StaticText = code::name_of_function;
    209 hipKernelNameRefByPtr(hostFunction: Ptr, stream: Stream) -> StaticText = code::name_of_stub;
    303 hipModuleGetFunction(function: Out<Ptr>, module: Ptr, kname: Text) -> Status = code::module_function;
    309 hipModuleLoad(module: Out<Ptr>, fname: Text) -> Status = code::load_module;
    316 hipModuleUnload(module: Ptr) -> Status = code::unload_module;

    333 hipStreamBeginCapture(stream: Stream, mode: i32) -> Status = graph::capture::begin;
    338 hipStreamEndCapture(stream: Stream, pGraph: Out<Ptr>) -> Status = graph::capture::end;
    339 hipStreamGetCaptureInfo(stream: Stream, pCaptureStatus: Out<i32>, pId: Out<u64>) -> Status = graph::capture::identify;
    340 hipStreamGetCaptureInfo_v2(stream: Stream, captureStatus_out: Out<i32>, id_out: Out<u64>, graph_out: Out<Ptr>,
        dependencies_out: Out<*const Ptr>, numDependencies_out: Out<usize>) -> Status = graph::capture::describe;
    344 hipStreamIsCapturing(stream: Stream, pCaptureStatus: Out<i32>) -> Status = graph::capture::status;

    118 hipGraphAddChildGraphNode(pGraphNode: Out<Ptr>, graph: Ptr, pDependencies: List<Ptr>, numDependencies: usize,
        childGraph: Ptr) -> Status = graph::build::add_child;
    119 hipGraphAddDependencies(graph: Ptr, from: List<Ptr>, to: List<Ptr>, numDependencies: usize) -> Status = graph::build::add_edges;
    120 hipGraphAddEmptyNode(pGraphNode: Out<Ptr>, graph: Ptr, pDependencies: List<Ptr>, numDependencies: usize) -> Status = graph::build::add_empty;
    123 hipGraphAddHostNode(pGraphNode: Out<Ptr>, graph: Ptr, pDependencies: List<Ptr>, numDependencies: usize,
        pNodeParams: In<HostNodeParams>) -> Status = graph::build::add_host;
    124 hipGraphAddKernelNode(pGraphNode: Out<Ptr>, graph: Ptr, pDependencies: List<Ptr>, numDependencies: usize,
        pNodeParams: In<KernelNodeParams>) -> Status = graph::build::add_kernel;
    128 hipGraphAddMemcpyNode1D(pGraphNode: Out<Ptr>, graph: Ptr, pDependencies: List<Ptr>, numDependencies: usize,
        dst: Ptr, src: Ptr, count: usize, kind: CopyKind) -> Status = graph::build::add_copy;
    131 hipGraphAddMemsetNode(pGraphNode: Out<Ptr>, graph: Ptr, pDependencies: List<Ptr>, numDependencies: usize,
        pMemsetParams: In<MemsetParams>) -> Status = graph::build::add_fill;
    133 hipGraphClone(pGraphClone: Out<Ptr>, originalGraph: Ptr) -> Status = graph::build::clone;
    134 hipGraphCreate(pGraph: Out<Ptr>, flags: u32) -> Status = graph::build::create;
    136 hipGraphDestroy(graph: Ptr) -> Status = graph::build::destroy;

    132 hipGraphChildGraphNodeGetGraph(node: Ptr, pGraph: Out<Ptr>) -> Status = graph::query::child;
    154 hipGraphGetEdges(graph: Ptr, from: Out<Ptr>, to: Out<Ptr>, numEdges: Out<usize>) -> Status = graph::query::edges;
    155 hipGraphGetNodes(graph: Ptr, nodes: Out<Ptr>, numNodes: Out<usize>) -> Status = graph::query::nodes;
    163 hipGraphKernelNodeGetParams(node: Ptr, pNodeParams: Out<KernelNodeParams>) -> Status = graph::query::kernel;
    169 hipGraphMemcpyNodeGetParams(node: Ptr, pNodeParams: Out<CopyParams>) -> Status = graph::query::copy;
    174 hipGraphMemsetNodeGetParams(node: Ptr, pNodeParams: Out<MemsetParams>) -> Status = graph::query::fill;
    180 hipGraphNodeGetType(node: Ptr, pType: Out<i32>) -> Status = graph::query::node_type;

    143 hipGraphExecDestroy(graphExec: Ptr) -> Status = graph::exec::destroy;
    147 hipGraphExecKernelNodeSetParams(hGraphExec: Ptr, node: Ptr, pNodeParams: In<KernelNodeParams>) -> Status = graph::exec::set_kernel;
    149 hipGraphExecMemcpyNodeSetParams1D(hGraphExec: Ptr, node: Ptr, dst: Ptr, src: Ptr, count: usize, kind: CopyKind) -> Status = graph::exec::set_copy;
    152 hipGraphExecMemsetNodeSetParams(hGraphExec: Ptr, node: Ptr, pNodeParams: In<MemsetParams>) -> Status = graph::exec::set_fill;
    153 hipGraphExecUpdate(hGraphExec: Ptr, hGraph: Ptr, hErrorNode_out: Out<Ptr>, updateResult_out: Out<i32>) -> Status = graph::exec::update;
    159 hipGraphInstantiate(pGraphExec: Out<Ptr>, graph: Ptr, pErrorNode: Ptr, pLogBuffer: Ptr, bufferSize: usize) -> Status = graph::exec::instantiate;
    160 hipGraphInstantiateWithFlags(pGraphExec: Out<Ptr>, graph: Ptr, flags: u64) -> Status = graph::exec::instantiate_with_flags;
    166 hipGraphLaunch(graphExec: Ptr, stream: Stream) -> Status = graph::exec::launch;
    181 hipGraphNodeSetEnabled(hGraphExec: Ptr, hNode: Ptr, isEnabled: u32) -> Status = graph::exec::set_enabled;
    420 hipGraphLaunch_spt(graphExec: Ptr, stream: Stream) -> Status = graph::exec::launch_per_thread;
}

api! { HIP_COMPILER, HIP_COMPILER_FUNCTIONS:
    0 __hipPopCallConfiguration(gridDim: Out<Dim3>, blockDim: Out<Dim3>, sharedMem: Out<usize>, stream: Out<Stream>) -> Status = launch::pop_config;
    1 __hipPushCallConfiguration(gridDim: Dim3, blockDim: Dim3, sharedMem: usize, stream: Stream) -> Status = launch::push_config;
    2 __hipRegisterFatBinary(data: Ptr) -> Ptr = code::register_binary;
    3 __hipRegisterFunction(modules: Ptr, hostFunction: Ptr, deviceFunction: Text, deviceName: Text, threadLimit: u32,
        tid: Ptr, bid: Ptr, blockDim: Ptr, gridDim: Ptr, wSize: Ptr) -> () = code::register_function;
}
