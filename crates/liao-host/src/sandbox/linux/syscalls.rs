//! Which system calls a command may make. All others fail with `ENOSYS`, also those that future kernels add.
//!
//! Left out on purpose: `io_uring`, whose requests pass no filter; `ptrace` and its kin; System V IPC, keyrings and
//! `inotify`, which see other processes' doings; `memfd_create`, whose memory no process owns; namespaces and mounts;
//! and `clone3` and `openat2`, whose flags a filter cannot read.

use std::collections::BTreeMap;

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::requests;

#[rustfmt::skip]
const HARMLESS: &[c_long] = &[
    // Files that are open already.
    SYS_read, SYS_write, SYS_readv, SYS_writev, SYS_pread64, SYS_pwrite64, SYS_preadv, SYS_pwritev, SYS_preadv2,
    SYS_pwritev2, SYS_lseek, SYS_close, SYS_close_range, SYS_dup, SYS_dup3, SYS_pipe2, SYS_fstat, SYS_fstatfs, SYS_fsync,
    SYS_fdatasync, SYS_ftruncate, SYS_flock, SYS_getdents64, SYS_splice, SYS_tee, SYS_copy_file_range, SYS_sendfile,
    SYS_fadvise64,
    // Paths, which Landlock governs, and their metadata.
    SYS_mkdirat, SYS_mknodat, SYS_unlinkat, SYS_symlinkat, SYS_linkat, SYS_renameat2, SYS_execve,
    SYS_execveat, SYS_readlinkat, SYS_newfstatat, SYS_statx, SYS_statfs, SYS_faccessat, SYS_faccessat2, SYS_getcwd,
    SYS_chdir, SYS_fchdir, SYS_umask,
    // Memory.
    SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise, SYS_msync, SYS_mincore, SYS_membarrier,
    // The process itself and its children.
    SYS_exit, SYS_exit_group, SYS_wait4, SYS_waitid, SYS_getpid, SYS_getppid, SYS_gettid, SYS_getuid, SYS_geteuid,
    SYS_getgid, SYS_getegid, SYS_getresuid, SYS_getresgid, SYS_getgroups, SYS_setuid, SYS_setgid, SYS_setresuid,
    SYS_setresgid, SYS_getpgid, SYS_setpgid, SYS_getsid, SYS_setsid, SYS_capget, SYS_prctl, SYS_getpriority,
    SYS_getrusage, SYS_set_tid_address, SYS_set_robust_list, SYS_rseq, SYS_futex, SYS_sched_yield,
    SYS_sched_getaffinity, SYS_sched_getparam, SYS_sched_getscheduler, SYS_sched_get_priority_max,
    SYS_sched_get_priority_min, SYS_getcpu, SYS_uname, SYS_sysinfo, SYS_getrandom,
    // Its own signals, time and waiting.
    SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn, SYS_rt_sigpending, SYS_rt_sigsuspend, SYS_rt_sigtimedwait,
    SYS_sigaltstack, SYS_signalfd4, SYS_restart_syscall, SYS_times, SYS_gettimeofday, SYS_clock_gettime,
    SYS_clock_getres, SYS_nanosleep, SYS_clock_nanosleep, SYS_getitimer, SYS_setitimer, SYS_timer_create,
    SYS_timer_settime, SYS_timer_gettime, SYS_timer_delete, SYS_timerfd_create, SYS_timerfd_settime,
    SYS_timerfd_gettime, SYS_eventfd2, SYS_ppoll, SYS_pselect6, SYS_epoll_create1, SYS_epoll_ctl, SYS_epoll_pwait,
    SYS_epoll_pwait2,
    // Sockets that it was allowed to make.
    SYS_sendto, SYS_sendmsg, SYS_sendmmsg, SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_shutdown, SYS_getsockname,
    SYS_getpeername, SYS_getsockopt, SYS_setsockopt,
];

/// Older forms of the same.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const HARMLESS_HERE: &[c_long] = &[
    SYS_access, SYS_alarm, SYS_arch_prctl, SYS_creat, SYS_dup2, SYS_epoll_create, SYS_epoll_wait, SYS_eventfd,
    SYS_fork, SYS_getdents, SYS_getpgrp, SYS_getrlimit, SYS_link, SYS_lstat, SYS_mkdir, SYS_mknod,
    SYS_pause, SYS_pipe, SYS_poll, SYS_readlink, SYS_rename, SYS_rmdir, SYS_select, SYS_stat, SYS_symlink,
    SYS_time, SYS_unlink, SYS_vfork, SYS_renameat,
];
/// `renameat`, for which `libc` has no name here.
#[cfg(target_arch = "aarch64")]
const HARMLESS_HERE: &[c_long] = &[38];

const NETWORK: &[c_long] = &[SYS_connect, SYS_bind, SYS_listen, SYS_accept, SYS_accept4];
const NEW_NAMESPACES: c_int =
    CLONE_NEWNS | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET | CLONE_NEWIPC | CLONE_NEWUTS | CLONE_NEWCGROUP;
/// The `fcntl` command that aims a file's signals at any thread.
const SET_OWNER_EXTENDED: c_int = 15;
const SOCKET_TYPE_BITS: c_int = 0xf;

/// A condition on the argument at an index.
type Condition = (u8, SeccompCmpOp, c_int);

/// The filter that hands calls to the tracer, and the one that refuses.
pub fn filters(network: bool) -> Result<[BpfProgram; 2], BackendError> {
    let always = |calls: &[c_long]| calls.iter().map(|&call| (call, Vec::new())).collect::<BTreeMap<_, _>>();
    let judged = requests::judged();
    let mut allowed = always(&[HARMLESS, HARMLESS_HERE, &judged, if network { NETWORK } else { &[] }].concat());
    for (call, conditions) in conditional(network) {
        let condition =
            |(index, test, value): Condition| SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value as u64);
        let conditions = conditions.into_iter().map(condition).collect::<Result<_, _>>()?;
        allowed.entry(call).or_default().push(SeccompRule::new(conditions)?);
    }
    let machine = std::env::consts::ARCH.try_into()?;
    let judged = SeccompFilter::new(always(&judged), SeccompAction::Allow, SeccompAction::Trace(0), machine)?;
    let allowed = SeccompFilter::new(allowed, SeccompAction::Errno(ENOSYS as u32), SeccompAction::Allow, machine)?;
    Ok([judged.try_into()?, allowed.try_into()?])
}

/// Calls that are allowed when all the conditions of one of their rows hold.
fn conditional(network: bool) -> Vec<(c_long, Vec<Condition>)> {
    let is = |index, value| (index, SeccompCmpOp::Eq, value);
    let is_not = |index, value| (index, SeccompCmpOp::Ne, value);
    let bits = |index, mask: c_int, value| (index, SeccompCmpOp::MaskedEq(mask as u64), value);
    let mut rows = vec![
        // Every new process stays traced, and a child of the command rather than of liao.
        (SYS_clone, vec![bits(0, CLONE_UNTRACED | CLONE_PARENT | NEW_NAMESPACES, 0)]),
        // Shared memory without a file can be held without showing in any process.
        (SYS_mmap, vec![bits(3, MAP_SHARED, 0)]),
        (SYS_mmap, vec![bits(3, MAP_ANONYMOUS, 0)]),
        (SYS_fcntl, vec![is_not(1, F_SETOWN), is_not(1, SET_OWNER_EXTENDED), is_not(1, F_SETLEASE)]),
        // These reach another process unless they are given the id 0.
        (SYS_prlimit64, vec![is(0, 0)]),
        (SYS_sched_setaffinity, vec![is(0, 0)]),
        (SYS_setpriority, vec![is(0, PRIO_PROCESS as c_int), is(1, 0)]),
        // A pair for datagrams could send to any Unix socket.
        (SYS_socketpair, vec![is(0, AF_UNIX), bits(1, SOCKET_TYPE_BITS, SOCK_STREAM)]),
        (SYS_socketpair, vec![is(0, AF_UNIX), bits(1, SOCKET_TYPE_BITS, SOCK_SEQPACKET)]),
    ];
    // Other requests can change the attributes of a file that is only open for reading.
    let requests = [TCGETS, TCGETS2, TIOCGWINSZ, TIOCGPGRP, FIONREAD, FIONBIO, FIOCLEX, FIONCLEX];
    rows.extend(requests.map(|request| (SYS_ioctl, vec![is(1, request as c_int)])));
    // Before Linux 6.2, Landlock lets a file be truncated as long as it is not opened for writing.
    let opens = [
        (SYS_openat, 2),
        #[cfg(target_arch = "x86_64")]
        (SYS_open, 1),
    ];
    let mode = O_WRONLY | O_RDWR;
    for (call, flags) in opens {
        let ways = [bits(flags, mode | O_TRUNC, O_RDONLY), bits(flags, mode, O_WRONLY), bits(flags, mode, O_RDWR)];
        rows.extend(ways.map(|way| (call, vec![way])));
    }
    if network {
        rows.extend([AF_INET, AF_INET6].map(|family| (SYS_socket, vec![is(0, family)])));
    }
    rows
}
