//! Counters around each dispatch, and of whole GPUs. An instance of a simulated counter reads
//! 1000 × load + 10 × its id + its position.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::support::{Results, Route, Sandbox, number, run};
use crate::{SDKS, agent_name, list, trace, trace_on, words};

fn counter_name<'a>(results: &'a Results, value: &Value) -> &'a str {
    let mut counters = list(&results.json["counters"]).iter();
    let counter = counters.find(|counter| counter["id"] == value["counter_id"]);
    counter.unwrap()["name"].as_str().unwrap()
}

fn rows(results: &Results) -> Vec<&Value> {
    let mut rows: Vec<_> = list(&results.json["callback_records"]["counter_collection"])
        .iter()
        .collect();
    rows.sort_by_key(|row| number(&row["dispatch_data"]["dispatch_info"]["dispatch_id"]));
    rows
}

/// Each counted dispatch as `BLOCKS: NAME=SUM …`.
fn totals(results: &Results) -> Vec<String> {
    let describe = |row: &Value| {
        let mut sums = BTreeMap::new();
        for value in list(&row["records"]) {
            *sums.entry(counter_name(results, value)).or_insert(0.0) +=
                value["value"].as_f64().unwrap();
        }
        let sums: String = sums
            .iter()
            .map(|(name, sum)| format!(" {name}={sum}"))
            .collect();
        format!("{}:{sums}", Results::blocks(&row["dispatch_data"]))
    };
    rows(results).into_iter().map(describe).collect()
}

fn counted_blocks(results: &Results) -> Vec<u64> {
    rows(results)
        .iter()
        .map(|row| Results::blocks(&row["dispatch_data"]))
        .collect()
}

#[test]
fn each_instance_keeps_its_value_and_position() {
    for sdk in SDKS {
        let results = trace_on(sdk, "--pmc TCC_HIT", "launch blocks=7");
        let [row] = rows(&results)[..] else {
            panic!("expected one row")
        };
        let found: Vec<_> = list(&row["records"])
            .iter()
            .map(|value| json!([value["dimensions"], value["value"]]))
            .collect();
        let expected: Vec<_> = (0..6)
            .map(|n| json!([{"DIMENSION_XCC": n / 3, "DIMENSION_INSTANCE": n % 3}, f64::from(7140 + n)]))
            .collect();
        assert_eq!(found, expected);
        assert_eq!(results.json["rocscope"]["verdict"]["complete"], true);
    }
}

#[test]
fn the_output_says_that_counting_serialises_kernels() {
    let sandbox = Sandbox::new();
    let outcome = run(&mut sandbox.trace(&["--pmc", "SQ_WAVES"], &["script", "launch"])).success();
    assert_eq!(
        words(&outcome.stderr)
            .join(" ")
            .matches("one at a time")
            .count(),
        1,
        "{}",
        outcome.stderr
    );
    let notes = &sandbox.results().json["rocscope"]["verdict"]["notes"];
    assert!(notes.to_string().contains("one at a time"), "{notes}");
}

#[test]
fn regexes_choose_kernels_by_their_displayed_name() {
    let script = "launch kernel=_Z4gemmPi blocks=1; launch kernel=_Z4gemvPf blocks=2; launch kernel=_Z4scanPi blocks=3";
    let cases: [(&str, &[u64]); 4] = [
        ("--kernel-include-regex ^gem", &[1, 2]),
        (
            "--kernel-include-regex ^gem --kernel-exclude-regex float",
            &[1],
        ),
        ("-M --kernel-include-regex Pi", &[1, 3]),
        ("-T --kernel-include-regex n$", &[3]),
    ];
    for (flags, counted) in cases {
        let results = trace(&format!("--kernel-trace --pmc SQ_WAVES {flags}"), script);
        assert_eq!(counted_blocks(&results), counted, "{flags}");
        assert_eq!(
            results.dispatches().len(),
            3,
            "the regexes leave the kernel trace alone"
        );
    }
}

#[test]
fn iterations_are_counted_for_each_kernel() {
    let script = "repeat 5; launch kernel=_Z1av blocks={i}; launch kernel=_Z1bv blocks=1{i}; end";
    let results = trace("--pmc SQ_WAVES --kernel-iteration-range [2,4-5]", script);
    assert_eq!(counted_blocks(&results), [2, 12, 4, 14, 5, 15]);
}

#[test]
fn a_counter_can_be_for_one_gpu() {
    let results = trace(
        "--pmc GRBM_COUNT:device=1 TA_TA_BUSY",
        "launch blocks=1; device 1; launch blocks=2",
    );
    assert_eq!(
        totals(&results),
        ["1: TA_TA_BUSY=3603", "2: GRBM_COUNT=4021 TA_TA_BUSY=6603"]
    );
}

#[test]
fn counters_that_do_not_fit_run_in_passes_and_are_joined_by_kernel_and_occurrence() {
    let sandbox = Sandbox::new();
    // The second pass launches the two kernels in the other order.
    let app = r#"a="launch kernel=_Z1av blocks=1; launch kernel=_Z1av blocks=2"; b="launch kernel=_Z1bv blocks=3"
        if mkdir ran 2>/dev/null; then "$0" script "$a" "$b"; else "$0" script "$b" "$a"; fi"#;
    let mut command = sandbox.rocscope(&words(
        "run -d out --pmc GRBM_COUNT GRBM_GUI_ACTIVE GRBM_CP_BUSY -- sh -c",
    ));
    let outcome = run(command.arg(app).arg(crate::support::simulator())).success();
    assert!(
        outcome.stderr.contains("pass 2 of 2: GRBM_CP_BUSY"),
        "{}",
        outcome.stderr
    );
    let expected = [
        "1: GRBM_COUNT=2021 GRBM_CP_BUSY=2061 GRBM_GUI_ACTIVE=2041",
        "2: GRBM_COUNT=4021 GRBM_CP_BUSY=4061 GRBM_GUI_ACTIVE=4041",
        "3: GRBM_COUNT=6021 GRBM_CP_BUSY=6061 GRBM_GUI_ACTIVE=6041",
    ];
    assert_eq!(totals(&sandbox.results()), expected);
}

#[test]
fn groups_take_turns() {
    let sandbox = Sandbox::new();
    let job = json!({"jobs": [{"pmc_groups": [["GRBM_COUNT"], ["TA_TA_BUSY"]], "pmc_group_interval": 2}]});
    fs::write(sandbox.path("job.json"), job.to_string()).unwrap();
    run(&mut sandbox.trace(&["-i", "job.json"], &["script", "launch 5"])).success();
    let (first, second) = ("1: GRBM_COUNT=2021", "1: TA_TA_BUSY=3603");
    assert_eq!(
        totals(&sandbox.results()),
        [first, first, second, second, first]
    );
}

pub const DEFINITIONS: &str = "rocprofiler-sdk:
  counters-schema-version: 1
  counters:
  - name: MINE
    description: Both of two counters
    definitions:
    - architectures: [gfx942]
      expression: reduce(GRBM_COUNT,sum)+reduce(TA_TA_BUSY,sum)
";

#[test]
fn extra_counters_are_collected_however_their_file_was_saved() {
    for text in [
        DEFINITIONS.to_owned(),
        DEFINITIONS.replace("  ", "\t"),
        format!("\u{feff}# mine\n\n{DEFINITIONS}").replace('\n', "\r\n"),
    ] {
        let sandbox = Sandbox::new();
        fs::write(sandbox.path("mine.yaml"), text).unwrap();
        run(&mut sandbox.trace(&words("-E mine.yaml --pmc MINE"), &["script", "launch"])).success();
        assert_eq!(
            totals(&sandbox.results()),
            [format!("1: MINE={}", 2021 + 3603)]
        );
    }
}

#[test]
fn mistakes_are_refused_in_one_line_before_the_app_starts() {
    let sandbox = Sandbox::new();
    let groups = json!({"jobs": [{"pmc_groups": [["GPU_UTIL", "GRBM_CP_BUSY"], ["SQ_WAVES"]]}]});
    let too_wide = DEFINITIONS.replace("TA_TA_BUSY", "GPU_UTIL,GRBM_CP_BUSY");
    let files = [
        ("groups.json", groups.to_string()),
        ("wide.yaml", too_wide),
        (
            "short.yaml",
            DEFINITIONS.replace("    description: Both of two counters\n", ""),
        ),
        ("second.txt", "pmc: SQ_WAVES\npmc: TCC_MIS\n".into()),
    ];
    for (name, text) in files {
        fs::write(sandbox.path(name), text).unwrap();
    }
    let cases = [
        (
            "--pmc SQ_WAVE",
            "has no counter SQ_WAVE (nearest: SQ_WAVES,",
        ),
        (
            "--pmc grbm_count",
            "has no counter grbm_count (nearest: GRBM_COUNT,",
        ),
        (
            "-i second.txt",
            "has no counter TCC_MIS (nearest: TCC_MISS,",
        ),
        (
            "--device-pmc SQ_WAVSE",
            "--device-pmc: gfx-simulated has no counter SQ_WAVSE (nearest: SQ_WAVES,",
        ),
        ("--pmc SQ_WAVES:device=2", "SQ_WAVES:device=2 names no GPU"),
        (
            "--device-pmc GPU_UTIL GRBM_CP_BUSY",
            "it can count `GPU_UTIL`, or `GRBM_CP_BUSY`",
        ),
        (
            "-i groups.json",
            "pmc_groups: the hardware cannot count these at once",
        ),
        (
            "-E wide.yaml --pmc MINE",
            "MINE needs more counters than the hardware has",
        ),
        (
            "-E short.yaml --pmc MINE",
            "--extra-counters: short.yaml: line 4 column 5: missing field `description`",
        ),
    ];
    for (flags, message) in cases {
        let outcome = run(&mut sandbox.trace(&words(flags), &["script", "print ran"]));
        assert!(
            outcome.stderr.contains(message),
            "{flags}: {}",
            outcome.stderr
        );
        assert_eq!(
            (
                outcome.status.code(),
                &outcome.stdout[..],
                outcome.stderr.lines().count()
            ),
            (Some(1), "", 1)
        );
    }
}

#[test]
fn injected_by_hand_it_counts_what_fits_and_names_the_rest() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.trace_by(Route::ToolLibraries, &["script", "launch"]);
    command.env(
        "ROCPROF_COUNTERS",
        "pmc: GRBM_COUNT NO_SUCH GRBM_GUI_ACTIVE GRBM_CP_BUSY",
    );
    let stderr = run(&mut command).success().stderr;
    assert!(
        stderr.contains("has no counter NO_SUCH")
            && stderr.contains("no room to count GRBM_CP_BUSY"),
        "{stderr}"
    );
    let results = sandbox.results();
    assert_eq!(
        totals(&results),
        ["1: GRBM_COUNT=2021 GRBM_GUI_ACTIVE=2041"]
    );
    assert_eq!(results.json["rocscope"]["verdict"]["complete"], false);
}

#[test]
fn paused_kernels_are_not_counted() {
    let script = "launch blocks=1; pause; launch blocks=2; resume; launch blocks=3";
    assert_eq!(
        counted_blocks(&trace("--marker-trace --pmc SQ_WAVES", script)),
        [1, 3]
    );
}

#[test]
fn counters_survive_a_kill() {
    let sandbox = Sandbox::new();
    run(&mut sandbox.trace(
        &["--pmc", "GRBM_COUNT"],
        &["script", "launch blocks=4; sync; settle; raise KILL"],
    ));
    assert_eq!(totals(&sandbox.results()), ["4: GRBM_COUNT=8021"]);
}

/// Each GPU's samples: their times, and the values of the counter's two instances.
fn series(results: &Results) -> BTreeMap<String, Vec<(u64, Vec<f64>)>> {
    let mut series = BTreeMap::<_, Vec<_>>::new();
    for sample in list(&results.json["rocscope"]["device_counters"]) {
        let values = list(&sample["records"]).iter().map(|value| {
            assert_eq!(counter_name(results, value), "GRBM_COUNT");
            value["value"].as_f64().unwrap()
        });
        let gpu = series
            .entry(agent_name(results, &sample["agent_id"]))
            .or_default();
        gpu.push((number(&sample["timestamp"]), values.collect()));
    }
    series
}

#[test]
fn whole_gpus_are_sampled_into_a_time_series() {
    for sdk in SDKS {
        let results = trace_on(
            sdk,
            "--kernel-trace --device-pmc GRBM_COUNT --sample-interval 5ms",
            "launch; sleep 400",
        );
        let series = series(&results);
        assert_eq!(series.keys().collect::<Vec<_>>(), ["GPU 0", "GPU 1"]);
        for samples in series.values() {
            assert!(
                samples.len() >= 2 && samples.is_sorted_by(|a, b| a.0 < b.0),
                "{samples:?}"
            );
            for (number, (_, values)) in (1..).zip(samples) {
                assert_eq!(
                    *values,
                    [1000 * number + 10, 1000 * number + 11].map(f64::from)
                );
            }
        }
        assert_eq!(results.dispatches().len(), 1);
    }
}

#[test]
fn a_short_run_gets_a_last_sample_of_each_gpu_that_it_can_see() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.trace(
        &words("--device-pmc GRBM_COUNT --sample-interval 3600s"),
        &["script", "launch"],
    );
    run(command.env("HIP_VISIBLE_DEVICES", "1")).success();
    let counts: Vec<_> = series(&sandbox.results())
        .into_iter()
        .map(|(gpu, samples)| (gpu, samples.len()))
        .collect();
    assert_eq!(counts, [("GPU 1".to_owned(), 1)]);
}
