//! Reads a `*_results.json` as any reader of rocprofv3's layout would.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::Value;

/// One process's entry in a results file.
pub struct Results {
    pub json: Value,
}

impl Results {
    #[track_caller]
    pub fn read(path: &Path) -> Self {
        let bytes = fs::read(path).unwrap_or_else(|e| panic!("{}: {e}", path.display()));
        Self::parse(&bytes)
    }

    pub fn parse(bytes: &[u8]) -> Self {
        let mut file: Value = serde_json::from_slice(bytes).expect("strict JSON");
        let json = file["rocprofiler-sdk-tool"][0].take();
        assert!(json.is_object(), "not rocprofv3's layout");
        Self { json }
    }

    /// `buffer_records.NAME`, such as `kernel_dispatch`; empty when absent.
    pub fn records(&self, name: &str) -> &[Value] {
        list(&self.json["buffer_records"][name])
    }

    /// `buffer_records.NAME`, by start time.
    pub fn in_order(&self, name: &str) -> Vec<&Value> {
        let mut records: Vec<_> = self.records(name).iter().collect();
        records.sort_by_key(|record| number(&record["start_timestamp"]));
        records
    }

    /// The kernel dispatches, in the order in which they were submitted.
    pub fn dispatches(&self) -> Vec<&Value> {
        let mut records: Vec<_> = self.records("kernel_dispatch").iter().collect();
        records.sort_by_key(|record| number(&record["dispatch_info"]["dispatch_id"]));
        records
    }

    /// The dispatches, then the kernels whose completion had not been reported.
    pub fn enqueued_kernels(&self) -> Vec<&Value> {
        let pending = list(&self.json["rocscope"]["pending"]).iter();
        let pending = pending.filter(|work| work["dispatch_info"].is_object());
        self.dispatches().into_iter().chain(pending).collect()
    }

    /// A record's kind, such as `KERNEL_DISPATCH`.
    pub fn kind(&self, record: &Value) -> &str {
        text(&self.kind_entry(record)["kind"])
    }

    /// A record's operation, such as `hipMalloc`.
    pub fn operation(&self, record: &Value) -> &str {
        text(&self.kind_entry(record)["operations"][number(&record["operation"]) as usize])
    }

    fn kind_entry(&self, record: &Value) -> &Value {
        &self.json["strings"]["buffer_records"][number(&record["kind"]) as usize]
    }

    /// How often each operation occurs in `buffer_records.NAME`.
    pub fn operation_counts(&self, name: &str) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for record in self.records(name) {
            *counts.entry(self.operation(record)).or_default() += 1;
        }
        counts
    }

    /// A dispatch's entry in `kernel_symbols`.
    pub fn symbol(&self, dispatch: &Value) -> &Value {
        let id = &dispatch["dispatch_info"]["kernel_id"];
        let mut symbols = list(&self.json["kernel_symbols"]).iter();
        let found = symbols.find(|symbol| &symbol["kernel_id"] == id);
        found.unwrap_or_else(|| panic!("kernel {id} has no symbol"))
    }

    /// A dispatch's mangled name, less `.kd`.
    pub fn kernel_name(&self, dispatch: &Value) -> &str {
        text(&self.symbol(dispatch)["kernel_name"]).trim_end_matches(".kd")
    }

    /// A dispatch's count of blocks along x, by which the test programs number their launches.
    pub fn blocks(dispatch: &Value) -> u64 {
        let info = &dispatch["dispatch_info"];
        triple(&info["grid_size"])[0] / triple(&info["workgroup_size"])[0]
    }

    /// The block counts of all dispatches.
    pub fn launched(&self) -> Vec<u64> {
        self.dispatches().into_iter().map(Self::blocks).collect()
    }

    /// What `--kernel-rename` made of each dispatch. rocprofv3 keys it by the external id.
    pub fn new_kernel_names(&self) -> Vec<Option<&str>> {
        let names = list(&self.json["strings"]["correlation_id"]["external"]);
        let new_name = |dispatch: &Value| {
            let id = &dispatch["correlation_id"]["external"];
            let found = names.iter().find(|name| &name["key"] == id)?;
            Some(text(&found["value"]))
        };
        self.dispatches().into_iter().map(new_name).collect()
    }

    /// A call's arguments, as an object of their values by name.
    pub fn arguments(call: &Value) -> Value {
        let entry = |argument: &Value| {
            (
                text(&argument["name"]).to_owned(),
                argument["value"].clone(),
            )
        };
        list(&call["args"]).iter().map(entry).collect()
    }

    /// The record in `buffer_records.NAME` that shares the correlation id of a kernel or copy.
    pub fn call_of(&self, name: &str, work: &Value) -> Option<&Value> {
        let id = &work["correlation_id"]["internal"];
        let mut calls = self.records(name).iter();
        calls.find(|call| &call["correlation_id"]["internal"] == id)
    }

    /// The text of a `marker_api` record.
    pub fn message(&self, marker: &Value) -> Option<&str> {
        let id = &marker["correlation_id"]["internal"];
        let mut messages = list(&self.json["strings"]["marker_api"]).iter();
        let entry = messages.find(|entry| &entry["key"] == id)?;
        Some(text(&entry["value"]))
    }

    /// The texts of all marks and ranges, by start time.
    pub fn messages(&self) -> Vec<&str> {
        let markers = self.in_order("marker_api").into_iter();
        markers.filter_map(|marker| self.message(marker)).collect()
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

#[track_caller]
fn text(value: &Value) -> &str {
    match value.as_str() {
        Some(text) => text,
        None => panic!("{value} is not text"),
    }
}

#[track_caller]
pub fn number(value: &Value) -> u64 {
    match value.as_u64() {
        Some(number) => number,
        None => panic!("{value} is not a whole number"),
    }
}

/// The number in `{"handle": N}`.
#[track_caller]
pub fn handle(value: &Value) -> u64 {
    number(&value["handle"])
}

#[track_caller]
pub fn triple(value: &Value) -> [u64; 3] {
    ["x", "y", "z"].map(|axis| number(&value[axis]))
}
