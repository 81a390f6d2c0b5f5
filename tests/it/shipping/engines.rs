use std::io::Write;

use super::*;

fn zipped(studio: &Studio, files: &[(&str, &[u8])]) -> PathBuf {
    let mut zip = zip::ZipWriter::new(std::fs::File::create(studio.path("game.zip")).unwrap());
    for (name, bytes) in files {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap();
    studio.path("game.zip")
}

#[test]
fn a_zipped_project_is_packed_with_a_report_of_what_did_not_come_over() {
    let (studio, model, buffer, image) = (Studio::empty(), gltf(1.0), wall(1.0), png([9; 4]));
    let files: [(&str, &[u8]); 10] = [
        ("Game/project.godot", b"config_version=5"),
        ("Game/.godot/imported/wood.ctex", b""),
        ("Game/models/hut.gltf", model.as_bytes()),
        ("Game/models/wall.bin", &buffer),
        ("Game/models/broken.gltf", b"{"),
        ("Game/wood.png", &image),
        ("Game/wood.png.import", b""),
        ("Game/player.gd", b"extends Node"),
        ("Game/water.gdshader", b""),
        ("../outside.txt", b""),
    ];
    let mut processor = Processor::open(zipped(&studio, &files), Assets::builder()).unwrap();
    let report = processor.pack(studio.path("game.pack"), &PackOptions::default(), |_| {}).unwrap();
    assert_eq!(report.engine, Some(Engine::Godot));
    assert_eq!(report.packed, ["models/hut.gltf", "wood.png"]);
    let left_out = [
        ("models/wall.bin", "part of another file"),
        ("player.gd", "code does not come over"),
        ("water.gdshader", "shaders do not come over"),
    ];
    assert_eq!(report.left_out, left_out.map(|(file, why)| (file.to_owned(), why.to_owned())));
    let failed: Vec<_> = report.failed.iter().map(|error| error.path().unwrap().as_str()).collect();
    assert_eq!(failed, ["models/broken.gltf"]);
}

#[test]
fn a_file_that_unpacks_past_the_limit_is_refused() {
    let (studio, mut limits) = (Studio::empty(), Limits::default());
    limits.file_bytes = 1000;
    let archive = zipped(&studio, &[("zeros.raw", &[0; 100_000])]);
    let mut processor = Processor::open(archive, Assets::builder().limits(limits)).unwrap();
    let error =
        processor.pack(studio.path("game.pack"), &PackOptions::default(), |_| {}).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::TooLarge);
}
