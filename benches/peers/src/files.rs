//! Loading many small files as bytes.

use std::{borrow::Cow, path::Path, time::Duration};

use bevy_asset::{Asset, AssetApp, AssetLoader, AssetServer, LoadContext, io::Reader};
use bevy_reflect::TypePath;
use hecs_assets::{Assets, Bytes, hecs::World, systems};

use crate::{bevy_scenes, cpu_time, emit};

const FILES: usize = 10_000;
const FILE_BYTES: usize = 1024;

pub fn write(folder: &Path) -> &Path {
    (0..FILES).for_each(|i| {
        std::fs::write(folder.join(format!("{i}.bin")), [i as u8; FILE_BYTES]).unwrap()
    });
    folder
}

#[derive(Asset, TypePath)]
struct Blob(Vec<u8>);

#[derive(TypePath)]
struct BlobLoader;

impl AssetLoader for BlobLoader {
    type Asset = Blob;
    type Settings = ();
    type Error = std::io::Error;

    async fn load(
        &self,
        reader: &mut dyn Reader,
        _: &(),
        _: &mut LoadContext<'_>,
    ) -> std::io::Result<Blob> {
        let mut bytes = Vec::with_capacity(FILE_BYTES);
        reader.read_to_end(&mut bytes).await.map(|_| Blob(bytes))
    }

    fn extensions(&self) -> &[&str] {
        &["bin"]
    }
}

impl assets_manager::FileAsset for Blob {
    const EXTENSION: &str = "bin";

    fn from_bytes(bytes: Cow<[u8]>) -> Result<Self, assets_manager::BoxedError> {
        Ok(Self(bytes.into_owned()))
    }
}

/// Runs `frame` at about 240 Hz until it is done.
fn frames_until(mut frame: impl FnMut() -> bool) {
    while !frame() {
        std::thread::sleep(Duration::from_millis(4));
    }
}

fn check<'a>(contents: impl Iterator<Item = &'a [u8]>) {
    assert_eq!(
        contents.enumerate().filter(|(i, bytes)| *bytes == [*i as u8; FILE_BYTES]).count(),
        FILES
    );
}

pub fn round(subject: &str, folder: &Path) {
    let names: Vec<_> = (0..FILES).map(|i| format!("{i}.bin")).collect();
    let time = match subject {
        "fs_read" => {
            let mut contents = Vec::new();
            let time = cpu_time(|| {
                contents.extend(names.iter().map(|name| std::fs::read(folder.join(name)).unwrap()))
            });
            check(contents.iter().map(Vec::as_slice));
            time
        }
        "ours" => {
            let (mut world, mut assets, mut handles) =
                (World::new(), Assets::new(folder), Vec::new());
            let time = cpu_time(|| {
                handles.extend(names.iter().map(|name| assets.load::<Bytes>(name)));
                frames_until(|| {
                    systems::update(&mut world, &mut assets);
                    assets.len() == FILES
                });
            });
            check(handles.iter().map(|handle| &*assets[handle]));
            time
        }
        "bevy" => {
            let (mut app, mut handles) = (bevy_scenes::app(folder), Vec::new());
            app.init_asset::<Blob>().register_asset_loader(BlobLoader).finish();
            app.update();
            let server = app.world().resource::<AssetServer>().clone();
            let time = cpu_time(|| {
                handles.extend(names.iter().map(|name| server.load::<Blob>(name)));
                frames_until(|| {
                    app.update();
                    app.world().resource::<bevy_asset::Assets<Blob>>().len() == FILES
                });
            });
            let blobs = app.world().resource::<bevy_asset::Assets<Blob>>();
            check(handles.iter().map(|handle| &*blobs.get(handle).unwrap().0));
            time
        }
        _ => {
            let (cache, mut handles) =
                (assets_manager::AssetCache::new(folder).unwrap(), Vec::new());
            let time = cpu_time(|| {
                handles.extend(
                    names
                        .iter()
                        .map(|name| cache.load::<Blob>(name.trim_end_matches(".bin")).unwrap()),
                )
            });
            let guards: Vec<_> = handles.iter().map(|handle| handle.read()).collect();
            check(guards.iter().map(|blob| &*blob.0));
            time
        }
    };
    emit("small_files", time / FILES as f64 / 1000.0, "µs a file");
}
