//! The system calls that the standard library does not offer. This is all the unsafe code of the sandbox.

#![expect(unsafe_code, reason = "confining a child between fork and exec, and tracing it, have no safe interface")]

use std::{
    ffi::CString,
    io,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{ffi::OsStrExt, process::CommandExt},
    },
    path::Path,
    process::Command,
    ptr,
    time::Duration,
};

use libc::{c_int, c_long};
use seccompiler::BpfProgram;

/// The id of a process or a thread.
pub type Pid = libc::pid_t;

/// The capability that lets root open other users' files. Landlock still has the last word.
const OVERRIDE_FILE_MODES: u32 = 1 << 1;
const GENERAL_REGISTERS: usize = libc::NT_PRSTATUS as usize;

/// Makes a system call whose arguments are all plain numbers.
fn call(number: c_long, arguments: [usize; 4]) -> io::Result<c_long> {
    // SAFETY: the kernel is given no address.
    unsafe { call_with_addresses(number, arguments) }
}

/// # Safety
///
/// Each address among the arguments must be valid for all that the call reads and writes there.
unsafe fn call_with_addresses(number: c_long, [first, second, third, fourth]: [usize; 4]) -> io::Result<c_long> {
    // SAFETY: the caller vouches for the addresses.
    let result = unsafe { libc::syscall(number, first, second, third, fourth, 0_usize) };
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn address<T>(value: &mut T) -> usize {
    ptr::from_mut(value).expose_provenance()
}

/// What a shell is subjected to.
pub struct ShellConfinement {
    pub ruleset: OwnedFd,
    pub filters: [BpfProgram; 2],
    pub max_memory: u64,
    pub max_file_bytes: u64,
    pub max_open_files: u64,
}

/// Has `command` start confined, in a session of its own, and stopped for the starting thread to trace.
pub fn confine_shell(command: &mut Command, confinement: ShellConfinement) {
    let confine = move || {
        call(libc::SYS_setsid, [0; 4])?;
        call(libc::SYS_setpriority, [libc::PRIO_PROCESS as usize, 0, 19, 0])?;
        call(libc::SYS_close_range, [3, u32::MAX as usize, libc::CLOSE_RANGE_CLOEXEC as usize, 0])?;
        limit(libc::RLIMIT_CORE as usize, 0)?;
        limit(libc::RLIMIT_DATA as usize, confinement.max_memory)?;
        limit(libc::RLIMIT_FSIZE as usize, confinement.max_file_bytes)?;
        limit(libc::RLIMIT_NOFILE as usize, confinement.max_open_files)?;
        restrict(&confinement.ruleset, 0)?;
        call(libc::SYS_ptrace, [libc::PTRACE_TRACEME as usize, 0, 0, 0])?;
        let apply = |filter: &BpfProgram| seccompiler::apply_filter(filter).map_err(|_| io::Error::last_os_error());
        confinement.filters.iter().try_for_each(apply)
    };
    // SAFETY: the closure only makes system calls. It neither allocates nor locks, so it is sound after a fork.
    unsafe { command.pre_exec(confine) };
}

/// Has `command` start under `ruleset`, without those powers of root that could get around it.
pub fn confine_plugin(command: &mut Command, ruleset: OwnedFd) {
    // SAFETY: as in `confine_shell`.
    unsafe { command.pre_exec(move || restrict(&ruleset, OVERRIDE_FILE_MODES)) };
}

/// Limits this process, and has it give way to others. The limit on time ends it should its parent be killed.
pub fn limit_this_process(max_time: Duration, max_memory: u64) {
    // A limit is only refused if a lower one is in force already.
    let _ = limit(libc::RLIMIT_CORE as usize, 0);
    let _ = limit(libc::RLIMIT_DATA as usize, max_memory);
    let _ = limit(libc::RLIMIT_CPU as usize, max_time.as_secs());
    let _ = call(libc::SYS_setpriority, [libc::PRIO_PROCESS as usize, 0, 5, 0]);
    let _ = call(libc::SYS_close_range, [3, u32::MAX as usize, 0, 0]);
}

fn limit(resource: usize, most: u64) -> io::Result<()> {
    let mut limit = libc::rlimit64 { rlim_cur: most, rlim_max: most };
    // SAFETY: the kernel reads one `rlimit64`.
    unsafe { call_with_addresses(libc::SYS_prlimit64, [0, resource, address(&mut limit), 0]) }.map(drop)
}

/// Enforces `ruleset` and drops all capabilities but `kept`, for good: not even root regains them by `exec`.
fn restrict(ruleset: &OwnedFd, kept: u32) -> io::Result<()> {
    call(libc::SYS_prctl, [libc::PR_SET_NO_NEW_PRIVS as usize, 1, 0, 0])?;
    // Version 3 of the interface, for this thread; then the effective, permitted and inheritable sets, in two halves.
    let mut header = [0x2008_0522_u32, 0];
    let mut sets = [0_u32; 6];
    // SAFETY: the arrays have the layout of the kernel's header and of its two data structures.
    unsafe {
        call_with_addresses(libc::SYS_capget, [address(&mut header), address(&mut sets), 0, 0])?;
        sets = [sets[0] & kept, sets[1] & kept, 0, 0, 0, 0];
        call_with_addresses(libc::SYS_capset, [address(&mut header), address(&mut sets), 0, 0])?;
    }
    call(libc::SYS_landlock_restrict_self, [ruleset.as_raw_fd() as usize, 0, 0, 0]).map(drop)
}

pub fn this_thread() -> Pid {
    // SAFETY: it takes nothing and cannot fail.
    unsafe { libc::gettid() }
}

/// Kills the process that `thread` belongs to, unless it is gone already.
pub fn kill(thread: Pid) {
    let _ = call(libc::SYS_kill, [thread as usize, libc::SIGKILL as usize, 0, 0]);
}

/// What became of a traced thread.
pub enum Change {
    /// It exited with this code, or was killed.
    Ended(Option<i32>),
    /// It stopped at a call that the filter hands to the tracer.
    Calls,
    /// It stopped, with this signal to be passed on to it, or 0.
    Stopped(c_int),
}

/// The next change among the threads that this one traces; nothing when none is left.
pub fn wait() -> io::Result<Option<(Pid, Change)>> {
    let mut status: c_int = 0;
    let options = (libc::__WALL | libc::__WNOTHREAD) as usize;
    // SAFETY: the kernel writes one `c_int`.
    let thread = match unsafe { call_with_addresses(libc::SYS_wait4, [usize::MAX, address(&mut status), options, 0]) } {
        Err(error) if error.raw_os_error() == Some(libc::ECHILD) => return Ok(None),
        Err(error) if error.kind() == io::ErrorKind::Interrupted => return wait(),
        result => result? as Pid,
    };
    let change = match libc::WSTOPSIG(status) {
        _ if !libc::WIFSTOPPED(status) => Change::Ended(libc::WIFEXITED(status).then(|| libc::WEXITSTATUS(status))),
        _ if status >> 16 == libc::PTRACE_EVENT_SECCOMP => Change::Calls,
        // Tracing itself raises these two.
        libc::SIGTRAP | libc::SIGSTOP => Change::Stopped(0),
        signal => Change::Stopped(signal),
    };
    Ok(Some((thread, change)))
}

/// Has all that the stopped `thread` starts be traced too, and killed should the tracer end.
pub fn follow_descendants(thread: Pid) -> io::Result<()> {
    let births = libc::PTRACE_O_TRACEFORK | libc::PTRACE_O_TRACEVFORK | libc::PTRACE_O_TRACECLONE;
    let options = births | libc::PTRACE_O_TRACEEXEC | libc::PTRACE_O_TRACESECCOMP | libc::PTRACE_O_EXITKILL;
    call(libc::SYS_ptrace, [libc::PTRACE_SETOPTIONS as usize, thread as usize, 0, options as usize]).map(drop)
}

/// Lets a stopped thread go on, unless it has been killed meanwhile.
pub fn resume(thread: Pid, signal: c_int) {
    let _ = call(libc::SYS_ptrace, [libc::PTRACE_CONT as usize, thread as usize, 0, signal as usize]);
}

/// Reads or writes a set of the registers of a stopped thread.
///
/// # Safety
///
/// Any bytes must make a valid `T`.
unsafe fn transfer<T>(request: usize, thread: Pid, set: usize, registers: &mut T) -> io::Result<()> {
    let mut span = libc::iovec { iov_base: ptr::from_mut(registers).cast(), iov_len: size_of::<T>() };
    // SAFETY: the kernel stays within the span.
    unsafe { call_with_addresses(libc::SYS_ptrace, [request, thread as usize, set, address(&mut span)]) }.map(drop)
}

fn registers(thread: Pid) -> io::Result<libc::user_regs_struct> {
    // SAFETY: the structure holds nothing but integers.
    unsafe {
        let mut registers = std::mem::zeroed();
        transfer(libc::PTRACE_GETREGSET as usize, thread, GENERAL_REGISTERS, &mut registers).map(|()| registers)
    }
}

/// The number and the first arguments of the call at which `thread` has stopped.
pub fn pending_call(thread: Pid) -> io::Result<(c_long, [u64; 4])> {
    let registers = registers(thread)?;
    #[cfg(target_arch = "x86_64")]
    let number = registers.orig_rax;
    #[cfg(target_arch = "x86_64")]
    let arguments = [registers.rdi, registers.rsi, registers.rdx, registers.r10];
    #[cfg(target_arch = "aarch64")]
    let number = registers.regs[8];
    #[cfg(target_arch = "aarch64")]
    let arguments = [0, 1, 2, 3].map(|index| registers.regs[index]);
    // Like the kernel, this ignores the upper half of the number.
    Ok(((number as c_int).into(), arguments))
}

/// Skips the call at which `thread` has stopped, and has it fail with `errno`, or succeed if that is 0.
pub fn answer_call(thread: Pid, errno: c_int) -> io::Result<()> {
    let mut registers = registers(thread)?;
    let result = -i64::from(errno) as u64;
    #[cfg(target_arch = "x86_64")]
    {
        registers.orig_rax = u64::MAX;
        registers.rax = result;
    }
    #[cfg(target_arch = "aarch64")]
    {
        const SYSTEM_CALL_NUMBER: usize = 0x404;
        registers.regs[0] = result;
        // SAFETY: it is an integer.
        unsafe { transfer(libc::PTRACE_SETREGSET as usize, thread, SYSTEM_CALL_NUMBER, &mut -1_i32) }?;
    }
    // SAFETY: the structure holds nothing but integers.
    unsafe { transfer(libc::PTRACE_SETREGSET as usize, thread, GENERAL_REGISTERS, &mut registers) }
}

/// Sets when a file was last read and written, by default to now. Unlike `File::set_times`, it opens nothing.
pub fn set_times(path: &Path, times: Option<[libc::timespec; 2]>) -> io::Result<()> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let times = times.as_ref().map_or(ptr::null(), |times| times.as_ptr());
    // SAFETY: the path ends with a zero, and the times are two or none.
    match unsafe { libc::utimensat(libc::AT_FDCWD, path.as_ptr(), times, 0) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}
