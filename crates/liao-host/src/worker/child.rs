//! The child's side of a job.

use std::{
    io::{self, Read, Write},
    process, thread,
};

use super::{JOB_FLAG, Job, PANICKED, READY, Work};
use crate::sandbox::confine_this_process;

/// Parsers recurse, and the main thread's stack is only 1 MB on Windows.
const STACK_BYTES: usize = 16 << 20;

/// If this process was started for one of `jobs`, does it and exits.
pub fn serve(jobs: &[&'static Job]) {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|flag| flag != JOB_FLAG) {
        return;
    }
    let name = arguments.next().unwrap_or_default();
    let Some(&job) = jobs.iter().find(|job| name == job.name) else { process::exit(2) };
    let work = (job.prepare)();
    confine_this_process(job.max_time, job.max_memory);
    let working = thread::Builder::new().stack_size(STACK_BYTES).spawn(|| answer(work));
    process::exit(match working.map(|thread| thread.join()) {
        Ok(Ok(Ok(()))) => 0,
        Ok(Err(_)) => PANICKED,
        _ => 1,
    })
}

fn answer(work: Work) -> io::Result<()> {
    let mut output = io::stdout().lock();
    output.write_all(&[READY])?;
    output.flush()?;
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    input.shrink_to_fit();
    work(input.into(), &mut output)?;
    output.flush()
}
