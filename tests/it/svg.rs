//! SVG drawings as textures.
#![cfg(feature = "svg")]

use base64::prelude::*;
use hecs_assets::{scene::Texture, *};

use crate::support::one_file::load;

const GREEN: &str = r#"<rect width="4" height="2" fill="lime" fill-opacity="0.5"/>"#;

fn drawing(body: &str) -> String {
    format!(r#"<svg xmlns="http://www.w3.org/2000/svg" width="4" height="2">{body}</svg>"#)
}

fn draw(body: &str, settings: SvgSettings) -> Result<Texture> {
    load(Request::new("a.svg").with_settings(&settings), drawing(body).as_bytes())
}

#[test]
fn one_side_keeps_the_proportions_and_alpha_is_straight() {
    let own = SvgSettings::default();
    for (settings, size) in
        [(own, [4, 2]), (own.with_width(8), [8, 4]), (own.with_height(1), [2, 1])]
    {
        let texture = draw(GREEN, settings).unwrap();
        assert_eq!([texture.width, texture.height], size);
        assert_eq!(texture.levels, [[0, 255, 0, 128].repeat((size[0] * size[1]) as usize)]);
    }
}

#[test]
fn with_both_sides_the_drawing_is_centred() {
    let texture = draw(GREEN, SvgSettings::default().with_width(2).with_height(3)).unwrap();
    let alphas: Vec<_> = texture.levels[0].chunks(4).map(|pixel| pixel[3]).collect();
    assert_eq!(alphas, [0, 0, 128, 128, 0, 0]);
}

#[test]
fn utf_16_gives_the_same_pixels() {
    let text = format!("\u{feff}<?xml version='1.0' encoding='UTF-16'?>\r\n{}", drawing(GREEN));
    let file: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(load("a.svg", &file), draw(GREEN, SvgSettings::default()));
}

#[test]
fn an_embedded_image_is_drawn_but_no_other_file_is_read() {
    let folder = tempfile::tempdir().unwrap();
    let other = folder.path().join("other.svg");
    std::fs::write(&other, drawing(GREEN)).unwrap();
    let image = |href: &str| format!(r#"<image width="4" height="2" href="{href}"/>"#);
    let embed = |body: &str| {
        image(&format!("data:image/svg+xml;base64,{}", BASE64_STANDARD.encode(drawing(body))))
    };
    let alpha = |body: &str| draw(body, SvgSettings::default()).unwrap().levels[0][3];
    let link = image(other.to_str().unwrap());
    assert_eq!([alpha(&embed(GREEN)), alpha(&link), alpha(&embed(&link))], [128, 0, 0]);
}

#[test]
fn bad_input_is_an_error() {
    let own = SvgSettings::default();
    let kind = |body: &str, settings| draw(body, settings).unwrap_err().kind();
    let tile = r#"<pattern id="p" width="1e5" height="1e5" patternUnits="userSpaceOnUse">"#;
    let tiled = format!(r#"{tile}{GREEN}</pattern><rect width="4" height="2" fill="url(#p)"/>"#);
    assert_eq!(kind(&tiled, own), ErrorKind::TooLarge);
    assert_eq!(kind(GREEN, own.with_width(100_000)), ErrorKind::TooLarge);
    assert_eq!(kind(GREEN, own.with_width(0)), ErrorKind::Malformed);
    assert_eq!(kind("<g>", own), ErrorKind::Malformed);
    assert_eq!(kind(&("<g>".repeat(5000) + &"</g>".repeat(5000)), own), ErrorKind::Malformed);
}
