from harness import ODD_NAMES


def test_the_database_is_sound_and_every_view_answers(everything):
    export = everything[1]
    assert export.sql("pragma integrity_check") == [("ok",)]
    views = [name for (name,) in export.sql("select name from sqlite_master where type = 'view'")]
    with_rows = {view for view in views if export.sql(f"select * from {view}")}
    assert with_rows >= {"kernels", "regions", "memory_copies", "memory_allocations", "top", "busy"}
    assert export.sql("select operation, size from scratch_memory")[0] == ("ALLOC", 65536)
    assert export.sql("select size, stream_name from memory_copies") == [(1048576, "copies")]
    assert export.sql("select max(count) from kfd_events") == [(7,)]


def test_kernels_and_graph_launches(graph):
    run, export = graph
    assert export.sql("select start, end from kernels order by 1, 2") == run.kernel_times()
    launches = "select count(*), sum(kernel_dispatch_count) from graph_launches"
    assert export.sql(f"{launches} group by graph_exec_id") == [(50, 300), (51, 306)]
    assert export.sql("select sum(total_calls), round(sum(percentage)) from top_kernels") == [
        (607, 100)
    ]


def test_ranges_are_named_by_their_text_and_odd_names_survive(odd_names):
    export, names = odd_names[1], [(name,) for name in ODD_NAMES.values()]
    markers = "where category = 'MARKER_CORE_RANGE_API' order by id"
    assert export.sql(f"select name from regions {markers}") == names
    assert export.sql(f"select json_extract(extdata, '$.message') from samples {markers}") == names
    assert export.sql("select name from kernels order by dispatch_id") == names


def test_overlap_counts_once_as_busy_time(overlapping):
    assert overlapping[1].sql("select GpuTime, WallTime, Busy from busy") == [(850, 850, 1.0)]


def test_counters(counted):
    export = counted[1]
    waves = "where counter_name = 'SQ_WAVES' order by id"
    sums = export.sql(f"select kernel_name, grid_size, value from counters_collection {waves}")
    assert sums == [("work(int*)", 1536, 4 * 24040 + 6), ("work(int*)", 64, 4 * 1040 + 6)]
    instances = export.sql(f"select counter_value from pmc_events {waves}")
    assert instances[:4] == [(24040,), (24041,), (24042,), (24043,)]


def test_device_counters(sampled):
    query = "select value from device_counters where agent_type_index = 0 order by timestamp"
    (first,), (second,), *_ = sampled[1].sql(query)
    assert second - first == 2 * 1000
