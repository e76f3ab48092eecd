//! Has the binary linked so that little of it need be in memory.

use std::{
    collections::BTreeSet,
    env, fs, io,
    path::{Path, PathBuf},
    process::Command,
};

const FIRST_GLIBC_THAT_UNPACKS: (u32, u32) = (2, 36);
const STACK_BYTES: u32 = 8 << 20;
/// `bench/run --hot-code` writes these two.
const TURN_FUNCTIONS: &str = "turn_functions.txt";
const HOT_FUNCTIONS: &str = "hot_functions.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={TURN_FUNCTIONS}");
    println!("cargo::rerun-if-changed={HOT_FUNCTIONS}");
    pack_relocations();
    let is = |variable, value| env::var(variable).is_ok_and(|found| found == value);
    if is("PROFILE", "release") && is("CARGO_CFG_TARGET_OS", "linux") {
        let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
        gather_hot_functions(&folder.join("hot_functions.ld"))?;
    }
    if is("CARGO_CFG_TARGET_OS", "windows") {
        // The runtime runs on the main thread, whose stack is far smaller there than on Linux.
        let flag = if is("CARGO_CFG_TARGET_ENV", "msvc") { "/STACK:" } else { "-Wl,--stack," };
        println!("cargo::rustc-link-arg-bins={flag}{STACK_BYTES}");
    }
    Ok(())
}

/// The system reads and maps code in blocks of 64 kB to 2 MB. If the few functions in everyday use lie scattered, they keep
/// most of the binary in memory. Those of every turn come first: after a pause, the processor has to find each page anew.
///
/// A symbol ends in a hash that another compiler or lock file changes. So the last section takes all functions of the same
/// names, which for a generic one are many more than are used.
fn gather_hot_functions(script: &Path) -> io::Result<()> {
    let turn = section("turn", fs::read_to_string(TURN_FUNCTIONS)?.lines().map(with_its_copies).collect());
    let symbols = fs::read_to_string(HOT_FUNCTIONS)?;
    let exact = section("hot", symbols.lines().map(with_its_copies).collect());
    let names = symbols.lines().filter_map(|symbol| symbol.rsplit_once("17h"));
    let alike = section("warm", names.map(|(name, _hash)| format!("{name}17h*")).collect());
    fs::write(script, format!("SECTIONS {{\n{turn}{exact}{alike}}} INSERT BEFORE .text;\n"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}

/// Each crate has its own copy of some of the standard library's functions. The copies get numbers that change with every
/// build.
fn with_its_copies(symbol: &str) -> String {
    match symbol.split('.').next() {
        Some(name) if name.starts_with("_R") => format!("{name}*"),
        _ => symbol.to_owned(),
    }
}

fn section(name: &str, functions: BTreeSet<String>) -> String {
    let inputs: String = functions.iter().map(|it| format!(".text.{it} .text.unlikely.{it}\n")).collect();
    format!(".text.{name} : {{ *(\n{inputs}) }}\n")
}

/// Unpacked, they take over 1 MB of memory. Only a new enough C library can read them packed.
fn pack_relocations() {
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
