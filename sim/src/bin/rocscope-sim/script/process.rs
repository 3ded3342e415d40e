//! Commands for loops, threads, processes and ways to die.

use std::io::Write;
use std::os::fd::IntoRawFd;
use std::os::unix::process::CommandExt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use super::parse::{Command, Words, unescape, unknown};
use super::{Handled, Session};
use crate::{Error, Result};

const SIGNALS: [(&str, i32); 8] = [
    ("HUP", libc::SIGHUP),
    ("INT", libc::SIGINT),
    ("QUIT", libc::SIGQUIT),
    ("ABRT", libc::SIGABRT),
    ("KILL", libc::SIGKILL),
    ("USR1", libc::SIGUSR1),
    ("TERM", libc::SIGTERM),
    ("STOP", libc::SIGSTOP),
];

fn signal(name: &str) -> Result<i32> {
    let found = SIGNALS.iter().find(|(known, _)| *known == name);
    found
        .map(|&(_, number)| number)
        .ok_or_else(|| unknown(name))
}

fn failed(error: std::io::Error) -> Error {
    Error::Failed(error.to_string())
}

impl Session {
    pub(super) fn process_command(
        &mut self,
        name: &str,
        words: &mut Words,
        body: &[Command],
    ) -> Handled {
        match name {
            "repeat" => self.repeat(words.number()?, body)?,
            "threads" => self.spawn_threads(words.number()?, body)?,
            "barrier" => self.barrier.iter().for_each(|barrier| _ = barrier.wait()),
            "fork" => (1..=words.count()?).try_for_each(|child| self.fork(child, body))?,
            "join" => join_children(),
            "fails" => match self.execute(&Command::new(words.rest())) {
                Err(Error::Failed(_)) => {}
                Err(usage) => return Err(usage),
                Ok(()) => return Err(Error::Failed("it succeeded".into())),
            },
            "print" => {
                let line = [unescape(words.rest())?.as_bytes(), b"\n"].concat();
                std::io::stdout().write_all(&line).map_err(failed)?;
            }
            "read" => {
                _ = std::io::stdin()
                    .read_line(&mut String::new())
                    .map_err(failed)?
            }
            "sleep" => std::thread::sleep(Duration::from_millis(words.number()?)),
            "exec" => {
                let mut command = std::process::Command::new(words.word()?);
                for argument in words.rest().split_whitespace() {
                    command.arg(unescape(argument)?.to_string_lossy().as_ref());
                }
                return Err(failed(command.exec()));
            }
            "exit" => std::process::exit(words.number()?),
            "abort" => std::process::abort(),
            _ => return system_command(name, words),
        }
        Ok(true)
    }

    fn repeat(&mut self, times: u64, body: &[Command]) -> Result {
        let outer = self.iteration;
        for iteration in 1..=times {
            self.iteration = iteration;
            self.run(body)?;
        }
        self.iteration = outer;
        Ok(())
    }

    fn spawn_threads(&self, count: u64, body: &[Command]) -> Result {
        let barrier = Some(Arc::new(Barrier::new(count as usize)));
        std::thread::scope(|scope| {
            let spawn = |thread| {
                // HIP starts every thread on device 0.
                let mut session = Session {
                    thread,
                    device: 0,
                    barrier: barrier.clone(),
                    ..self.clone()
                };
                scope.spawn(move || session.run(body))
            };
            let running: Vec<_> = (1..=count).map(spawn).collect();
            running
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap())
        })
    }

    fn fork(&mut self, child: u64, body: &[Command]) -> Result {
        // SAFETY: the child does what forked workers do, which is what is being tested.
        match unsafe { libc::fork() } {
            -1 => Err(failed(std::io::Error::last_os_error())),
            0 => {
                self.thread = child;
                self.run(body)?;
                std::process::exit(0)
            }
            _ => Ok(()),
        }
    }
}

/// Prints how each child ended.
fn join_children() {
    let mut status = 0;
    // SAFETY: `status` is a valid place.
    while unsafe { libc::wait(&mut status) } > 0 {
        match libc::WIFSIGNALED(status) {
            true => println!("child signal {}", libc::WTERMSIG(status)),
            false => println!("child exit {}", libc::WEXITSTATUS(status)),
        }
    }
}

static PREVIOUS_HANDLER: AtomicUsize = AtomicUsize::new(libc::SIG_DFL);

/// Hands a signal on to whatever handled it before, as LLVM's and HSA's handlers do.
extern "C" fn call_previous_handler(signal: i32) {
    let line = b"handled\n";
    // SAFETY: these calls are async-signal-safe, and the handler is one that was installed.
    unsafe {
        libc::write(libc::STDOUT_FILENO, line.as_ptr().cast(), line.len());
        libc::signal(signal, PREVIOUS_HANDLER.load(Relaxed));
        libc::raise(signal);
    }
}

fn system_command(name: &str, words: &mut Words) -> Handled {
    // SAFETY: none of these calls is given memory, and harming the process is their purpose.
    unsafe {
        match name {
            "_exit" => libc::_exit(words.number()?),
            "raise" => _ = libc::kill(libc::getpid(), signal(words.word()?)?),
            "ignore" => _ = libc::signal(signal(words.word()?)?, libc::SIG_IGN),
            "segv" => {
                libc::signal(libc::SIGSEGV, libc::SIG_DFL);
                libc::raise(libc::SIGSEGV);
            }
            "close-all" => (3..1024).for_each(|descriptor| _ = libc::close(descriptor)),
            "occupy" => {
                let file = std::fs::File::create(words.word()?)
                    .map_err(failed)?
                    .into_raw_fd();
                (3..1024).for_each(|descriptor| _ = libc::dup2(file, descriptor));
            }
            "chain" => {
                let handler = call_previous_handler as extern "C" fn(i32) as libc::sighandler_t;
                PREVIOUS_HANDLER.store(libc::signal(signal(words.word()?)?, handler), Relaxed);
            }
            _ => return Ok(false),
        }
    }
    Ok(true)
}
