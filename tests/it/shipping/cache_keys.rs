//! Results are keyed by content, so checkouts and branches share a cache.

use std::{fs, sync::Mutex};

use super::*;

/// The bytes of the pack of all files, and its report.
pub fn packed(studio: &Studio, mut processor: Processor) -> (Vec<u8>, PackReport) {
    let report = processor.pack(studio.path("game.pack"), &PackOptions::default(), |_| {}).unwrap();
    (fs::read(studio.path("game.pack")).unwrap(), report)
}

/// How many files a pack with the cache in `cache` imports. It must equal the one with no cache.
#[track_caller]
fn imports(studio: &Studio, cache: &Studio) -> usize {
    let (pack, report) = packed(studio, studio.processor().with_cache(cache.path("cache")));
    assert!(pack == packed(studio, studio.processor()).0, "the cache has changed the pack");
    report.imported
}

#[test]
fn branches_and_checkouts_do_not_evict_each_other() {
    let [main, same, other_model, other_buffer] = [(); 4].map(|()| Studio::new());
    other_model.write("models/hut.gltf", gltf(2.0));
    other_buffer.write("models/wall.bin", wall(2.0));
    let all = || [&main, &same, &other_model, &other_buffer].map(|studio| imports(studio, &main));
    assert_eq!((all(), all()), ([3, 0, 1, 2], [0; 4]));
}

#[cfg(feature = "obj")]
#[test]
fn a_file_may_have_other_inputs_on_each_branch() {
    let branches = ["a.png", "b.b#b.png"].map(|image| {
        let studio = Studio::empty();
        let faces = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nusemtl m\nf 1/1 2/1 3/1\n";
        studio.write("a.obj", format!("mtllib a.mtl\n{faces}"));
        studio.write("a.mtl", format!("newmtl m\nmap_Kd {image}\n"));
        studio.write(image, png([9; 4]));
        studio
    });
    let all = || branches.each_ref().map(|studio| imports(studio, &branches[0]));
    assert_eq!((all(), all()), ([2, 2], [0, 0]));
}

/// Loads the text of the file that its own text names, and so on while that names a `.link`.
struct Links;

struct Linked(String);

impl Asset for Linked {}

impl Loader for Links {
    type Asset = Linked;

    fn extensions(&self) -> &[&str] {
        &["start"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Linked> {
        let mut text = context.bytes().await?.text()?.into_owned();
        while text.ends_with(".link") {
            text = context.read(text).await?.text()?.into_owned();
        }
        Ok(Linked(text))
    }
}

/// Saves the text, and then writes a file, as an artist may at any time.
struct SaveText(Mutex<Option<(PathBuf, &'static str)>>);

impl Saver for SaveText {
    type Asset = Linked;

    fn save(&self, linked: &Linked, _: &SaveContext) -> Result<Vec<u8>> {
        if let Some((file, text)) = self.0.lock().unwrap().take() {
            fs::write(file, text).unwrap();
        }
        Ok(format!("saved {}", linked.0).into())
    }
}

fn linking(studio: &Studio, then_write: Option<(PathBuf, &'static str)>) -> Processor {
    let processor = studio.processor().with_saver(SaveText(then_write.into()));
    processor.assets().add_loader(Links);
    processor
}

#[test]
fn the_inputs_of_another_branch_do_not_count_as_parts_of_a_file() {
    let studio = Studio::empty();
    for (file, text) in [("a.start", "b.link"), ("b.link", "c.link"), ("c.link", "end")] {
        studio.write(file, text);
    }
    let run = || packed(&studio, linking(&studio, None).with_cache(studio.path("cache"))).1.packed;
    assert_eq!(run(), ["a.start"]);
    studio.write("b.link", "end");
    assert_eq!([run(), run()], [["a.start", "c.link"]; 2]);
}

#[test]
fn a_file_that_is_saved_during_its_import_leaves_no_wrong_result() {
    let studio = Studio::empty();
    studio.write("a.start", "b.link");
    studio.write("b.link", "old");
    let run = |write| packed(&studio, linking(&studio, write).with_cache(studio.path("cache")));
    run(Some((studio.asset("b.link"), "new")));
    let (pack, report) = run(None);
    assert!(pack == packed(&studio, linking(&studio, None)).0 && report.imported == 1);
    assert_eq!(run(None).1.imported, 0);
}

/// Loads the text of the file whose id is its own text. `NAME.id` declares the id of `NAME`.
struct ById(std::sync::Arc<import::ProjectIndex>);

impl Loader for ById {
    type Asset = Linked;

    fn extensions(&self) -> &[&str] {
        &["start"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Linked> {
        let id = context.bytes().await?.text()?.parse().unwrap();
        let mut project = import::ProjectFiles::new(context, &self.0, AssetPath::new(""));
        let (_, content) = project.open(id).await?.unwrap();
        Ok(Linked(content.text()?.into_owned()))
    }
}

#[test]
fn a_result_depends_on_the_ids_that_it_uses_and_on_no_others() {
    let studio = Studio::empty();
    for (name, id) in [("a", "1"), ("b", "2"), ("c", "3")] {
        studio.write(&format!("{name}.start"), id);
        studio.write(&format!("{name}.part"), name);
        studio.write(&format!("{name}.part.id"), id);
    }
    let processor = || {
        let index = import::ProjectIndex::new(
            |file| file.ends_with(".id"),
            |path, bytes, _| {
                Some((bytes.text().ok()?.parse().ok()?, path.file().strip_suffix(".id")?.into()))
            },
        );
        let processor = studio.processor().with_saver(SaveText(None.into()));
        processor.assets().add_loader(ById(index));
        processor
    };
    let run = || {
        let (pack, report) = packed(&studio, processor().with_cache(studio.path("cache")));
        assert!(pack == packed(&studio, processor()).0, "the cache has changed the pack");
        report.imported
    };
    assert_eq!(run(), 3);
    studio.write("b.part.id", "3");
    studio.write("c.part.id", "2");
    assert_eq!((run(), run()), (2, 0));

    // A copy that is nearer to the file takes over the id.
    studio.write("near/d.start", "1");
    run();
    studio.write("near/d.part", "d");
    studio.write("near/d.part.id", "1");
    assert_eq!((run(), run()), (4, 0));
}

#[cfg(feature = "usd")]
#[test]
fn a_result_does_not_depend_on_what_was_imported_before_it() {
    let studio = Studio::empty();
    studio.write("a.usda", "#usda 1.0\ndef Cube \"box\" {}\n");
    // So many files lie between the two that the first has been imported when the second starts.
    (0..300).for_each(|i| studio.write(&format!("m{i}.usda"), "#usda 1.0\n"));
    studio.write("z.usda", "#usda 1.0\n(subLayers = [@a.usda@])\n");
    let mut alone = studio.processor().with_cache(studio.path("cache"));
    alone.run_jobs(&["file:z.usda".parse().unwrap()]).unwrap();
    assert_eq!(imports(&studio, &studio), 301);
}

#[test]
fn past_its_limit_the_folder_loses_the_results_that_were_unused_for_longest() {
    let studio = Studio::empty();
    let run = |red: u8, limit: u64| {
        studio.write("a.png", png([red, 0, 0, 255]));
        let processor = studio.processor().with_cache(studio.path("cache")).with_cache_limit(limit);
        packed(&studio, processor).1.imported
    };
    let files = || fs::read_dir(studio.path("cache")).unwrap().map(|it| it.unwrap().path());
    assert_eq!([1, 2, 3].map(|red| run(red, u64::MAX)), [1; 3]);
    let room_for_three: u64 = files().map(|file| file.metadata().unwrap().len() + 20).sum();
    for file in files() {
        let file = fs::File::options().write(true).open(file).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    assert_eq!([1, 3, 4, 1, 3, 2].map(|red| run(red, room_for_three)), [0, 0, 1, 0, 0, 1]);

    // The last pack's results stay, and so does what is no result.
    let foreign = studio.path("cache").join("a".repeat(64));
    fs::write(&foreign, "notes").unwrap();
    assert_eq!((run(5, 0), run(5, 0), files().count(), foreign.exists()), (1, 0, 2, true));
}
