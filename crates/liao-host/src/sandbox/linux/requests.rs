//! Calls whose target decides whether they are allowed: signals, which Landlock governs only since Linux 6.12, and
//! changes to a file's metadata, which it does not govern at all.

use std::{
    ffi::OsStr,
    fs::{self, File, Permissions},
    io,
    ops::RangeInclusive,
    os::{
        fd::AsRawFd,
        unix::{
            ffi::OsStrExt,
            fs::{FileExt, MetadataExt, OpenOptionsExt, PermissionsExt},
        },
    },
    path::{Path, PathBuf},
};

use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW, c_int, c_long};

use super::{
    procfs,
    sys::{self, Pid},
};

const SIGNALS: &[c_long] = &[libc::SYS_kill, libc::SYS_tkill, libc::SYS_tgkill];
const CHANGES: &[c_long] = &[
    libc::SYS_fchmod,
    libc::SYS_fchmodat,
    libc::SYS_fchown,
    libc::SYS_fchownat,
    libc::SYS_utimensat,
    #[cfg(target_arch = "x86_64")]
    libc::SYS_chmod,
];
/// Refused as by a file system without them, which programs take in silence.
const EXTENDED_ATTRIBUTES: RangeInclusive<c_long> = libc::SYS_setxattr..=libc::SYS_fremovexattr;

/// The calls that stop for the tracer.
pub fn judged() -> Vec<c_long> {
    SIGNALS.iter().chain(CHANGES).copied().chain(EXTENDED_ATTRIBUTES).collect()
}

/// Settles the call at which `thread` has stopped, and lets it go on.
pub fn judge(thread: Pid, tracer: Pid, workspace: &Path) {
    let settled = sys::pending_call(thread).and_then(|(call, arguments)| {
        let errno = if SIGNALS.contains(&call) {
            // 0 is the caller's own group, and a negative id is the group that this process leads.
            let target = (arguments[0] as Pid).wrapping_abs();
            if target == 0 || procfs::status(target).is_some_and(|status| status.tracer == tracer) {
                return Ok(());
            }
            libc::ESRCH
        } else if CHANGES.contains(&call) {
            let changed = Caller { thread, workspace }.change_metadata(call, arguments);
            changed.err().map_or(0, |error| error.raw_os_error().unwrap_or(libc::EPERM))
        } else {
            libc::EOPNOTSUPP
        };
        sys::answer_call(thread, errno)
    });
    match settled {
        Ok(()) => sys::resume(thread, 0),
        Err(_) => sys::kill(thread),
    }
}

/// Lets a change of owner pass that changes nothing, as `cp -a` asks for.
fn keep_owner(file: &File, user: u64, group: u64) -> io::Result<()> {
    let metadata = file.metadata()?;
    let keeps = |asked: u64, present| [u32::MAX, present].contains(&(asked as u32));
    if keeps(user, metadata.uid()) && keeps(group, metadata.gid()) { Ok(()) } else { Err(not_permitted()) }
}

fn not_permitted() -> io::Error {
    io::Error::from_raw_os_error(libc::EPERM)
}

struct Caller<'a> {
    thread: Pid,
    workspace: &'a Path,
}

impl Caller<'_> {
    /// Makes the call in the caller's place. Left to make it itself, the caller could swap the path after the check.
    fn change_metadata(&self, call: c_long, [first, second, third, fourth]: [u64; 4]) -> io::Result<()> {
        let (file, mode) = match call {
            libc::SYS_utimensat => {
                let times = (third != 0).then(|| self.times(third)).transpose()?;
                let file = self.open(first as c_int, second, fourth as c_int & AT_SYMLINK_NOFOLLOW == 0)?;
                return sys::set_times(&handle(&file), times);
            }
            libc::SYS_fchown => return keep_owner(&self.open(first as c_int, 0, true)?, second, third),
            libc::SYS_fchownat => return keep_owner(&self.open(first as c_int, second, false)?, third, fourth),
            libc::SYS_fchmod => (self.open(first as c_int, 0, true)?, second),
            libc::SYS_fchmodat => (self.open(first as c_int, second, true)?, third),
            _ => (self.open(AT_FDCWD, first, true)?, second),
        };
        fs::set_permissions(handle(&file), Permissions::from_mode(mode as u32 & 0o777))
    }

    /// The file that the caller means by a descriptor and the address of a path, if it lies in the workspace.
    fn open(&self, descriptor: c_int, path_address: u64, follow: bool) -> io::Result<File> {
        let own = procfs::folder(self.thread);
        let mut path = own.join(if descriptor == AT_FDCWD { "cwd".into() } else { format!("fd/{descriptor}") });
        if path_address != 0 {
            let named = self.path(path_address)?;
            path = named.strip_prefix("/proc/self").map_or_else(|_| path.join(&named), |rest| own.join(rest));
        }
        let flags = libc::O_PATH | if follow { 0 } else { libc::O_NOFOLLOW };
        let file = File::options().read(true).custom_flags(flags).open(path)?;
        if fs::read_link(handle(&file))?.starts_with(self.workspace) {
            return Ok(file);
        }
        Err(not_permitted())
    }

    fn memory(&self) -> io::Result<File> {
        File::open(procfs::folder(self.thread).join("mem"))
    }

    fn path(&self, address: u64) -> io::Result<PathBuf> {
        let mut bytes = [0; libc::PATH_MAX as usize];
        let length = self.memory()?.read_at(&mut bytes, address)?;
        let end = bytes[..length].iter().position(|&byte| byte == 0);
        Ok(OsStr::from_bytes(&bytes[..end.ok_or(io::Error::from_raw_os_error(libc::ENAMETOOLONG))?]).into())
    }

    fn times(&self, address: u64) -> io::Result<[libc::timespec; 2]> {
        let mut words = [[0; 8]; 4];
        self.memory()?.read_exact_at(words.as_flattened_mut(), address)?;
        let words = words.map(i64::from_ne_bytes);
        Ok([0, 2].map(|index| libc::timespec { tv_sec: words[index], tv_nsec: words[index + 1] }))
    }
}

/// A path that leads to this very file, wherever it is moved.
fn handle(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
