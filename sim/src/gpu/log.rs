//! The packet log: what really ran, one JSON object a line, untouched by any tool.

use std::fs::OpenOptions;
use std::io::Write;

use super::queue::{Packet, Queue};
use crate::settings::SETTINGS;

pub fn kernel(queue: Queue, packet: &Packet, start: u64, end: u64) {
    append(start, end, || {
        let kernel = &packet.kernel;
        let name: String = kernel
            .symbol
            .name
            .to_string_lossy()
            .chars()
            .map(escape)
            .collect();
        format!(
            r#""gpu":{},"hw_queue":{},"aql_type":2,"kernel":"{name}","grid_x":{},"arg0":{},"tid":{},"stream":{}"#,
            queue.gpu,
            queue.id(),
            kernel.grid[0],
            kernel.tag,
            packet.thread,
            packet.stream,
        )
    });
}

pub fn copy(gpu: usize, bytes: usize, start: u64, end: u64) {
    append(start, end, || {
        format!(r#""gpu":{gpu},"sdma_copy_bytes":{bytes}"#)
    });
}

fn escape(letter: char) -> String {
    match letter {
        '"' | '\\' | ..' ' => format!("\\u{:04x}", letter as u32),
        _ => letter.into(),
    }
}

/// Opens the file each time, since the app may close every descriptor.
fn append(start: u64, end: u64, fields: impl FnOnce() -> String) {
    let Some(path) = &SETTINGS.log else { return };
    let (pid, fields) = (std::process::id(), fields());
    let line = format!("{{\"pid\":{pid},{fields},\"start\":{start},\"end\":{end}}}\n");
    let file = OpenOptions::new().create(true).append(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(line.as_bytes())) {
        crate::fatal(&format!("{}: {error}", path.display()));
    }
}
