//! Launch statistics, row by row.

use super::*;

const HEADER: &str = "rank,correlation,api,name,cpu_duration_ns,gpu_duration_ns,launch_delay_ns\n";

fn rows(input: impl AsRef<OsStr>, flags: &[&str]) -> String {
    let flags = [&["--view", "launches", "--format", "csv"], flags].concat();
    let text = report(input, &flags).success().stdout;
    text.strip_prefix(HEADER).expect(&text).to_owned()
}

#[test]
fn every_kind_of_launch_counts_on_rocm_on_cuda_and_on_both() {
    let rocm = [
        "hipLaunchKernel",
        "hipLaunchKernelExC",
        "hipModuleLaunchKernel",
        "hipExtModuleLaunchKernel",
        "hipExtLaunchKernel",
        "hipLaunchCooperativeKernel",
        "hipGraphLaunch",
        "hipNotYetInvented",
    ];
    let cuda = [
        "cudaLaunchKernel",
        "cudaLaunchKernelExC",
        "cuLaunchKernel",
        "cudaLaunchCooperativeKernel",
        "cudaGraphLaunch",
    ];
    for apis in [&rocm[..], &cuda, &[&rocm[..], &cuda].concat()] {
        let (sandbox, mut trace, mut expected) = (Sandbox::new(), Kineto::default(), String::new());
        for (n, api) in (1..).zip(apis) {
            trace.launch(api, [n * 100, n], "k", [n * 100 + 20, 7]);
            expected += &format!("0,{n},{api},k,{n}000,7000,{}000\n", 20 - n);
        }
        assert_eq!(rows(trace.save(&sandbox, "t.json", 0), &[]), expected);
    }
}

#[test]
fn memory_events_count_unless_left_out_and_no_delay_is_negative() {
    let sandbox = Sandbox::new();
    let path = Kineto::default()
        .launch("hipMemcpyAsync", [100, 5], "Memcpy HtoD", [110, 3])
        .launch("cudaMemsetAsync", [200, 5], "Memset (Device)", [220, 1])
        .launch("hipMemcpy", [300, 60], "Memcpy DtoH", [310, 40])
        .launch("hipLaunchKernel", [400, 9], "k", [402, 2])
        .launch("hipLaunchKernel", [410, 1], "k", [600, 2])
        .save(&sandbox, "t.json", 0);
    let memory = "0,1,hipMemcpyAsync,Memcpy HtoD,5000,3000,5000\n\
                  0,2,cudaMemsetAsync,Memset (Device),5000,1000,15000\n\
                  0,3,hipMemcpy,Memcpy DtoH,60000,40000,0\n";
    let kernels = "0,4,hipLaunchKernel,k,9000,2000,0\n0,5,hipLaunchKernel,k,1000,2000,189000\n";
    assert_eq!(rows(&path, &[]), format!("{memory}{kernels}"));
    assert_eq!(rows(&path, &["--no-memory-events"]), kernels);

    let launches = view(&path, "launches", &[]);
    for (outliers, correlation) in [("slow_calls", 3), ("short_kernels", 4), ("long_delays", 5)] {
        assert_eq!(launches[outliers]["count"], 1, "{outliers}");
        assert_eq!(launches[outliers]["worst"][0]["correlation"], correlation);
    }
}

#[test]
fn ranks_with_equal_correlations_stay_apart() {
    let sandbox = Sandbox::new();
    for rank in [10, 2, 0] {
        Kineto::default()
            .launch("hipLaunchKernel", [100, 1], "k", [101 + u64::from(rank), 1])
            .save(&sandbox, &format!("{rank}.json"), rank);
    }
    let row = |rank| format!("{rank},1,hipLaunchKernel,k,1000,1000,{}\n", rank * 1000);
    assert_eq!(rows(sandbox.root(), &[]), [0, 2, 10].map(row).concat());
    assert_eq!(
        rows(sandbox.root(), &["--rank", "1-5,10"]),
        [2, 10].map(row).concat()
    );
}

#[test]
fn an_empty_trace_has_a_header_and_no_rows() {
    let sandbox = Sandbox::new();
    assert_eq!(rows(Kineto::default().save(&sandbox, "t.json", 0), &[]), "");
}
