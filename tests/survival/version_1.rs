//! A stored spool that every release must open. Never make it again: add another beside it.
//!
//! The launcher recorded it from this simulator script, on a host named `example`:
//!
//! ```text
//! stream s; use s; name stream compute; push step
//! launch 2 blocks=3 ns=5000; copy h2d 1048576; memset 64
//! capture g; push attention; launch kernel=_Z5firstv; launch kernel=_Z6secondv; pop; end
//! instantiate g; replay g 2; sync; settle; pop
//! threads 1; mark from a thread; start span; stop span; end
//! push stuck; withhold 1; launch kernel=_Z4hangv; sync; raise KILL
//! ```

use super::*;

pub const SPOOL: &[u8] = include_bytes!("version-1.rocscope");

#[test]
fn a_spool_of_version_1_has_its_values() {
    let sandbox = Sandbox::new();
    fs::write(sandbox.path("stored.rocscope"), SPOOL).unwrap();
    let results = export(&sandbox);
    let own = &results.json["rocscope"];
    assert_eq!(own["hostname"], "example");
    assert_eq!(
        own["verdict"]["ending"],
        json!({"how": "killed", "signal": 9})
    );
    assert_eq!(own["verdict"]["lost"], json!([]));

    let kernels = results.enqueued_kernels();
    let names: Vec<_> = kernels
        .iter()
        .map(|kernel| results.kernel_name(kernel))
        .collect();
    let (memset, replay) = (
        "__amd_rocclr_fillBufferAligned",
        ["_Z5firstv", "_Z6secondv"],
    );
    assert_eq!(
        names,
        [
            &[KERNEL, KERNEL, memset][..],
            &replay,
            &replay,
            &["_Z4hangv"]
        ]
        .concat()
    );
    // The synchronize returned, so the last kernel ran.
    assert_eq!(kernels[7]["untimed"], true);
    assert!(
        kernels
            .iter()
            .all(|kernel| support::handle(&kernel["stream_id"]) == 1)
    );
    assert_says(&own["streams"].to_string(), "compute");

    let first = kernels[0];
    assert_eq!(
        support::triple(&first["dispatch_info"]["grid_size"]),
        [3 * 64, 1, 1]
    );
    assert_eq!(
        number(&first["end_timestamp"]) - number(&first["start_timestamp"]),
        5000
    );
    assert_eq!(
        results.operation(results.call_of("hip_api", first).unwrap()),
        "hipLaunchKernel"
    );
    for (kernel, node) in kernels[3..7].iter().zip([0, 1, 0, 1]) {
        assert_eq!(kernel["graph_node"]["id"], node);
        assert_eq!(
            kernel["labels"].as_array().unwrap().last().unwrap(),
            "attention"
        );
    }
    assert_eq!(results.records("hip_graph").len(), 2);
    assert_eq!(results.records("memory_copy")[0]["bytes"], 1 << 20);

    assert_eq!(
        results.messages(),
        ["step", "attention", "from a thread", "span", "stuck"]
    );
    assert_eq!(
        results.in_order("marker_api").pop().unwrap()["unfinished"],
        true
    );
}
