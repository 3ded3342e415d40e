//! After the app has ended: exports, and the closing words on stderr.

use std::env;
use std::process::ExitStatus;

use super::environment::{Injection, NO_SDK};
use super::plan::Job;
use super::spools::Recorded;
use crate::cli::terminal;
use crate::settings::syntax;

/// Failures are told, but do not change the launcher's status, which is the app's.
pub fn finish(job: &Job, recorded: &[Recorded], injection: &Injection, status: ExitStatus) {
    if recorded.is_empty() {
        return explain_silence(job, injection, status);
    }
    for spool in recorded {
        terminal::note(format_args!("recorded {}", spool.path.display()));
    }
}

fn explain_silence(job: &Job, injection: &Injection, status: ExitStatus) {
    if injection.library.is_none() {
        return terminal::note(format_args!("nothing was recorded: {NO_SDK}"));
    }
    let layout = &job.settings.layout;
    let folder = layout.spool_root.display();
    let is_off = |value: String| syntax::boolean(&value) == Ok(false);
    let causes = [
        (injection.sdk.is_none(), NO_SDK.into()),
        (
            env::var("ROCPROFILER_REGISTER_ENABLED").is_ok_and(is_off),
            "ROCPROFILER_REGISTER_ENABLED is off".into(),
        ),
        (
            !status.success(),
            format!("the app ended ({status}) before its first HIP call"),
        ),
        (
            true,
            "the app makes no HIP, HSA or ROCTx call, or sees no GPU".into(),
        ),
        (
            true,
            "its HIP is older than ROCm 6.2, or was built without rocprofiler-register".into(),
        ),
        (
            true,
            "a wrapper (sudo, env -i, ssh, a container) dropped ROCP_TOOL_LIBRARIES".into(),
        ),
        (
            true,
            format!("it ran where {folder} is another disk, or could not write there"),
        ),
    ];
    if !layout.spool_root.exists() {
        return terminal::note(format_args!(
            "the trace is lost: {folder} was deleted while the app ran"
        ));
    }
    terminal::note("nothing was recorded: the tool was never loaded into the app. Likely causes:");
    for (_, cause) in causes.iter().filter(|(applies, _)| *applies) {
        terminal::to_stderr(&format!("  - {}\n", terminal::printable(cause)));
    }
    terminal::to_stderr("  `rocscope doctor` checks the installation.\n");
}
