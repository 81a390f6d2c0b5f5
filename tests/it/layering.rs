//! Imports point down the table in docs/architecture.md.

use std::{fs, path::Path};

/// From the bottom up.
const LAYERS: &[&str] = &[
    "src/base",
    "src/platform",
    "src/store",
    "src/scene",
    "src/geometry",
    "src/animation",
    "src/source",
    "src/load",
    "src/import",
    "src/formats",
    "prefab",
    "src/assets",
    "src/save",
    "systems",
    "src/ship",
];

fn check(path: &Path, above: &[&str], faults: &mut Vec<String>) {
    if path.is_dir() {
        return fs::read_dir(path)
            .unwrap()
            .for_each(|entry| check(&entry.unwrap().path(), above, faults));
    }
    let text = fs::read_to_string(path).unwrap();
    let code = text.split("#[cfg(test)]\nmod").next().unwrap();
    // A `pub use` only gives an item its public path.
    let is_code =
        |line: &&str| !["//", "pub use "].iter().any(|it| line.trim_start().starts_with(it));
    for line in code.lines().filter(is_code) {
        for used in line.split("crate::").skip(1) {
            let module: String = used.chars().take_while(|c| c.is_ascii_lowercase()).collect();
            // The crate's own re-exports, and a list in braces, would hide the layer.
            if module.is_empty() || above.iter().any(|layer| layer.ends_with(&module)) {
                faults.push(format!("{}: {}", path.display(), line.trim()));
            }
        }
    }
}

#[test]
fn no_layer_uses_one_above_it() {
    let mut faults = Vec::new();
    for (level, layer) in LAYERS.iter().enumerate() {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(layer);
        if folder.exists() {
            check(&folder, &LAYERS[level + 1..], &mut faults);
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn the_architecture_page_names_every_layer_and_only_files_that_exist() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let rows = LAYERS.iter().map(|layer| page.find(&format!("\n| `{layer}/` |")).expect(layer));
    assert!(rows.rev().is_sorted());
    let is_path =
        |it: &&str| ["src/", "prefab/", "systems/", "tests/"].iter().any(|top| it.starts_with(top));
    for path in page.split('`').skip(1).step_by(2).filter(is_path) {
        assert!(root.join(path).exists(), "{path}");
    }
}
