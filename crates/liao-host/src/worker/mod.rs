//! Heavy work in a short-lived child process, so that bad input costs one error and the bot's own memory stays small.
//!
//! The child is started with [`JOB_FLAG`] and the job's name. It confines itself, writes [`READY`], reads all of its
//! input, writes its output and ends.

mod child;

use std::{
    io,
    path::PathBuf,
    process::{ExitStatus, Stdio},
    time::Duration,
};

use bytes::Bytes;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    process::{Child, Command},
};

pub use self::child::serve;
use crate::buffer;

/// It names the version, so that a program of another one refuses the job rather than misreads it.
const JOB_FLAG: &str = concat!("--job-of-liao-", env!("CARGO_PKG_VERSION"));
const READY: u8 = b'!';
/// The exit code of a job that panicked.
const PANICKED: i32 = 101;
/// All that a child is told of the environment, which holds keys. Some systems need the first four to start a
/// program, and the others lead to fonts.
const KEPT_VARIABLES: [&str; 7] =
    ["PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH", "SystemRoot", "HOME", "USERPROFILE", "FONTCONFIG_FILE"];

/// One kind of work.
pub struct Job {
    pub name: &'static str,
    pub max_time: Duration,
    pub max_memory: u64,
    pub max_output: usize,
    /// Runs in the child before it is confined and has seen any input, and opens what the work needs.
    pub prepare: fn() -> Work,
}

/// Turns a job's input into its output, with no files and no network.
pub type Work = Box<dyn FnOnce(Bytes, &mut dyn io::Write) -> io::Result<()> + Send>;

/// Why a job has no output.
#[derive(Debug, thiserror::Error)]
pub enum JobError {
    #[error("it did not start: {0}")]
    NotStarted(io::Error),
    #[error("it outgrew its time, its memory or its output")]
    OverLimit,
    #[error("it panicked")]
    Panicked,
}

/// The program that liao starts for heavy work, such as reading a PDF. By default that is `liao`, looked up in `PATH`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Worker {
    program: PathBuf,
}

impl Default for Worker {
    fn default() -> Self {
        Self::program("liao")
    }
}

impl Worker {
    /// A `liao` binary of the same version, or a program whose `main` starts with [`Worker::this_program`].
    pub fn program(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into() }
    }

    pub(crate) async fn run(&self, job: &Job, input: Vec<Bytes>) -> Result<Vec<u8>, JobError> {
        let mut command = Command::new(&self.program);
        command.args([JOB_FLAG, job.name]).env_clear().env("RAYON_NUM_THREADS", "1");
        command.envs(KEPT_VARIABLES.into_iter().filter_map(|name| Some((name, std::env::var_os(name)?))));
        // A panic's message can quote the input, which must stay out of the log.
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
        let mut child = command.spawn().map_err(JobError::NotStarted)?;
        #[cfg(windows)]
        let _leash = end_with_this_process(&child).map_err(JobError::NotStarted)?;
        let ended = tokio::time::timeout(job.max_time, converse(&mut child, input, job.max_output)).await;
        match ended.map_err(|_| JobError::OverLimit)?? {
            (status, output) if status.success() => Ok(output),
            (status, _) if status.code() == Some(PANICKED) => Err(JobError::Panicked),
            // A failed allocation and a full stack both abort.
            _ => Err(JobError::OverLimit),
        }
    }
}

/// Windows kills the child when the returned handle closes, as it does however liao ends.
#[cfg(windows)]
fn end_with_this_process(child: &Child) -> io::Result<win32job::Job> {
    let leash = win32job::Job::create_with_limit_info(win32job::ExtendedLimitInfo::new().limit_kill_on_job_close())?;
    leash.assign_process(child.raw_handle().ok_or(io::ErrorKind::NotFound)? as isize)?;
    Ok(leash)
}

async fn converse(child: &mut Child, input: Vec<Bytes>, max_output: usize) -> Result<(ExitStatus, Vec<u8>), JobError> {
    let mut to_child = child.stdin.take().expect("it is piped");
    let mut from_child = child.stdout.take().expect("it is piped");
    if from_child.read_u8().await.ok() != Some(READY) {
        return Err(JobError::NotStarted(io::Error::other("the program does not take this version's jobs")));
    }
    for part in input {
        // If the child is gone, its exit status says why.
        let _ = to_child.write_all(&part).await;
    }
    let _ = to_child.flush().await;
    drop(to_child);
    let mut output = Vec::new();
    while output.len() <= max_output {
        buffer::reserve(&mut output, 32 << 10);
        if from_child.read_buf(&mut output).await.unwrap_or(0) == 0 {
            return Ok((child.wait().await.map_err(JobError::NotStarted)?, output));
        }
    }
    Err(JobError::OverLimit)
}
