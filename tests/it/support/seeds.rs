//! The inputs of these tests are the fuzzers' seeds. `tests/fuzz/run` collects them.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::Path,
};

use hecs_assets::source::{MemorySource, Source};

/// If `FUZZ_SEEDS` names a folder, writes `files` there as one input, with `first` to be loaded.
pub fn keep_seed(files: &MemorySource, first: &str) {
    let Some(folder) = std::env::var_os("FUZZ_SEEDS") else { return };
    let mut names = smol::block_on(files.list("")).unwrap();
    names.sort_by_key(|name| name != first);
    let parts = names.iter().map(|name| {
        let bytes = files.remove(name).unwrap();
        files.insert(name, bytes.clone());
        [name.as_bytes(), b"\n", &bytes].concat()
    });
    let input = Vec::from_iter(parts).join(b"\n=====\n".as_slice());
    let hash = BuildHasherDefault::<DefaultHasher>::new().hash_one(&input);
    let name = format!("{hash:x}.{}", first.rsplit('.').next().unwrap());
    if input.len() < 16 << 10 {
        std::fs::write(Path::new(&folder).join(name), input).unwrap();
    }
}
