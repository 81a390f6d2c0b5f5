//! Only `src/platform` names the clock, threads, parallel loops, the file system and the target.

use std::{fs, path::Path};

const CLOCK: &[&str] = &["time::Instant", "time::*", "SystemTime", "UNIX_EPOCH", "Timer::"];
const THREADS: &[&str] = &[
    "std::thread",
    "rayon::",
    "smol::Executor",
    "smol::Task",
    "smol::spawn",
    "smol::unblock",
    "smol::block_on",
    "future::block_on",
];
const FILES: &[&str] = &[
    "std::fs",
    "smol::fs",
    "cap_std::",
    "notify::",
    "same_file::",
    "path::absolute",
    ".canonicalize()",
    ".exists()",
    ".try_exists()",
    ".is_dir()",
    ".is_file()",
    ".is_symlink()",
    ".metadata()",
    ".symlink_metadata()",
    ".read_dir()",
    ".read_link()",
];
const TARGET: &[&str] = &[
    "std::os",
    "libc::",
    "(unix",
    "(windows",
    " unix)",
    " windows)",
    "target_os",
    "target_arch",
    "target_family",
];
/// Thread-local values work on every target, and the entries of an archive are not on disk.
const ALLOWED: &[&str] = &["std::thread::LocalKey", "entry.is_file()", "entry_type().is_file()"];

/// Each whole path of a `use` tree: `a::{b, c}` gives `a::b` and `a::c`.
fn paths_in(tree: &str) -> Vec<String> {
    let mut paths = Vec::new();
    let mut path = String::new();
    let mut prefix_lengths = Vec::new();
    for c in tree.chars().filter(|c| !c.is_whitespace()) {
        match c {
            '{' => prefix_lengths.push(path.len()),
            ',' | '}' => {
                paths.push(path.clone());
                let prefix =
                    if c == '}' { prefix_lengths.pop() } else { prefix_lengths.last().copied() };
                path.truncate(prefix.unwrap_or(0));
            }
            _ => path.push(c),
        }
    }
    paths.push(path);
    paths
}

/// The platform's names in the text of a Rust file, outside its comments and unit tests.
fn platform_names(text: &str) -> Vec<&'static str> {
    let lines = text.lines().take_while(|line| *line != "mod tests {");
    let lines: Vec<_> = lines.filter(|line| !line.trim_start().starts_with("//")).collect();
    let mut code = lines.join("\n");
    // The unit tests' own `cfg` may name a target.
    if let Some(start) = code.rfind("#[cfg(all(test") {
        code.truncate(start);
    }
    let trees = code.split("use ").skip(1).filter_map(|rest| rest.split(';').next());
    let imports: Vec<_> = trees.flat_map(paths_in).collect();
    code += &imports.join("\n");
    for allowed in ALLOWED {
        code = code.replace(allowed, "");
    }
    let names = [CLOCK, THREADS, FILES, TARGET].concat();
    names.into_iter().filter(|name| code.contains(name)).collect()
}

fn check(path: &Path, faults: &mut Vec<String>) {
    // The command line is a client of the crate.
    if path.ends_with("src/platform") || path.ends_with("src/bin") {
        return;
    }
    if path.is_dir() {
        for entry in fs::read_dir(path).unwrap() {
            check(&entry.unwrap().path(), faults);
        }
    } else {
        for name in platform_names(&fs::read_to_string(path).unwrap()) {
            faults.push(format!("{}: {name}", path.display()));
        }
    }
}

#[test]
fn only_the_platform_folder_names_the_platform() {
    let mut faults = Vec::new();
    for folder in ["src", "prefab", "systems"] {
        check(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), &mut faults);
    }
    assert!(faults.is_empty(), "use src/platform for these:\n{}", faults.join("\n"));
}

#[test]
fn a_name_is_found_however_it_is_imported() {
    let nested = "use std::{\n    fs::File,\n    time::{Duration, Instant},\n    thread,\n};";
    assert_eq!(platform_names(nested), ["time::Instant", "std::thread", "std::fs"]);
    assert_eq!(
        platform_names("#[cfg(not(unix))]\nfn f() { root.is_dir(); }"),
        [".is_dir()", "(unix"]
    );
    let harmless =
        "// std::fs\nuse std::{thread::LocalKey, time::Duration};\nmod tests {\nuse std::fs;";
    assert_eq!(platform_names(harmless), [""; 0]);
}
