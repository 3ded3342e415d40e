//! Builds the lean `librocscope.so` so that the launcher can embed it: `cargo install` copies only
//! executables.

use std::env;
use std::fs;
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Set for the nested build, which must not start another.
const NESTED: &str = "ROCSCOPE_NESTED_BUILD";
/// For packagers: embed this file instead of building the library.
const PREBUILT: &str = "ROCSCOPE_PREBUILT_LIBRARY";
/// For developers: `dev` rebuilds the library in seconds, unoptimised.
const PROFILE: &str = "ROCSCOPE_LIBRARY_PROFILE";

const LIBRARY: &str = "librocscope.so";
const LIBRARY_SOURCES: [&str; 11] = [
    "Cargo.toml",
    "src/lib.rs",
    "src/backend",
    "src/export",
    "src/hip",
    "src/record",
    "src/settings",
    "src/spool",
    "src/tool",
    "src/trace",
    "sys",
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(rocscope_library)");
    for variable in [NESTED, PREBUILT, PROFILE] {
        println!("cargo::rerun-if-env-changed={variable}");
    }

    inherit_sdk_gates();

    if env::var_os(NESTED).is_some() {
        println!("cargo::rustc-cfg=rocscope_library");
        // The SDK keeps pointers into the library after any dlclose.
        println!("cargo::rustc-link-arg=-Wl,-z,nodelete");
    } else if env::var_os("CARGO_FEATURE_CLI").is_some() {
        embed_library();
    }
}

/// The version gates of the bindings that `sys` chose, such as `sdk_1_0`.
fn inherit_sdk_gates() {
    println!("cargo::rustc-check-cfg=cfg({})", from_sys("ALL_GATES"));
    for gate in from_sys("GATES").split_terminator(',') {
        println!("cargo::rustc-cfg={gate}");
    }
}

fn from_sys(key: &str) -> String {
    env::var(format!("DEP_ROCPROFILER_SDK_{key}")).expect("the build script of `sys` sets it")
}

fn embed_library() {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let embedded = out_dir.join(LIBRARY);
    // OUT_DIR is <profile>/build/<package>/out.
    let profile_dir = out_dir.ancestors().nth(3).expect("OUT_DIR is nested");

    println!("cargo::rerun-if-env-changed=CLIPPY_ARGS");
    if env::var_os("CLIPPY_ARGS").is_some() {
        fs::write(&embedded, []).expect("OUT_DIR is writable");
        return;
    }
    let library = match env::var_os(PREBUILT) {
        Some(path) => PathBuf::from(path),
        None => build_library(&profile_dir.with_file_name("librocscope")),
    };
    let bytes = fs::read(&library).unwrap_or_else(|e| panic!("{}: {e}", library.display()));
    fs::write(&embedded, &bytes).expect("OUT_DIR is writable");

    // Beside the executable, for injecting by hand. Renamed, since an app may have it mapped.
    let staged = out_dir.join("staged.so");
    fs::write(&staged, &bytes)
        .and_then(|()| fs::rename(&staged, profile_dir.join(LIBRARY)))
        .expect("the target folder is writable");
}

fn build_library(target_dir: &Path) -> PathBuf {
    for source in LIBRARY_SOURCES {
        // A packaged crate has no `sys`, and a missing path would rerun this script every time.
        if Path::new(source).exists() {
            println!("cargo::rerun-if-changed={source}");
        }
    }
    let profile = env::var(PROFILE).unwrap_or_else(|_| "tool".into());
    let target = env::var("TARGET").expect("cargo sets TARGET");
    let manifest = nested_manifest(target_dir).expect("the target folder is writable");
    let status = Command::new(env::var_os("CARGO").expect("cargo sets CARGO"))
        .args(["rustc", "--package", "rocscope", "--lib"])
        .args(["--crate-type", "cdylib", "--no-default-features"])
        .args(["--features", "tool", "--profile", &profile])
        .args(["--target", &target, "--target-dir"])
        .arg(target_dir)
        .arg("--manifest-path")
        .arg(manifest)
        .env(NESTED, "1")
        // The same bindings, without building bindgen again.
        .env("ROCPROFILER_SDK_BINDINGS", from_sys("BINDINGS"))
        .env_remove("CARGO_FEATURE_CLI")
        .env_remove("CARGO_BUILD_BUILD_DIR")
        .status()
        .expect("cargo can be run");
    assert!(status.success(), "building {LIBRARY} failed");
    let folder = if profile == "dev" { "debug" } else { &profile };
    target_dir.join(target).join(folder).join(LIBRARY)
}

/// A packaged crate takes `sys` from a registry, or from a patch that the nested cargo is not told
/// of. So its library is built from a stand-in that names the very `sys` of this build, and whose
/// lock file cargo is free to change.
fn nested_manifest(target_dir: &Path) -> io::Result<PathBuf> {
    let mut text = fs::read_to_string("Cargo.toml")?;
    let sys = PathBuf::from(from_sys("SOURCE"));
    let sys_folder = sys.file_name().unwrap_or_default().to_string_lossy();
    if text
        .lines()
        .any(|line| line.contains("path") && line.contains(&*sys_folder))
    {
        return Ok("Cargo.toml".into());
    }

    let staged = target_dir.join("crate");
    if staged.exists() {
        fs::remove_dir_all(&staged)?;
    }
    fs::create_dir_all(&staged)?;
    for entry in fs::read_dir(env::current_dir()?)? {
        let entry = entry?;
        let name = entry.file_name();
        if name == "Cargo.lock" {
            fs::write(staged.join(name), fs::read(entry.path())?)?;
        } else if name != "Cargo.toml" && name != "target" {
            symlink(entry.path(), staged.join(name))?;
        }
    }
    symlink(&sys, staged.join("sys"))?;
    if !text.contains("[workspace]") {
        text += "\n[workspace]\nexclude = [\"sys\"]\n";
    }
    text += "\n[patch.crates-io.rocprofiler-sdk-sys]\npath = \"sys\"\n";
    let manifest = staged.join("Cargo.toml");
    fs::write(&manifest, text)?;
    Ok(manifest)
}
