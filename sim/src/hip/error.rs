//! HIP's error codes, and each thread's last one.

use std::cell::Cell;
use std::ffi::CStr;

use crate::api::{IntoC, Status, Text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Error {
    InvalidValue = 1,
    InvalidConfiguration = 9,
    InvalidDeviceFunction = 98,
    InvalidDevice = 101,
    InvalidHandle = 400,
    IllegalState = 401,
    NotFound = 500,
    NotReady = 600,
    StreamCaptureUnsupported = 900,
    GraphExecUpdateFailure = 910,
}

const NAMES: [(Error, &CStr); 10] = [
    (Error::InvalidValue, c"hipErrorInvalidValue"),
    (Error::InvalidConfiguration, c"hipErrorInvalidConfiguration"),
    (
        Error::InvalidDeviceFunction,
        c"hipErrorInvalidDeviceFunction",
    ),
    (Error::InvalidDevice, c"hipErrorInvalidDevice"),
    (Error::InvalidHandle, c"hipErrorInvalidHandle"),
    (Error::IllegalState, c"hipErrorIllegalState"),
    (Error::NotFound, c"hipErrorNotFound"),
    (Error::NotReady, c"hipErrorNotReady"),
    (
        Error::StreamCaptureUnsupported,
        c"hipErrorStreamCaptureUnsupported",
    ),
    (
        Error::GraphExecUpdateFailure,
        c"hipErrorGraphExecUpdateFailure",
    ),
];

pub type Result<T = ()> = std::result::Result<T, Error>;

thread_local! {
    static LAST: Cell<Status> = const { Cell::new(0) };
}

impl IntoC<Status> for Result {
    fn into_c(self) -> Status {
        let Err(error) = self else { return 0 };
        if error != Error::NotReady {
            LAST.set(error as Status);
        }
        error as Status
    }
}

pub fn take_last() -> Status {
    LAST.take()
}

pub fn peek_at_last() -> Status {
    LAST.get()
}

pub fn name(status: Status) -> Text {
    match NAMES.iter().find(|(error, _)| *error as Status == status) {
        Some(&(_, name)) => name.into(),
        None if status == 0 => c"hipSuccess".into(),
        None => c"hipErrorUnknown".into(),
    }
}
