//! Font files.
#![cfg(feature = "font")]

use hecs_assets::*;

use crate::support::one_file::load;

/// A font with no outlines, of the family "Ab".
fn font() -> Vec<u8> {
    let (mut head, mut hhea) = ([0; 27], [0; 18]);
    head[9] = 1000;
    hhea[2..5].copy_from_slice(&[800, -200, 90]);
    let name = [0, 1, 18, 3, 1, 0x409, 1, 4, 0, b'A'.into(), b'b'.into()];
    let tables: [(_, &[i16]); 4] =
        [(b"head", &head), (b"hhea", &hhea), (b"maxp", &[0, 0x5000, 1]), (b"name", &name)];
    let (mut file, mut data) = (vec![0, 1, 0, 0, 0, 4, 0, 0, 0, 0, 0, 0], Vec::new());
    for (tag, words) in tables {
        let place = [0, 76 + data.len() as u32, size_of_val(words) as u32].map(u32::to_be_bytes);
        file.extend(tag.iter().chain(place.as_flattened()));
        data.extend(words.iter().flat_map(|word| word.to_be_bytes()));
    }
    [file, data].concat()
}

#[test]
fn a_font_has_its_bytes_its_family_and_its_metrics() {
    let loaded: Font = load("a.ttf", &font()).unwrap();
    assert_eq!((&*loaded.bytes, &*loaded.family, loaded.faces), (&*font(), "Ab", 1));
    assert_eq!((loaded.units_per_em, loaded.weight, loaded.italic), (1000, 400, false));
    assert_eq!([loaded.ascender, loaded.descender, loaded.line_gap], [800, -200, 90]);
}

#[test]
fn every_cut_is_an_error() {
    let file = font();
    for length in 0..file.len() {
        assert_eq!(
            load::<Font>("a.ttf", &file[..length]).unwrap_err().kind(),
            ErrorKind::Malformed
        );
    }
}

#[test]
fn woff_is_refused_by_name() {
    let error = load::<Font>("a.woff2", b"wOF2\0\x01\0\0").unwrap_err();
    assert_eq!(error.to_string(), "a.woff2: WOFF is not supported; convert it to TTF or OTF");
}
