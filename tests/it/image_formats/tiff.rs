use ::tiff::encoder::{Compression, TiffEncoder, colortype};

use super::*;

/// One uncompressed strip of two by one pixels. `tags` must say what they are.
fn tiff(tags: &[(u16, u32)], pixels: &[u8]) -> Vec<u8> {
    let mut all = vec![(256, 2), (257, 1), (273, 8), (278, 1), (279, pixels.len() as u32)];
    all.extend(tags);
    all.sort();
    let mut file = [b"II*\0", &(8 + pixels.len() as u32).to_le_bytes()[..], pixels].concat();
    file.extend((all.len() as u16).to_le_bytes());
    for (tag, value) in all {
        let kind: u32 = if tag < 258 || [273, 278, 279].contains(&tag) { 4 } else { 3 };
        file.extend([kind << 16 | u32::from(tag), 1, value].map(u32::to_le_bytes).as_flattened());
    }
    [file, vec![0; 4]].concat()
}

const BITS: u16 = 258;
const GREY: (u16, u32) = (262, 1);

fn compressed_colours() -> Vec<u8> {
    let mut file = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut file).unwrap().with_compression(Compression::Lzw);
    encoder.write_image::<colortype::RGB16>(1, 2, &[1, 2, 3, 40_001, 40_002, 40_003]).unwrap();
    file.into_inner()
}

#[test]
fn samples_keep_their_depth() {
    let colours = as_data("a.tif", &compressed_colours());
    assert_eq!(shorts(&colours), [1, 2, 3, 65_535, 40_001, 40_002, 40_003, 65_535]);
    let heights = tiff(&[(BITS, 32), GREY, (339, 3)], bytemuck::cast_slice(&[-2.5_f32, 8848.1]));
    let wanted = [-2.5, 8848.1].map(|grey| [grey, grey, grey, 1.0]);
    assert_eq!(floats(&as_data("a.tiff", &heights)), wanted.as_flattened());
    let mask = as_data("a.tif", &tiff(&[(BITS, 1), GREY], &[0b0100_0000, 0]));
    assert_eq!(mask.levels, [[0, 0, 0, 255, 255, 255, 255, 255]]);
}

#[test]
fn associated_alpha_becomes_straight() {
    for (kind, grey) in [(1, 85), (2, 17)] {
        let file = tiff(&[(BITS, 8), GREY, (277, 2), (338, kind)], &[17, 51, 9, 255]);
        assert_eq!(as_data("a.tif", &file).levels, [[grey, grey, grey, 51, 9, 9, 9, 255]]);
    }
}

#[test]
fn the_orientation_is_undone() {
    for (orientation, width, first) in [(1, 2, 1), (2, 2, 2), (6, 1, 1), (8, 1, 2)] {
        let texture = as_data("a.tif", &tiff(&[(BITS, 8), GREY, (274, orientation)], &[1, 2]));
        assert_eq!((texture.width, texture.levels[0][0]), (width, first), "{orientation}");
    }
}

#[test]
fn bad_input_does_no_harm() {
    survives_bad_input("a.tif", &compressed_colours());
}

#[cfg(feature = "ship")]
#[test]
fn a_pack_keeps_a_small_file_unless_it_must_be_portable() {
    use hecs_assets::{Assets, ship::*, source::MemorySource};

    let noise = Vec::from_iter(
        (0..4096_u64).map(|it| (it.pow(3).wrapping_mul(2_654_435_761) >> 17) as u16),
    );
    let mut file = Cursor::new(Vec::new());
    TiffEncoder::new(&mut file).unwrap().write_image::<colortype::Gray16>(64, 64, &noise).unwrap();
    let files = MemorySource::new().with("a.tif", file.into_inner());
    let needs_feature = |settings: ProcessSettings| {
        let assets = Assets::builder().source("", files.clone()).settings(&settings).build();
        let (_, report) = Processor::new(assets).gather(&PackOptions::default(), |_| {}).unwrap();
        assert_eq!(report.packed, ["a.tif"]);
        report.warnings.iter().any(|(_, warning)| warning.contains("feature `tiff`"))
    };
    assert!(needs_feature(ProcessSettings::default()));
    assert!(!needs_feature(ProcessSettings::preset(Preset::Web)));
}
