//! The lossless codecs of stored assets.

use std::sync::Arc;

use super::*;
use crate::support::seeds::keep_seed;

const COMPRESSIONS: [Compression; 2] = [Compression::Fast, Compression::Small];

fn stored(asset: &impl Encode, compression: Compression) -> Vec<u8> {
    encode(asset, &settings(|all| all.compression = compression)).unwrap()
}

/// The JSON and the blob of a stored asset.
pub fn split(file: &[u8]) -> (String, &[u8]) {
    let size = u32::from_le_bytes(file[12..16].try_into().unwrap());
    let (json, blob) = file[32..].split_at(size as usize);
    let json = match json.strip_prefix(b"DEFL") {
        Some(deflated) => miniz_oxide::inflate::decompress_to_vec(&deflated[4..]).unwrap(),
        None => json.to_vec(),
    };
    (String::from_utf8(json).unwrap(), blob)
}

/// A file of the same kind as `like`, with a right checksum.
fn joined(like: &[u8], json: &[u8], blob: &[u8]) -> Vec<u8> {
    use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};
    let sizes = [&(json.len() as u32).to_le_bytes()[..], &(blob.len() as u64).to_le_bytes()];
    let (header, body) = ([&like[..12], &sizes.concat()].concat(), [json, blob].concat());
    let checksum = xxh3_64_with_seed(&body, xxh3_64(&header)).to_le_bytes();
    [&header[..], &checksum, &body].concat()
}

/// A model whose arrays take every codec and encoding, with or without quantising.
pub fn every_codec() -> SceneBundle {
    let mut bundle = SceneBundle::default();
    let mut smooth = ground(14, [0.1, 0.2], 0.13);
    smooth.generate_tangents(0).unwrap();
    let mut faceted = ground(8, [-3.3, 0.7], 0.21);
    faceted.generate_flat_normals().unwrap();
    for geometry in [smooth, faceted] {
        let mesh = bundle.add_mesh(geometry, None);
        bundle.add_node(Node::new("ground", None, LocalPose::IDENTITY).with_mesh(mesh));
    }
    let times = Vec::from_iter((0..200).map(|key| key as f32 / 30.0));
    let values = Vec::from_iter(times.iter().flat_map(|t| [t * t, 1.0 + t, 2.0 / (1.0 + t)]));
    let slide =
        Channel::new(0, "ground", Property::Translation, Interpolation::Linear, times, values);
    bundle.clips.push(Arc::new(Clip::new("slide", vec![slide])));
    let pixels = (0..16 * 16).flat_map(|at: u32| [at as u8, (at / 3) as u8, 7, 255]).collect();
    let ramp = Texture::new(16, 16, TextureFormat::Rgba8, TextureRole::Color, pixels);
    bundle.textures.push(SceneTexture::new("ramp", ramp));
    bundle
}

#[test]
fn a_character_whose_clips_are_read_in_parts_comes_back_as_it_was() {
    let mut bundle = SceneBundle::default();
    bundle.add_node(Node::new("bone", None, LocalPose::IDENTITY));
    let channel = |index: usize| {
        // Some runs of keys are shared by all the clips, and some by none.
        let x = if index.is_multiple_of(2) { index % 10 } else { index } as f32;
        let (times, values) = ([0.0, 1.0 + (index % 3) as f32], [x, 0.0, 0.0, 0.0, x, 0.5]);
        Channel::new(0, "bone", Property::Translation, Interpolation::Linear, times, values)
    };
    for (index, count) in [0, 3000, 1, 0, 2047, 1, 5000, 40, 0].into_iter().enumerate() {
        let channels = (0..count).map(|at| channel(1000 * index + at)).collect();
        bundle.clips.push(Arc::new(Clip::new(format!("clip {index}"), channels)));
    }
    for compression in COMPRESSIONS {
        let loaded = load_bytes::<SceneBundle>("a.model", stored(&bundle, compression)).unwrap();
        assert!(loaded.clips == bundle.clips);
    }
}

#[test]
fn geometry_of_any_shape_and_order_comes_back_bit_for_bit() {
    let mut random = noise(1);
    let odd = [0.0, -0.0, f32::NAN, f32::INFINITY, f32::MIN_POSITIVE / 4.0, f32::MAX, 0.3];
    let mut shuffled = ground(20, [0.1, 0.2], 0.13);
    let triangles = shuffled.indices.as_mut().unwrap().as_chunks_mut::<3>().0;
    for at in 0..triangles.len() {
        triangles[at].rotate_left((random().abs() * 3.0) as usize % 3);
        triangles.swap(at, (random().abs() * at as f32) as usize);
    }
    let mut faceted = ground(20, [-5.0, 1e4], 0.37);
    faceted.generate_flat_normals().unwrap();
    let count = faceted.positions().len();
    let mut odd_rows = odd.into_iter().cycle();
    let wide = Vec::from_iter((0..count).map(|_| [(); 7].map(|()| random())));
    let joints = Vec::from_iter((0..count).map(|at| [at as u16 / 50, 0, u16::MAX, 3]));
    let mut varied = faceted
        .clone()
        .with_attribute(Semantic::Custom("_WIDE".into()), wide)
        .with_attribute(
            Semantic::Color(0),
            (0..count).map(|_| [(); 4].map(|()| odd_rows.next().unwrap())).collect(),
        )
        .with_influences(0, joints, vec![[0.25; 4]; count]);
    let offsets = (0..count).map(|at| if at % 9 == 0 { [random(); 3] } else { [0.0; 3] });
    let offsets = Attribute::new(Semantic::Position, offsets.collect());
    varied.morph_targets.push(MorphTarget::new("dent", vec![offsets]));
    varied.build_lods(&LodSettings::default()).unwrap();
    let mut lines = shuffled.clone();
    lines.topology = Topology::Lines;
    let degenerate =
        shuffled.clone().with_indices([[5, 5, 9], [9, 5, 5], [7; 3]].repeat(40).concat());
    let unindexed = Geometry::new(Topology::Triangles, faceted.positions()[..300].to_vec());
    let empty = Geometry::new(Topology::Triangles, Vec::new()).with_indices(Vec::new());

    let bits = |geometry: &Geometry| {
        let morphs = geometry.morph_targets.iter().flat_map(|target| &target.attributes);
        let attributes = geometry.attributes.iter().chain(morphs);
        let attributes = Vec::from_iter(attributes.map(|it| it.as_bytes().to_vec()));
        (attributes, geometry.indices.clone(), geometry.lods.clone())
    };
    let all = [shuffled, faceted, varied, lines, degenerate, unindexed, empty];
    for (index, geometry) in all.iter().enumerate() {
        for compression in COMPRESSIONS {
            let loaded = load_bytes("a.geometry", stored(geometry, compression)).unwrap();
            assert!(bits(&loaded) == bits(geometry), "{index} {compression:?}");
        }
    }
}

#[test]
fn a_smooth_surface_takes_under_half_of_its_floats() {
    let ground = ground(60, [0.1, 0.2], 0.13);
    let size = stored(&ground, Compression::Small).len();
    assert!(size < 61 * 61 * 32 / 2, "{size}");
}

#[test]
fn tangents_that_a_load_can_make_take_no_room_and_others_are_stored() {
    let plain = ground(20, [-1.1, 0.2], 0.13);
    let mirrored = plain.uvs(0).unwrap().iter().map(|&[u, v]| [u.abs(), v]).collect();
    let mut made = plain.with_attribute(Semantic::TexCoord(1), mirrored);
    let offsets = Attribute::new(Semantic::Position, made.positions().to_vec());
    made.morph_targets.push(MorphTarget::new("grow", vec![offsets]));
    made.generate_tangents(1).unwrap();
    made.build_lods(&LodSettings::default()).unwrap();
    made.build_meshlets(&MeshletSettings::default()).unwrap();
    let mut tangents = made.tangents().unwrap().to_vec();
    tangents[7] = [0.0, 1.0, 0.0, 1.0];
    let authored = made.clone().with_attribute(Semantic::Tangent, tangents);
    for (geometry, is_stored) in [(made, false), (authored, true)] {
        let file = stored(&geometry, Compression::Small);
        assert_eq!(split(&file).0.contains("\"Tangent\""), is_stored);
        assert!(load_bytes::<Geometry>("a.geometry", file).unwrap() == geometry);
    }
}

#[test]
fn keys_of_any_kind_come_back_bit_for_bit() {
    let mut random = noise(2);
    let times = Vec::from_iter((0..300).map(|key| key as f32 / 24.0));
    let mut channel = |property, interpolation, width: usize, value: fn(f32, f32) -> f32| {
        let values = (0..300 * width).map(|at| value(at as f32, random()));
        Channel::new(0, "", property, interpolation, times.clone(), Vec::from_iter(values))
    };
    let clip = Clip::new(
        "all",
        vec![
            channel(Property::Translation, Interpolation::Linear, 3, |at, _| at * 0.25 - 99.0),
            channel(Property::Translation, Interpolation::CubicSpline, 9, |at, _| at * 1e30),
            channel(Property::Rotation, Interpolation::Linear, 4, |at, any| 2.0 + at + any * 1e-3),
            channel(Property::Scale, Interpolation::Step, 3, |_, any| any.round()),
            channel(Property::Weights, Interpolation::Linear, 5, |at, _| at * 1e-42),
        ],
    );
    let bits = |clip: &Clip| {
        let runs = clip.channels.iter().flat_map(|it| it.times.iter().chain(&*it.values));
        Vec::from_iter(runs.map(|value| value.to_bits()))
    };
    assert!(split(&stored(&clip, Compression::Small)).0.contains("layouts"));
    for compression in COMPRESSIONS {
        let loaded: Clip = load_bytes("a.clip", stored(&clip, compression)).unwrap();
        assert!(loaded == clip && bits(&loaded) == bits(&clip));
    }
}

#[test]
fn json_that_deflates_very_far_still_loads() {
    let mut bundle = SceneBundle::default();
    bundle.warnings = vec!["again ".repeat(50_000)];
    let file = stored(&bundle, Compression::Small);
    assert!(file.len() < 300_000 / 50);
    assert_eq!(load_bytes::<SceneBundle>("a.model", file).unwrap().warnings, bundle.warnings);
}

#[test]
fn wrong_sizes_strides_and_data_under_a_right_checksum_are_errors() {
    let mut limits = Limits::default();
    limits.decoded_bytes = 1 << 20;
    let load = |file: Vec<u8>| {
        let files = MemorySource::new().with("a.model", file);
        let assets = Assets::builder().source("", files).limits(limits).workers(0).build();
        let mut game = Game { assets, ..Game::new() };
        let result = game.fetch::<SceneBundle>("a.model").and_then(|it| it.validate());
        assert_ne!(result.as_ref().err().map(Error::kind), Some(ErrorKind::Panicked));
        usize::from(result.is_err())
    };
    let good = encode(&every_codec(), &settings(|all| all.quantize = true)).unwrap();
    let (json, blob) = split(&good);
    for word in
        ["Deflate", "Planes", "Rows", "Triangles", "Turned", "predicted", "repeats", "layouts"]
    {
        assert!(json.contains(word), "{word}: {json}");
    }
    let plain = joined(&good, json.as_bytes(), blob);
    keep_seed(&MemorySource::new().with("a.model", plain.clone()), "a.model");
    assert_eq!(load(plain), 0);

    let mut refused = 0;
    let is_digit = |at: usize| json.as_bytes()[at].is_ascii_digit();
    let starts = (1..json.len()).filter(|&at| is_digit(at) && !is_digit(at - 1));
    let others = ["0", "3", "260", "1200", "4294967296", "18446744073709551612"];
    for (count, start) in starts.enumerate() {
        let end = (start..).find(|&at| !is_digit(at)).unwrap();
        for other in others.iter().skip(count % 2).step_by(2) {
            let json = [&json[..start], other, &json[end..]].concat();
            refused += load(joined(&good, json.as_bytes(), blob));
        }
    }
    for at in (0..blob.len()).step_by(41) {
        let mut blob = blob.to_vec();
        blob[at] ^= 0x55;
        refused += load(joined(&good, json.as_bytes(), &blob));
    }
    assert!(refused > 200, "{refused}");
}

#[test]
fn a_small_file_that_decodes_to_much_meets_the_limit() {
    let points = Geometry::new(Topology::Points, vec![[1.0; 3]; 100_000]);
    let file = stored(&points, Compression::Small);
    assert!(file.len() < 2000);
    let load = |decoded_bytes| {
        let mut limits = Limits::default();
        limits.decoded_bytes = decoded_bytes;
        let files = MemorySource::new().with("a.geometry", file.clone());
        let assets = Assets::builder().source("", files).limits(limits).build();
        Game { assets, ..Game::new() }.fetch::<Geometry>("a.geometry").map(drop)
    };
    assert_eq!(load(1_200_000), Ok(()));
    assert_eq!(load(1_199_999).unwrap_err().kind(), ErrorKind::TooLarge);

    let mut json = b"DEFL".to_vec();
    json.extend(100_000_u32.to_le_bytes());
    json.extend(miniz_oxide::deflate::compress_to_vec(&[b' '; 100_000], 6));
    let error = load_bytes::<Geometry>("a.geometry", joined(&file, &json, &[])).unwrap_err();
    assert_eq!(error.to_string(), "a.geometry: an array has an impossible size");
}
