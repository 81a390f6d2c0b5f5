//! Loading one file, whole or damaged.

use hecs_assets::{source::MemorySource, *};
use proptest::{prelude::*, sample::Index, test_runner::RngSeed};

/// Loads `bytes` as the file that `request` names, in assets of their own.
pub fn load_with<T: Asset + Clone>(
    builder: AssetsBuilder,
    request: impl Into<Request>,
    bytes: &[u8],
) -> Result<T> {
    let (files, request) = (MemorySource::new(), request.into());
    files.insert(request.path().file(), bytes.to_vec());
    super::seeds::keep_seed(&files, request.path().file());
    let mut assets = builder.source("", files).workers(0).build();
    let handle = assets.load::<T>(request);
    assets.block_on(&handle).map(|()| assets[&handle].clone())
}

pub fn load<T: Asset + Clone>(request: impl Into<Request>, bytes: &[u8]) -> Result<T> {
    load_with(Assets::builder(), request, bytes)
}

/// A builder that lets one file decode to so many bytes.
pub fn limited(decoded_bytes: u64) -> AssetsBuilder {
    let mut limits = Limits::default();
    limits.decoded_bytes = decoded_bytes;
    Assets::builder().limits(limits)
}

/// Calls `check` with copies of `file` in which a few bytes are changed, the same ones in each run.
pub fn damage(file: &[u8], cases: u32, check: impl Fn(&[u8])) {
    let rng_seed = RngSeed::Fixed(7);
    let config = ProptestConfig { cases, rng_seed, failure_persistence: None, ..<_>::default() };
    let byte = prop_oneof![any::<u8>(), Just(0), Just(0x7F), Just(0xFF)];
    proptest!(config, |(changes in prop::collection::vec((any::<Index>(), byte), 1..4))| {
        let mut damaged = file.to_vec();
        changes.iter().for_each(|(at, byte)| *at.get_mut(&mut damaged) = *byte);
        check(&damaged);
    });
}
