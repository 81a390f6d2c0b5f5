//! Lists the public API of hecs-assets, and fails if that differs from `public-api.txt`.
//!
//!     cargo run --manifest-path tests/api/Cargo.toml [-- --update]

use std::{
    collections::{BTreeSet, HashSet},
    env,
    error::Error,
    fs,
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use public_api::{Builder, PublicApi};
use regex_lite::Regex;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// The crates that signatures may name.
const EXPOSED: [&str; 9] =
    ["hecs_assets", "core", "alloc", "std", "hecs", "glam", "bytemuck", "serde", "serde_core"];

/// What the compiler implements by itself, `Send` and `Sync` aside.
const UNLISTED: [&str; 6] =
    ["Freeze", "Unpin", "UnsafeUnpin", "UnwindSafe", "RefUnwindSafe", "StructuralPartialEq"];

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("error: {error}")).map_or(1.into(), |()| 0.into())
}

fn run() -> Result<()> {
    let here = Path::new(env!("CARGO_MANIFEST_DIR"));
    let api = Builder::from_rustdoc_json(document(here)?).omit_blanket_impls(true).build()?;
    refuse_other_crates(&api)?;

    let (file, found) = (here.join("public-api.txt"), listing(&api)?);
    if env::args().any(|argument| argument == "--update") {
        return Ok(fs::write(file, found)?);
    }
    let kept = fs::read_to_string(file)?;
    let [kept, found] = [&kept, &found].map(|text| text.lines().collect::<BTreeSet<_>>());
    kept.difference(&found).for_each(|line| println!("- {line}"));
    found.difference(&kept).for_each(|line| println!("+ {line}"));
    if kept != found {
        return Err(
            "the public API has changed. A line that is gone may break users; if none does, \
            run `cargo run --manifest-path tests/api/Cargo.toml -- --update`"
                .into(),
        );
    }
    Ok(())
}

/// Has rustdoc describe the library, and returns the file.
fn document(here: &Path) -> Result<PathBuf> {
    let root = here.join("../..");
    let target = root.join(env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into()));
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["rustdoc", "--quiet", "--locked", "--lib", "--features", "full,oodle"]);
    // Without an argument of its own, cargo would take an earlier `cargo doc` for this run.
    cargo.args(["--", "--cap-lints", "allow"]);
    if !cargo.current_dir(root).env("RUSTDOC", here.join("rustdoc")).status()?.success() {
        return Err("rustdoc has failed".into());
    }
    Ok(target.join("doc/hecs_assets.json"))
}

fn refuse_other_crates(api: &PublicApi) -> Result<()> {
    let first_segment = Regex::new(r"(?:^|[^:\w])([a-z]\w*)::")?;
    for line in api.items().map(ToString::to_string) {
        if first_segment.captures_iter(&line).any(|path| !EXPOSED.contains(&&path[1])) {
            return Err(format!("a dependency's type is public: {line}").into());
        }
    }
    Ok(())
}

/// One item a line. The plain traits of a type share a line, and their methods are left out.
fn listing(api: &PublicApi) -> Result<String> {
    let known = Regex::new(r"\bhecs_assets::|\b(core|alloc|std|serde\w*|bytemuck)(::[a-z_]+)*::")?;
    let inner_modules = Regex::new(r"\b(hecs|glam)(::[a-z0-9_]+)+::")?;
    let trait_impl = Regex::new(r"^impl(<.*?>)? (\S.*) for (.*)$")?;

    let mut lines = Vec::<(String, BTreeSet<String>, String)>::new();
    let mut trait_impls = HashSet::new();
    for item in api.items() {
        let line = item.to_string().replace("std::io::error::", "io::");
        let line = inner_modules.replace_all(&known.replace_all(&line, ""), "$1::").into_owned();
        let Some(parts) = trait_impl.captures(&line) else {
            let in_trait_impl = item.parent_id().is_some_and(|id| trait_impls.contains(&id));
            if !(line.starts_with("impl ") || in_trait_impl && line.contains("fn ")) {
                lines.push((line, BTreeSet::new(), String::new()));
            }
            continue;
        };
        trait_impls.insert(item.id());
        if UNLISTED.contains(&parts[2].trim_start_matches('!')) {
            continue;
        }
        let generics = parts.get(1).map_or("", |generics| generics.as_str());
        let (start, end) = (format!("impl{generics} "), format!(" for {}", &parts[3]));
        match lines.iter_mut().find(|line| line.0 == start && line.2 == end) {
            Some(line) => drop(line.1.insert(parts[2].to_owned())),
            None => lines.push((start, [parts[2].to_owned()].into(), end)),
        }
    }
    let lines = lines.into_iter().map(|(start, traits, end)| {
        format!("{start}{}{end}\n", Vec::from_iter(traits).join(" + "))
    });
    let mut seen = HashSet::new();
    Ok(lines.filter(|line| seen.insert(line.clone())).collect())
}
