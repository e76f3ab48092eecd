//! Packs the binary's relocations where the C library can read that. Unpacked, they take over 1 MB of its memory.

use std::{env, process::Command};

const FIRST_GLIBC_THAT_UNPACKS: (u32, u32) = (2, 36);

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // Only this machine's C library can be asked for its version.
    let is_native = env::var("HOST") == env::var("TARGET");
    if is_native && glibc_version().is_some_and(|version| version >= FIRST_GLIBC_THAT_UNPACKS) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_version() -> Option<(u32, u32)> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    let mut numbers = text.trim().strip_prefix("glibc ")?.split('.').map(str::parse);
    Some((numbers.next()?.ok()?, numbers.next()?.ok()?))
}
