from collections import Counter

from harness import ODD_NAMES


def test_kernels_have_their_times_and_symbols_are_found_by_index(graph):
    run, export = graph
    results = export.json()
    dispatches = results["buffer_records"]["kernel_dispatch"]
    symbols = results["kernel_symbols"]
    found = [
        (d["start_timestamp"], symbols[d["dispatch_info"]["kernel_id"]]["kernel_name"])
        for d in dispatches
    ]
    assert sorted(found) == sorted((p["start"], p["kernel"]) for p in run.packets())
    launches = results["buffer_records"]["hip_graph"]
    assert sorted(Counter(g["graph_exec_id"]["handle"] for g in launches).values()) == [50, 51]
    assert results["rocscope"]["verdict"]["complete"] is True


def test_odd_names_survive(odd_names):
    results = odd_names[1].json()
    labels = Counter(entry["value"] for entry in results["strings"]["marker_api"])
    assert labels == dict.fromkeys(ODD_NAMES.values(), 2)
    kernels = {symbol["formatted_kernel_name"] for symbol in results["kernel_symbols"]}
    assert kernels >= set(ODD_NAMES.values())


def test_replayed_kernels_carry_their_node_and_labels(captured):
    dispatches = captured[1].json()["buffer_records"]["kernel_dispatch"]
    found = [(d["graph_node"]["id"], d.get("labels")) for d in dispatches]
    assert found == [(0, ["layer", "attention"]), (1, None)] * 2


def test_counters_keep_each_dimension(counted):
    results = counted[1].json()
    [waves] = {c["id"]["handle"] for c in results["counters"] if c["name"] == "SQ_WAVES"}
    first = results["callback_records"]["counter_collection"][0]
    found = {
        tuple(record["dimensions"].values()): record["value"]
        for record in first["records"]
        if record["counter_id"]["handle"] == waves
    }
    assert found == {(0, 0): 24040, (0, 1): 24041, (1, 0): 24042, (1, 1): 24043}


def test_every_record_has_a_name_in_the_table_of_kinds(everything):
    results = everything[1].json()
    kinds = results["strings"]["buffer_records"]
    found = {
        (section, kinds[record["kind"]]["operations"][record["operation"]])
        for section, records in results["buffer_records"].items()
        for record in records
    }
    assert found >= {
        ("kernel_dispatch", "KERNEL_DISPATCH_COMPLETE"),
        ("memory_copy", "MEMORY_COPY_HOST_TO_DEVICE"),
        ("memory_allocation", "MEMORY_ALLOCATION_FREE"),
        ("scratch_memory", "SCRATCH_MEMORY_ALLOC"),
        ("hip_api", "hipMemcpyAsync"),
        ("rccl_api", "ncclAllReduce"),
        ("marker_api", "roctxNameHipStream"),
    }
    assert {"kfd", "ompt", "rocdecode_api", "rocjpeg_api"} <= {section for section, _ in found}
    [kernel] = [d for d in results["buffer_records"]["kernel_dispatch"] if "rccl" in d]
    assert (kernel["rccl"]["function"], kernel["rccl"]["count"]) == ("ncclAllReduce", 1000)
