//! Files that appear whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};

use super::Error;
#[cfg(feature = "cli")]
use super::background::Background;

/// Small enough to stay in the processor's cache between formatting and writing.
const BUFFER_SIZE: usize = 128 << 10;

/// The hidden files that this process has made. The library has no use for it, and must not take
/// a lock that a fork could have copied.
#[cfg(feature = "cli")]
static STAGED: std::sync::Mutex<Vec<PathBuf>> = std::sync::Mutex::new(Vec::new());

/// Deletes every file that still awaits its name. No new one is made while the result lives.
#[cfg(feature = "cli")]
pub fn abandon_staged_files() -> impl Sized {
    let staged = STAGED.lock();
    for path in staged.iter().flat_map(|paths| paths.iter()) {
        let _ = fs::remove_file(path);
    }
    staged
}

/// A hidden file that awaits its name. Dropping it deletes it.
#[derive(Debug)]
pub struct Staged {
    temporary: PathBuf,
}

impl Staged {
    /// Creates an empty file in the folder of `near`.
    pub fn create(near: &Path) -> Result<(Self, File), Error> {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let folder = create_parent(near)?;
        #[cfg(feature = "cli")]
        let mut staged = STAGED.lock();
        loop {
            let (pid, number) = (std::process::id(), NEXT.fetch_add(1, Ordering::Relaxed));
            let temporary = folder.join(format!(".rocscope-{pid}-{number}.tmp"));
            // `create_new` follows no link that someone planted under this name.
            match File::create_new(&temporary) {
                Ok(file) => {
                    #[cfg(feature = "cli")]
                    if let Ok(staged) = &mut staged {
                        staged.push(temporary.clone());
                    }
                    return Ok((Self { temporary }, file));
                }
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return Err(Error::at(near)(error)),
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.temporary
    }

    pub fn commit(mut self, path: &Path) -> Result<(), Error> {
        create_parent(path)?;
        fs::rename(&self.temporary, path).map_err(Error::at(path))?;
        self.temporary.clear();
        Ok(())
    }
}

impl Drop for Staged {
    fn drop(&mut self) {
        if !self.temporary.as_os_str().is_empty() {
            let _ = fs::remove_file(&self.temporary);
        }
    }
}

fn create_parent(path: &Path) -> Result<&Path, Error> {
    let folder = path.parent().unwrap_or(Path::new(""));
    fs::create_dir_all(folder).map_err(Error::at(path))?;
    Ok(folder)
}

/// Bytes on their way to a [`Staged`] file. It keeps its first error for [`finish`](Self::finish),
/// so that formatting code has none to pass along.
pub struct Output {
    buffer: Vec<u8>,
    file: File,
    /// Started by the first full buffer. The library starts no thread in an app that is exiting.
    #[cfg(feature = "cli")]
    background: Option<Background>,
    /// How much more `RLIMIT_FSIZE` allows. A write past it would end the process by a signal.
    room: u64,
    error: Option<io::Error>,
    staged: Staged,
    name: PathBuf,
}

/// Where formatted bytes go: a file, or memory.
pub trait Sink: Write {
    fn bytes(&mut self, bytes: &[u8]);

    #[inline(always)]
    fn number(&mut self, number: impl itoa::Integer) {
        // Copying a length that is not known here is a call, and many numbers are 0.
        match itoa::Buffer::new().format(number).as_bytes() {
            &[digit] => self.bytes(&[digit]),
            digits => self.bytes(digits),
        }
    }

    /// Call this between records, to keep a file's buffer small.
    fn drain_if_full(&mut self) {}
}

impl Sink for Vec<u8> {
    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        self.extend_from_slice(bytes);
    }
}

impl Sink for Output {
    #[inline(always)]
    fn bytes(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    #[inline]
    fn drain_if_full(&mut self) {
        if self.buffer.len() >= BUFFER_SIZE {
            self.drain();
        }
    }
}

impl Output {
    /// `name` is the path that the file is meant for, which errors give.
    pub fn create(name: PathBuf) -> Result<Self, Error> {
        let (staged, file) = Staged::create(&name)?;
        Ok(Self {
            buffer: Vec::with_capacity(2 * BUFFER_SIZE),
            file,
            #[cfg(feature = "cli")]
            background: None,
            room: file_size_limit(),
            error: None,
            staged,
            name,
        })
    }

    fn drain(&mut self) {
        if self.error.is_none() {
            self.error = match self.room.checked_sub(self.buffer.len() as u64) {
                Some(room) => {
                    self.room = room;
                    self.write_buffer().err()
                }
                None => Some(io::Error::from_raw_os_error(libc::EFBIG)),
            };
        }
        self.buffer.clear();
    }

    fn write_buffer(&mut self) -> io::Result<()> {
        #[cfg(feature = "cli")]
        {
            if self.background.is_none() && self.buffer.len() >= BUFFER_SIZE {
                self.background = Background::start(&self.file);
            }
            if let Some(background) = &self.background {
                background.write(&mut self.buffer);
                return Ok(());
            }
        }
        self.file.write_all(&self.buffer)
    }

    pub fn finish(mut self) -> Result<Staged, Error> {
        self.drain();
        #[cfg(feature = "cli")]
        if let Some(Err(error)) = self.background.map(Background::finish) {
            self.error = Some(error);
        }
        match self.error {
            Some(error) => Err(Error::at(&self.name)(error)),
            None => Ok(self.staged),
        }
    }
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes(bytes);
        self.drain_if_full();
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn file_size_limit() -> u64 {
    let limits = fs::read_to_string("/proc/self/limits").unwrap_or_default();
    let line = limits.lines().find_map(|l| l.strip_prefix("Max file size"));
    let soft = line.and_then(|line| line.split_whitespace().next()?.parse().ok());
    soft.unwrap_or(u64::MAX)
}
