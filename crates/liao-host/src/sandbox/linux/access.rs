//! Which files a confined process can open, as Landlock rulesets. There is none where the kernel has no Landlock.

use std::{
    fs, io,
    os::fd::OwnedFd,
    path::{Path, PathBuf},
};

use landlock::{
    ABI, Access, AccessFs, BitFlags, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    RulesetError, Scope,
};

use crate::sandbox::layout::Layout;

/// The newest version whose rights are handled. On older kernels, the system call filter makes up for what they lack.
const VERSION: ABI = ABI::V6;

/// Programs and what they need to run. The rest of `/etc` holds secrets that root can read without any capability.
#[rustfmt::skip]
const SYSTEM: &[&str] = &[
    "/bin", "/lib", "/lib32", "/lib64", "/sbin", "/usr/bin", "/usr/include", "/usr/lib", "/usr/lib32", "/usr/lib64",
    "/usr/libexec", "/usr/sbin", "/usr/share", "/usr/local/bin", "/usr/local/include", "/usr/local/lib",
    "/usr/local/lib64", "/usr/local/libexec", "/usr/local/share",
    "/etc/alternatives", "/etc/fonts", "/etc/gitconfig", "/etc/group", "/etc/hosts", "/etc/ld.so.cache",
    "/etc/localtime", "/etc/magic", "/etc/mime.types", "/etc/nsswitch.conf", "/etc/os-release", "/etc/passwd",
    "/etc/protocols", "/etc/resolv.conf", "/etc/services",
    "/etc/crypto-policies", "/etc/pki/ca-trust", "/etc/pki/tls/certs", "/etc/pki/tls/openssl.cnf", "/etc/ssl/certs",
    "/etc/ssl/openssl.cnf",
];
const READABLE_DEVICES: &[&str] = &["/dev/random", "/dev/urandom", "/dev/zero"];

pub fn for_shell(layout: &Layout, workspace: &Path, readable: &[PathBuf]) -> io::Result<Option<OwnedFd>> {
    let mut grants = Grants::hiding(&layout.private()).map_err(io::Error::other)?;
    grants.public(SYSTEM.iter().chain(READABLE_DEVICES), reading());
    grants.public(["/dev/null"], writing());
    grants.exactly(workspace, writing())?;
    readable.iter().filter(|path| path.exists()).try_for_each(|path| grants.exactly(path, reading()))?;
    Ok(grants.ruleset.into())
}

pub fn for_plugin(layout: &Layout, readable: &[PathBuf], writable: &[PathBuf]) -> io::Result<Option<OwnedFd>> {
    let mut grants = Grants::hiding(&layout.private()).map_err(io::Error::other)?;
    grants.public(READABLE_DEVICES, reading());
    grants.public([Path::new("/dev/null"), Path::new("/dev/shm"), &std::env::temp_dir()], writing());
    // The device of a disk would give away all that is on it.
    grants.hidden.push("/dev".into());
    grants.public(["/"], reading());
    readable.iter().try_for_each(|path| grants.named(path, reading()))?;
    writable.iter().try_for_each(|path| grants.named(path, writing()))?;
    Ok(grants.ruleset.into())
}

fn reading() -> BitFlags<AccessFs> {
    AccessFs::from_read(VERSION)
}

fn writing() -> BitFlags<AccessFs> {
    AccessFs::from_all(VERSION) & !(AccessFs::MakeChar | AccessFs::MakeBlock)
}

/// Rights beneath paths.
struct Grants {
    hidden: Vec<PathBuf>,
    ruleset: RulesetCreated,
}

impl Grants {
    fn hiding(private: &[PathBuf]) -> Result<Self, RulesetError> {
        let ruleset = Ruleset::default().handle_access(AccessFs::from_all(VERSION))?.scope(Scope::from_all(VERSION))?;
        let hidden = private.iter().filter_map(|path| path.canonicalize().ok()).collect();
        Ok(Self { hidden, ruleset: ruleset.create()? })
    }

    /// Grants those of `paths` that exist, less what is hidden.
    fn public(&mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>, rights: BitFlags<AccessFs>) {
        for path in paths.into_iter().filter_map(|path| path.as_ref().canonicalize().ok()) {
            self.around_hidden(&path, rights);
        }
    }

    /// Grants a path although it may lie in a hidden folder, less whatever is hidden at or beneath it.
    fn named(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<()> {
        let path = path.canonicalize()?;
        let beneath = self.hidden.iter().filter(|hidden| hidden.starts_with(&path)).cloned().collect();
        let all = std::mem::replace(&mut self.hidden, beneath);
        self.around_hidden(&path, rights);
        self.hidden = all;
        Ok(())
    }

    /// Landlock cannot take a right back, so a folder that holds something hidden is granted entry by entry.
    fn around_hidden(&mut self, path: &Path, rights: BitFlags<AccessFs>) {
        if self.hidden.iter().any(|hidden| is_part_of(path, hidden)) {
            return;
        }
        if !self.hidden.iter().any(|hidden| hidden.starts_with(path)) {
            // What liao itself cannot reach is not granted.
            let _ = self.exactly(path, rights);
            return;
        }
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            // A link is judged by where it leads.
            if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                self.around_hidden(&entry.path(), rights);
            }
        }
    }

    fn exactly(&mut self, path: &Path, rights: BitFlags<AccessFs>) -> io::Result<()> {
        let rule = PathBeneath::new(PathFd::new(path).map_err(io::Error::other)?, rights);
        (&mut self.ruleset).add_rule(rule).map(drop).map_err(io::Error::other)
    }
}

/// Whether `path` lies in `hidden`, or beside it as a database's journal does.
fn is_part_of(path: &Path, hidden: &Path) -> bool {
    let suffix = path.as_os_str().as_encoded_bytes().strip_prefix(hidden.as_os_str().as_encoded_bytes());
    path.starts_with(hidden) || matches!(suffix, Some(b"-wal" | b"-shm" | b"-journal"))
}
