//! What rocscope writes, it reads back.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::results::changed;
use crate::support::run;
use crate::tables::totals;
use crate::workshop::{FORMATS, Workshop, assert_problem, fixture};

#[test]
fn awkward_names_survive_every_format() {
    let names: [(&[u8], &str); 6] = [
        (
            br#"say \"hi\", it's \\n\nnext\r\n\tline"#,
            "say \"hi\", it's \\n\nnext\r\n\tline",
        ),
        (
            b"bad \xFF\xC3 \x01 \\u001b[31m",
            "bad \\xFF\\xC3 \u{1} \u{1b}[31m",
        ),
        (b"=1+1", "=1+1"),
        (b"'=quoted", "'=quoted"),
        (" größe; \\ud83d\\ude00 ".as_bytes(), " größe; 😀 "),
        (b"'); DROP TABLE kernels; --", "'); DROP TABLE kernels; --"),
    ];
    let mut text = b"{\"traceEvents\": [".to_vec();
    for (time, (raw, _)) in (1..).zip(names) {
        for category in ["kernel", "user_annotation"] {
            let head = format!(
                r#"{{"ph":"X","cat":"{category}","pid":1,"tid":1,"ts":{time}0,"dur":{time},"name":""#
            );
            text.extend([head.as_bytes(), raw, b"\"},"].concat());
        }
    }
    text.extend(b"]}");
    let workshop = Workshop::default();
    let source = workshop.write("names.json", text);
    for format in FORMATS {
        let process = as_json(&workshop, &workshop.export(&[&source], format).0);
        let texts = |list: &Value, key: &str| {
            Vec::from_iter(
                list.as_array()
                    .unwrap()
                    .iter()
                    .map(|entry| entry[key].as_str().unwrap().to_owned()),
            )
        };
        let expected = names.map(|(_, name)| name);
        assert_eq!(
            texts(&process["strings"]["marker_api"], "value"),
            expected,
            "{format}"
        );
        assert_eq!(
            texts(&process["kernel_symbols"], "formatted_kernel_name")[1..],
            expected,
            "{format}"
        );
    }
}

/// The one process of `input`, exported as JSON.
fn as_json(workshop: &Workshop, input: &Path) -> Value {
    let text = fs::read(workshop.export(&[input], "json").0.join("t_results.json")).unwrap();
    let mut process =
        serde_json::from_slice::<Value>(&text).unwrap()["rocprofiler-sdk-tool"][0].take();
    // These are the export's settings, not the trace's.
    process["metadata"]["config"].take();
    process
}

/// Names the first place where the two differ.
#[track_caller]
fn assert_same(found: &Value, expected: &Value, place: &str) {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => {
            for (key, value) in found.iter().filter(|(key, _)| expected.contains_key(*key)) {
                assert_same(value, &expected[key], &format!("{place}/{key}"));
            }
        }
        (Value::Array(found), Value::Array(expected)) => {
            for (index, (found, expected)) in found.iter().zip(expected).enumerate() {
                assert_same(found, expected, &format!("{place}/{index}"));
            }
        }
        _ => {}
    }
    assert_eq!(found, expected, "at {place}");
}

#[test]
fn a_loss_stays_in_the_verdict_through_every_format() {
    let (workshop, text) = (Workshop::default(), fixture("kineto.json"));
    let source = workshop.write("cut.json", &text[..text.find("\"gpu_memcpy\"").unwrap()]);
    for format in FORMATS {
        let tables = workshop.import(&workshop.export(&[&source], format).0);
        assert_problem(&tables, &["cut.json: the file is cut off"]);
        assert_eq!(
            tables.cells("process_info", "Process_Id Rank World_Size"),
            ["100 3 4"],
            "{format}"
        );
        assert_eq!(
            tables.totals("kernel_trace"),
            totals([("scale(float*, int)", 1, 301), ("second", 1, 260)])
        );
    }
}

#[test]
fn work_that_never_completed_keeps_a_trace_incomplete_in_every_format() {
    let workshop = Workshop::default();
    let file = changed(|process| {
        let stuck = process["buffer_records"]["kernel_dispatch"]
            .as_array_mut()
            .unwrap()
            .remove(1);
        process["rocscope"] = json!({"pending": [stuck]});
    });
    let source = workshop.write("stuck.json", file.to_string());
    for format in FORMATS {
        assert_problem(
            &workshop.import(&workshop.export(&[&source], format).0),
            &["never completed"],
        );
    }
}

#[test]
fn graphs_nodes_labels_and_the_verdict_survive_json_and_rocpd() {
    let workshop = Workshop::default();
    run(&mut workshop.sandbox.trace(
        &[
            "--hip-trace",
            "--kernel-trace",
            "--memory-copy-trace",
            "--marker-trace",
            "-f",
            "none",
        ],
        &["capture"],
    ))
    .success();
    let spool = workshop.sandbox.path("out");
    let recorded = as_json(&workshop, &spool);
    let dispatches = recorded["buffer_records"]["kernel_dispatch"]
        .as_array()
        .unwrap();
    assert!(
        dispatches
            .iter()
            .any(|kernel| kernel["labels"][0].is_string() && kernel["graph_node"]["id"].is_u64())
    );
    assert_eq!(
        recorded["rocscope"]["verdict"]["ending"],
        json!({"how": "exited", "status": 0})
    );

    assert_same(
        &as_json(&workshop, &workshop.export(&[&spool], "json").0),
        &recorded,
        "",
    );
    let from_database = as_json(&workshop, &workshop.export(&[&spool], "rocpd").0);
    for part in [
        "/rocscope",
        "/buffer_records/kernel_dispatch",
        "/strings/marker_api",
    ] {
        assert_same(
            from_database.pointer(part).unwrap(),
            recorded.pointer(part).unwrap(),
            part,
        );
    }
}
