//! No snippet of the manual goes uncompiled.

use std::{fs, path::Path};

#[test]
fn every_page_with_a_snippet_is_a_doctest() {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs");
    for page in fs::read_dir(docs).unwrap().map(|entry| entry.unwrap()) {
        let name = format!("docs/{}", page.file_name().display());
        let has_snippet =
            fs::read_to_string(page.path()).is_ok_and(|text| text.contains("```rust"));
        let listed = include_str!("../../src/lib.rs").contains(&name);
        assert!(listed || !has_snippet, "add {name} to `mod manual` in src/lib.rs");
    }
}
