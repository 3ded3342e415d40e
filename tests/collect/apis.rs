//! Calls of each API: their names, order, nesting, results and arguments.

use serde_json::{Value, json};

use crate::support::programs::call_name;
use crate::support::{Results, Sandbox, run};
use crate::{encloses, operations, trace};

#[test]
fn hip_calls_come_in_order_with_their_results() {
    let script = "stream s; call hipGetDevice 2; fails device 9; call hipPeekAtLastError; call hipGetLastError 2
                  call hipStreamIsCapturing; call hipSetDevice; destroy-stream s";
    const INVALID_DEVICE: u64 = 101;
    let expected = [
        ("hipStreamCreate", 0),
        ("hipGetDevice", 0),
        ("hipGetDevice", 0),
        ("hipSetDevice", INVALID_DEVICE),
        ("hipGetErrorName", 0),
        ("hipPeekAtLastError", INVALID_DEVICE),
        ("hipGetLastError", INVALID_DEVICE),
        ("hipGetLastError", 0),
        ("hipStreamIsCapturing", 0),
        ("hipSetDevice", 0),
        ("hipStreamDestroy", 0),
    ];
    for flags in [&["--hip-trace"][..], &["--hip-trace", "--force-callbacks"]] {
        let results = trace(flags, script);
        let calls = results.in_order("hip_api").into_iter();
        let calls: Vec<_> = calls
            .map(|call| {
                (
                    results.operation(call),
                    call["retval"]["uint64_t_retval"].as_u64().unwrap(),
                )
            })
            .collect();
        assert_eq!(calls, expected, "{flags:?}");
    }
}

#[test]
fn launches_are_the_same_by_table_and_by_callback() {
    let functions = [
        "hipLaunchKernel",
        "hipExtLaunchKernel",
        "hipModuleLaunchKernel",
        "hipExtModuleLaunchKernel",
    ];
    let launches = functions.map(|function| format!("launch via={function} blocks=2,3,4 stream=b"));
    let script = format!("stream a; stream b; {}; sync", launches.join("; "));
    for flags in [&[][..], &["--force-callbacks"]] {
        let results = trace(flags, &script);
        let kernels = results.dispatches();
        let calls = kernels.iter().map(|kernel| call_name(&results, kernel));
        assert_eq!(calls.collect::<Vec<_>>(), functions, "{flags:?}");
        assert!(
            kernels
                .iter()
                .all(|kernel| kernel["stream_id"]["handle"] == 2)
        );
        assert_eq!(results.json["rocscope"]["verdict"]["kernels_launched"], 4);
    }
}

#[test]
fn tracing_leaves_the_last_error_alone() {
    let script = "stream s; fails device 9; capture g stream=s; launch stream=s; end; instantiate g; replay g
                  last-error; last-error";
    let sandbox = Sandbox::new();
    let outcome = run(&mut sandbox.trace(&["--sys-trace"], &["script", script])).success();
    assert_eq!(outcome.stdout, "101\n0\n");
    let results = sandbox.results();
    let calls = operations(&results, "hip_api");
    let own: Vec<_> = calls.iter().filter(|name| name.contains("Get")).collect();
    assert_eq!(
        own,
        [&"hipGetErrorName", &"hipGetLastError", &"hipGetLastError"]
    );
}

#[test]
fn compiler_calls_surround_a_chevron_launch() {
    let results = trace(&["--hip-trace"], "launch via=chevrons");
    let expected = [
        "__hipRegisterFatBinary",
        "__hipRegisterFunction",
        "__hipPushCallConfiguration",
        "__hipPopCallConfiguration",
        "hipLaunchKernel",
    ];
    assert_eq!(operations(&results, "hip_api"), expected);
}

#[test]
fn hsa_calls_lie_inside_the_hip_calls_that_made_them() {
    let results = trace(
        &["--sys-trace"],
        "malloc m 100; launch; copy h2d 100000; sync; free m",
    );
    let nested: Vec<_> = results
        .in_order("hsa_api")
        .into_iter()
        .map(|inner| {
            let is_parent = |call: &&Value| {
                call["correlation_id"]["internal"] == inner["correlation_id"]["ancestor"]
            };
            let outer = results.records("hip_api").iter().find(is_parent).unwrap();
            assert!(encloses(outer, inner));
            (results.operation(outer), results.operation(inner))
        })
        .collect();
    let expected = [
        ("hipMalloc", "hsa_init"),
        ("hipMalloc", "hsa_amd_memory_pool_allocate"),
        ("hipLaunchKernel", "hsa_signal_store_screlease"),
        ("hipMalloc", "hsa_amd_memory_pool_allocate"),
        ("hipHostMalloc", "hsa_amd_memory_pool_allocate"),
        ("hipMemcpyAsync", "hsa_amd_memory_async_copy"),
        ("hipDeviceSynchronize", "hsa_signal_wait_scacquire"),
        ("hipFree", "hsa_signal_wait_scacquire"),
        ("hipFree", "hsa_amd_memory_pool_free"),
    ];
    assert_eq!(nested, expected);
    assert_eq!(
        call_name(&results, results.dispatches()[0]),
        "hipLaunchKernel"
    );
    assert_eq!(
        call_name(&results, &results.records("memory_copy")[0]),
        "hipMemcpyAsync"
    );
}

#[test]
fn the_image_finalizer_and_media_apis_have_their_calls() {
    let results = trace(
        &["--sys-trace"],
        "hsa-image; hsa-finalizer; decode 2; jpeg 1",
    );
    let hsa = [
        "hsa_ext_image_create",
        "hsa_ext_image_destroy",
        "hsa_ext_program_create",
        "hsa_ext_program_destroy",
    ];
    assert_eq!(operations(&results, "hsa_api"), hsa);
    let video = [
        "rocDecCreateDecoder",
        "rocDecDecodeFrame",
        "rocDecDecodeFrame",
        "rocDecDestroyDecoder",
    ];
    assert_eq!(operations(&results, "rocdecode_api"), video);
    assert_eq!(
        operations(&results, "rocjpeg_api"),
        ["rocJpegCreate", "rocJpegDecode", "rocJpegDestroy"]
    );
}

#[test]
fn runtimes_are_recorded_as_they_start() {
    let results = trace(
        &["--runtime-trace"],
        "malloc m 1; mark m; comm c 0 1; decode; jpeg",
    );
    let expected = ["HIP", "HSA", "MARKER", "RCCL", "ROCDECODE", "ROCJPEG"]
        .map(|name| format!("RUNTIME_INITIALIZATION_{name}"));
    assert_eq!(operations(&results, "runtime_initialization"), expected);
}

fn arguments(results: &Results, domain: &str, function: &str) -> Value {
    let mut calls = results.records(domain).iter();
    let call = calls
        .find(|call| results.operation(call) == function)
        .unwrap();
    Results::arguments(call)
}

#[test]
fn arguments_are_recorded_only_on_request() {
    let script = "device 1; launch blocks=3,2; copy d2h 123; comm c 0 2; ncclSend c 77 peer=1";
    let plain = trace(&["--runtime-trace"], script);
    assert_eq!(arguments(&plain, "hip_api", "hipSetDevice"), json!({}));

    let results = trace(&["--sys-trace", "--api-args"], script);
    assert_eq!(
        arguments(&results, "hip_api", "hipSetDevice"),
        json!({"deviceId": "1"})
    );
    let launch = arguments(&results, "hip_api", "hipLaunchKernel");
    assert_eq!(launch["numBlocks"], "{z=1, y=2, x=3}");
    assert_eq!(launch["stream"], "(null)");
    let copy = arguments(&results, "hip_api", "hipMemcpyAsync");
    assert_eq!([&copy["sizeBytes"], &copy["kind"]], ["123", "DeviceToHost"]);
    assert_eq!(arguments(&results, "rccl_api", "ncclSend")["count"], "77");
    assert_eq!(
        arguments(&results, "hsa_api", "hsa_amd_memory_pool_allocate")["size"],
        "67108864"
    );
}

#[test]
fn an_argument_that_is_not_utf8_leaves_the_json_valid() {
    let script = r#"launch via=hipModuleLaunchKernel kernel=a\xff\x01",\x0az"#;
    let results = trace(&["--runtime-trace", "--api-args"], script);
    let name = "a\\xFF\u{1}\",\nz";
    assert_eq!(
        arguments(&results, "hip_api", "hipModuleGetFunction")["kname"],
        name
    );
    assert_eq!(results.kernel_name(results.dispatches()[0]), name);
}
