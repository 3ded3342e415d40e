//! Unpacks the embedded `librocscope.so` to where an app can load it.

use std::env;
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

const NAME: &str = "librocscope.so";
static BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/librocscope.so"));

pub fn print_path() -> Result<ExitCode> {
    let path = locate(None)?;
    io::stdout().write_all(&[path.as_os_str().as_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}

/// The path of a loadable copy of the library.
///
/// Places that the other nodes of a job are likely to see come first: the installation, the home
/// folder, then `output_folder`. A temporary folder is the last resort.
pub fn locate(output_folder: Option<&Path>) -> Result<PathBuf> {
    ensure!(!BYTES.is_empty(), "this rocscope was built without {NAME}");
    let folder_in = |name| {
        env::var_os(name)
            .map(PathBuf::from)
            .filter(|path| path.is_absolute())
    };
    if let Some(folder) = env::var_os("ROCSCOPE_CACHE_DIR").filter(|folder| !folder.is_empty()) {
        let folder = std::path::absolute(folder)?;
        return unpack(&folder.join(own_folder_name())).with_context(|| {
            format!(
                "ROCSCOPE_CACHE_DIR: cannot unpack {NAME} in {}",
                folder.display()
            )
        });
    }
    if let Some(installed) = installed_copy() {
        return Ok(installed);
    }
    let cache = folder_in("XDG_CACHE_HOME").or_else(|| {
        let home = folder_in("HOME").filter(|home| home.is_dir())?;
        Some(home.join(".cache"))
    });
    let candidates = [
        cache.map(|cache| cache.join("rocscope")),
        output_folder.map(|folder| folder.join(format!(".{}", own_folder_name()))),
        folder_in("XDG_RUNTIME_DIR").map(|folder| folder.join("rocscope")),
        Some(std::path::absolute(env::temp_dir())?.join(own_folder_name())),
        Some(Path::new("/var/tmp").join(own_folder_name())),
    ];
    let mut failures = Vec::new();
    for folder in candidates.into_iter().flatten() {
        match unpack(&folder) {
            Ok(path) => return Ok(path),
            Err(error) => failures.push(format!("{} ({error})", folder.display())),
        }
    }
    bail!(
        "cannot unpack {NAME} in {}; set ROCSCOPE_CACHE_DIR to a folder that you can write",
        failures.join(", ")
    )
}

/// The copy that a build or a release archive puts by the executable, if it is this one's.
fn installed_copy() -> Option<PathBuf> {
    let executable = env::current_exe().ok()?;
    let folder = executable.parent()?;
    let candidates = [folder.join(NAME), folder.parent()?.join("lib").join(NAME)];
    candidates.into_iter().find(|path| {
        // Whoever can replace the library can already replace the executable.
        let owners = [path, &executable].map(|file| fs::metadata(file).ok().map(|m| m.uid()));
        owners[0] == owners[1] && is_listable(path) && holds_library(path)
    })
}

fn unpack(private_folder: &Path) -> Result<PathBuf> {
    ensure!(
        is_listable(private_folder),
        "a colon or blank in the path would split it"
    );
    let mut hasher = DefaultHasher::new();
    hasher.write(BYTES);
    let folder = private_folder.join(format!("{:016x}", hasher.finish()));
    make_private_folder(private_folder)?;
    ensure!(allows_execution(private_folder), "mounted noexec");
    make_private_folder(&folder)?;
    let path = folder.join(NAME);
    if !holds_library(&path) {
        // Renamed into place, since other launchers may be unpacking or loading it.
        let mut staged = tempfile::NamedTempFile::new_in(&folder)?;
        staged.write_all(BYTES)?;
        staged.as_file().sync_all()?;
        staged.persist(&path)?;
    }
    Ok(path)
}

/// Makes a folder that only this user can change, or checks that it is one. A link is not.
pub fn make_private_folder(folder: &Path) -> Result<()> {
    if let Some(parent) = folder.parent() {
        fs::create_dir_all(parent)?;
    }
    match DirBuilder::new().mode(0o700).create(folder) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
        _ => {}
    }
    let found = fs::symlink_metadata(folder)?;
    let is_private = found.is_dir() && found.uid() == user_id() && found.mode() & 0o022 == 0;
    ensure!(is_private, "not a folder that is yours alone");
    Ok(())
}

fn holds_library(path: &Path) -> bool {
    let read = || {
        let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
        let file = File::options().read(true).custom_flags(flags).open(path)?;
        let mut bytes = Vec::with_capacity(BYTES.len());
        file.take(BYTES.len() as u64 + 1).read_to_end(&mut bytes)?;
        io::Result::Ok(bytes)
    };
    read().is_ok_and(|bytes| bytes == BYTES)
}

/// Whether `path` survives in `LD_PRELOAD` and `ROCP_TOOL_LIBRARIES`.
pub fn is_listable(path: &Path) -> bool {
    !path
        .as_os_str()
        .as_bytes()
        .iter()
        .any(|byte| b": ".contains(byte))
}

fn allows_execution(folder: &Path) -> bool {
    let Ok(folder) = std::ffi::CString::new(folder.as_os_str().as_bytes()) else {
        return false;
    };
    // SAFETY: all zeros is a valid `statvfs`, and both pointers are to live locals.
    unsafe {
        let mut file_system: libc::statvfs = std::mem::zeroed();
        libc::statvfs(folder.as_ptr(), &mut file_system) != 0
            || file_system.f_flag & libc::ST_NOEXEC == 0
    }
}

fn own_folder_name() -> String {
    format!("rocscope-{}", user_id())
}

fn user_id() -> u32 {
    // SAFETY: `geteuid` has no precondition.
    unsafe { libc::geteuid() }
}
