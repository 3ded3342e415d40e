"""rocprofv3 wrote each recording in several formats. From the JSON, rocscope writes the same."""

import csv
import gzip
import json
import re
from collections import Counter
from operator import itemgetter

import pytest

from harness import Export, database, shared

RECORDINGS = "rig/recordings/rocprofv3"

# Keys, hashes, and what the JSON does not hold.
OWN_COLUMNS = {"id", "guid", "nid", "event_id", "ppid", "dst_address", "src_address"}
# rocscope takes a call's parent from the times, and so finds one inside ranges too.
OWN_COLUMNS |= {"parent_stack_id"}


@pytest.fixture(scope="module", params=["capture", "devices", "streams"])
def recording(request, tmp_path_factory):
    folder = shared(f"{RECORDINGS}/{request.param}")
    source, target = folder / "out_results.json.gz", tmp_path_factory.mktemp("parity")
    return folder, Export(source, target, formats=["json", "csv", "rocpd"])


def lines(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", newline="") as file:
        return file.read().splitlines()


def their_json(folder):
    text = gzip.decompress((folder / "out_results.json.gz").read_bytes())
    return json.loads(text.decode(errors="replace"))["rocprofiler-sdk-tool"][0]


def hip_call_ids(folder):
    """With HSA traced, rocprofv3 gives GPU work the id of an HSA call, and rocscope that of the HIP
    call around it. This maps the one to the other."""
    records = their_json(folder)["buffer_records"]
    ancestors = dict(map(itemgetter("internal", "ancestor"), ids(records["hsa_api"])))
    hip_calls = {own["internal"] for own in ids(records["hip_api"])}

    def hip_call(start):
        found = start
        while found in ancestors:
            found = ancestors[found]
        return found if found in hip_calls else start

    return hip_call


def ids(records):
    return [record["correlation_id"] for record in records]


def test_csv_lines_start_with_rocprofv3s(recording):
    folder, export = recording
    files, hip_call = list(folder.glob("*.csv*")), hip_call_ids(folder)
    assert len(files) >= 5
    for path in files:
        theirs, ours = lines(path), lines(export.folder / path.name.removesuffix(".gz"))
        if path.name.startswith(("out_kernel", "out_memory_copy")):
            # The correlation id is the number before the two timestamps.
            own_id = r"(?<=,)\d+(?=,\d{12,},\d{12,})"
            theirs = [re.sub(own_id, lambda m: str(hip_call(int(m[0]))), line) for line in theirs]
        for expected, found in zip(sorted(theirs), sorted(ours), strict=True):
            assert f"{found},".startswith(f"{expected},"), path.name


def flatten(value, path=""):
    if isinstance(value, dict):
        return {k: v for key in value for k, v in flatten(value[key], f"{path}.{key}").items()}
    return {path: value}


def test_json_records_have_rocprofv3s_fields_and_values(recording):
    folder, export = recording
    theirs, ours, hip_call = their_json(folder), export.json(), hip_call_ids(folder)
    assert set(theirs) <= set(ours) and set(theirs["strings"]) == set(ours["strings"])
    assert theirs["agents"] == ours["agents"]
    assert theirs["code_objects"] == ours["code_objects"]
    for expected, found in zip(
        theirs["kernel_symbols"][1:], ours["kernel_symbols"][1:], strict=True
    ):
        assert set(expected) == set(found)
        # rocprofv3 leaves `.kd` in these two.
        for key in set(expected) - {"demangled_kernel_name", "truncated_kernel_name"}:
            assert found[key] == expected[key]

    def order(record):
        return record["start_timestamp"], record["correlation_id"]["internal"]

    for name, records in theirs["buffer_records"].items():
        own = ours["buffer_records"][name]
        for pair in zip(sorted(records, key=order), sorted(own, key=order), strict=True):
            expected, found = map(flatten, pair)
            assert set(expected) <= set(found)
            if name in ("kernel_dispatch", "memory_copy"):
                expected[".correlation_id.internal"] = hip_call(
                    expected[".correlation_id.internal"]
                )
            for key in set(expected) - {".correlation_id.ancestor", ".args"}:
                assert found[key] == expected[key], (name, key)


@pytest.mark.parametrize("name", ["capture", "devices"])
def test_rocpd_views_give_the_same_answers(name, tmp_path):
    folder = shared(f"{RECORDINGS}/{name}")
    Export(folder / "out_results.json.gz", tmp_path, formats=["rocpd"])
    theirs, ours = database(folder / "out_results.db"), database(tmp_path / "out_results.db")

    theirs.create_function("hip_call", 1, hip_call_ids(folder))

    def columns(connection, view):
        return [row["name"].lower() for row in connection.execute(f"pragma table_info({view})")]

    views = theirs.execute("select name from sqlite_master where type = 'view'").fetchall()
    for (view,) in views:
        expected = columns(theirs, view)
        assert columns(ours, view)[: len(expected)] == expected, view

    not_a_marker = "name not like 'roctx%' and name not in (select name from samples)"
    labels = "select json_extract(extdata, '$.message') from regions where extdata != '{}'"
    for view, where, differing in [
        ("kernels", "1", []),
        ("memory_copies", "1", []),
        ("regions", "category not like 'MARKER%'", []),
        ("regions_and_samples", "category like 'MARKER%'", ["name"]),
        # rocprofv3 leaves a free's address out of its database.
        ("memory_allocations", "1", ["address"]),
        ("top_kernels", "1", []),
        ("top", f"{not_a_marker} and name not in ({labels})", []),
        ("code_objects", "1", []),
        ("kernel_symbols", "1", ["demangled_kernel_name", "truncated_kernel_name"]),
        ("processes", "1", []),
        ("threads", "1", []),
    ]:
        compared = [c for c in columns(theirs, view) if c not in OWN_COLUMNS | set(differing)]
        select = f"select {', '.join(f'[{c}]' for c in compared)} from {view} where {where}"
        linked = select.replace("[stack_id]", "hip_call(stack_id)")
        expected = theirs.execute(linked if view in ("kernels", "memory_copies") else select)
        expected, found = (Counter(map(tuple, rows)) for rows in (expected, ours.execute(select)))
        assert found == expected, view


def test_statistics_equal_rocprofv3s(tmp_path):
    folder = shared("traces/rocprofv3-csv/rocm7_gfx950_wave_gemm")
    Export(folder, tmp_path, "--stats", formats=["csv"])
    for name in ["kernel_stats", "domain_stats"]:
        expected = lines(folder / f"3785403_{name}.csv")
        found = lines(tmp_path / f"out_{name}.csv")
        assert sorted(found) == sorted(expected)
        # Equal totals come in no fixed order.
        assert [row[2] for row in csv.reader(found)] == [row[2] for row in csv.reader(expected)]


def test_counters_equal_rocprofv3s(tmp_path):
    folder = shared("traces/rocprofv3-csv/rocm7_gfx950_counters")
    Export(folder, tmp_path, formats=["csv"])
    for name in ["counter_collection", "agent_info"]:
        theirs, ours = folder / f"lds_conflict_{name}.csv", tmp_path / f"out_{name}.csv"
        assert sorted(csv.reader(lines(ours))) == sorted(csv.reader(lines(theirs)))
