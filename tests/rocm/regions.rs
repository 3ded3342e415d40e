//! ROCTx, pausing and arguments on the real SDK.

use crate::support::Results;
use crate::{WITH_ROCTX, with_own_program};

fn trace(name: &str, flags: &str) -> Option<Results> {
    let bench = with_own_program("regions", WITH_ROCTX)?;
    Some(bench.trace(name, flags, "regions").results())
}

#[test]
fn a_pause_leaves_out_kernels_and_marks_by_table_and_by_callback() {
    for (name, flags) in [("regions", ""), ("regions-callbacks", "--force-callbacks")] {
        let Some(results) = trace(name, flags) else {
            return;
        };
        assert_eq!(results.launched(), [1, 2, 4, 5]);
        assert_eq!(results.messages(), ["outer", "inner", "resumed", "last"]);
        assert_eq!(results.json["rocscope"]["streams"][0]["name"], "compute");
    }
}

#[test]
fn a_selected_region_keeps_names_and_streams_from_before_it() {
    let Some(results) = trace("regions-selected", "--kernel-trace --selected-regions") else {
        return;
    };
    assert_eq!(results.launched(), [4, 5]);
    let dispatch = results.dispatches()[0];
    assert_eq!(results.kernel_name(dispatch), "_Z4workv");
    assert_eq!(dispatch["stream_id"]["handle"], 1);
}

#[test]
fn kernels_are_renamed_and_arguments_recorded() {
    let Some(results) = trace("regions-renamed", "--kernel-rename --api-args") else {
        return;
    };
    assert_eq!(
        results.new_kernel_names(),
        [Some("outer"), Some("inner"), None, Some("last")]
    );
    let launch = results.call_of("hip_api", results.dispatches()[1]).unwrap();
    assert_eq!(Results::arguments(launch)["numBlocks"], "{z=1, y=1, x=2}");
}
