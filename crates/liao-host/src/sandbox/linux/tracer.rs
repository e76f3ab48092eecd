//! Follows every process and thread of a command. A new one does not run before the tracer has counted it, and the
//! kernel kills them all should the tracer die.

use std::{
    collections::{HashMap, HashSet},
    io,
    path::Path,
};

use liao_core::host::ShellLimit;
use parking_lot::Mutex;

use super::{
    procfs, requests,
    sys::{self, Change, Pid},
};

/// The processes and threads of one command.
#[derive(Default)]
pub struct Family(Mutex<State>);

#[derive(Default)]
struct State {
    tracer: Pid,
    /// Those that have been seen. One that has exited stays until its parent has waited for it, as it still holds an id.
    threads: HashSet<Pid>,
    ending: bool,
    exceeded: Option<ShellLimit>,
}

impl State {
    fn alive(&self) -> impl Iterator<Item = procfs::Status> {
        self.threads.iter().filter_map(|&thread| procfs::status(thread)).filter(|status| status.tracer == self.tracer)
    }

    fn end(&mut self, exceeded: Option<ShellLimit>) {
        self.exceeded = self.exceeded.or(exceeded);
        if !std::mem::replace(&mut self.ending, true) {
            self.alive().for_each(|status| sys::kill(status.process));
        }
    }

    /// Counts a thread that has stopped, and returns whether it may go on.
    fn admit(&mut self, thread: Pid, max_threads: usize) -> bool {
        if self.threads.insert(thread) {
            self.threads.retain(|&thread| procfs::folder(thread).exists());
            if self.threads.len() > max_threads && !self.ending {
                self.end(Some(ShellLimit::Processes));
            }
        }
        !self.ending
    }
}

impl Family {
    /// Kills them all, those that have yet to start too.
    pub fn end(&self, exceeded: Option<ShellLimit>) {
        self.0.lock().end(exceeded);
    }

    /// The first limit for which they were ended.
    pub fn exceeded(&self) -> Option<ShellLimit> {
        self.0.lock().exceeded
    }

    /// The bytes of memory that they use together.
    pub fn memory(&self) -> u64 {
        let by_process: HashMap<_, _> = self.0.lock().alive().map(|status| (status.process, status.memory)).collect();
        by_process.values().sum()
    }

    /// Traces `shell`, which this thread has just started, until it and all that it started are gone.
    pub fn trace(&self, shell: Pid, max_threads: usize, workspace: &Path) -> io::Result<Option<i32>> {
        let tracer = sys::this_thread();
        self.0.lock().tracer = tracer;
        let mut following = false;
        let mut exit_code = None;
        while let Some((thread, change)) = sys::wait()? {
            match change {
                Change::Ended(code) if thread == shell => {
                    exit_code = code;
                    self.end(None);
                }
                Change::Ended(_) => {}
                _ if !self.0.lock().admit(thread, max_threads) => sys::kill(thread),
                _ if !following => {
                    following = true;
                    sys::follow_descendants(thread).map_or_else(|_| sys::kill(thread), |()| sys::resume(thread, 0));
                }
                Change::Calls => requests::judge(thread, tracer, workspace),
                Change::Stopped(signal) => sys::resume(thread, signal),
            }
        }
        Ok(exit_code)
    }
}
