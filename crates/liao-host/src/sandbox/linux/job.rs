//! The confinement of a child that only computes: it has its standard streams, memory and threads, and nothing else.

use std::{collections::BTreeMap, fs, time::Duration};

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::sys;

#[rustfmt::skip]
const COMPUTING: &[c_long] = &[
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_close, SYS_exit, SYS_exit_group,
    SYS_brk, SYS_mmap, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise,
    SYS_futex, SYS_set_robust_list, SYS_rseq, SYS_sched_yield, SYS_sched_getaffinity, SYS_getpid, SYS_gettid,
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_sigaltstack, SYS_restart_syscall,
    SYS_clock_gettime, SYS_gettimeofday, SYS_nanosleep, SYS_clock_nanosleep, SYS_getrandom,
];

/// Applies each limit that the system allows. They hold for all its threads.
pub fn confine_this_process(max_time: Duration, max_memory: u64) {
    // On a machine that runs out of memory, this process is the one to go.
    let _ = fs::write("/proc/self/oom_score_adj", "1000");
    sys::limit_this_process(max_time, max_memory);
    if let Ok(filter) = filter() {
        let _ = seccompiler::apply_filter_all_threads(&filter);
    }
}

fn filter() -> Result<BpfProgram, BackendError> {
    let only_if = |test, value| {
        let condition = SeccompCondition::new(0, SeccompCmpArgLen::Dword, test, value)?;
        SeccompRule::new(vec![condition]).map(|rule| vec![rule])
    };
    let mut allowed: BTreeMap<_, _> = COMPUTING.iter().map(|&call| (call, Vec::new())).collect();
    allowed.insert(SYS_clone, only_if(SeccompCmpOp::MaskedEq(CLONE_THREAD as u64), CLONE_THREAD as u64)?);
    // For `abort`.
    allowed.insert(SYS_tgkill, only_if(SeccompCmpOp::Eq, std::process::id().into())?);
    let machine = std::env::consts::ARCH.try_into()?;
    SeccompFilter::new(allowed, SeccompAction::Errno(ENOSYS as u32), SeccompAction::Allow, machine)?.try_into()
}
