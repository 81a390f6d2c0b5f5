//! Each compressed model of the corpus decodes to its original, within its codec's error.
//!
//!     CORPUS=../shared/corpus cargo test --features full --test twins -- --ignored

#![cfg(all(feature = "avif", feature = "basisu", feature = "draco"))]

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    path::Path,
};

use hecs_assets::{
    glam::{DVec3, IVec3, Vec2, Vec3},
    hecs::{Entity, World},
    scene::*,
    *,
};

/// Each original, with the names of its twins.
const FAMILIES: [(&str, &[&str]); 6] = [
    ("kaykit/Knight.glb", &["Knight-meshopt-khr.glb"]),
    ("khronos/ToyCar/glTF/ToyCar.gltf", &["ToyCar-draco-webp.glb", "ToyCar-meshopt-ext.glb"]),
    (
        "khronos/AnimatedMorphCube/glTF-Binary/AnimatedMorphCube.glb",
        &["AnimatedMorphCube-meshopt-ext.gltf"],
    ),
    (
        "khronos/IridescenceSuzanne/glTF-Binary/IridescenceSuzanne.glb",
        &["IridescenceSuzanne-draco-sequential.glb"],
    ),
    (
        "khronos/SimpleInstancing/glTF-Binary/SimpleInstancing.glb",
        &["SimpleInstancing-meshopt-ext.glb"],
    ),
    (
        "khronos/TextureCoordinateTest/glTF-Binary/TextureCoordinateTest.glb",
        &[
            "TextureCoordinateTest-avif.glb",
            "TextureCoordinateTest-etc1s.glb",
            "TextureCoordinateTest-uastc.glb",
            "TextureCoordinateTest-uastc-zstd.glb",
            "TextureCoordinateTest-webp-fallback.gltf",
            "TextureCoordinateTest-webp-lossless.glb",
        ],
    ),
];

/// As a share of the model's diagonal. The twins have 14 bits an axis.
const POSITION_ERROR: f64 = 5e-4;
/// Between unit vectors. The twins have at least 8 bits an axis.
const NORMAL_ERROR: f64 = 0.03;
/// In widths of the texture. The twins have 12 bits an axis.
const UV_ERROR: f32 = 5e-3;
/// Of 255, in the mean of a tile. Most twins' images are also smaller than the originals.
const COLOR_ERROR: f64 = 8.0;
const TILES: usize = 8;

struct Vertex {
    position: DVec3,
    normal: DVec3,
    /// Where it samples its base colour.
    uv: Option<Vec2>,
}

/// What a placed model shows.
#[derive(Default)]
struct Look {
    vertices: Vec<Vertex>,
    /// By material and slot.
    images: BTreeMap<String, Vec<DVec3>>,
}

impl Look {
    fn of(path: &str) -> Self {
        let corpus = std::env::var_os("CORPUS").expect("CORPUS names the corpus's folder");
        let (mut world, mut assets) = (World::new(), Assets::new(Path::new(&corpus).join("gltf")));
        let model = assets.load::<Prefab>(path);
        assets.block_on(&model).unwrap();
        assets[&model].place(&mut world, Transform64::IDENTITY);

        let mut look = Self::default();
        for (entity, drawn) in &mut world.query::<(Entity, &ShadedGeometry)>() {
            let (geometry, pose) = assets.deformed(&world, entity).unwrap();
            let material = &assets[drawn.material];
            look.add_vertices(&geometry, pose, material.texture(TextureSlot::BaseColor));
            for binding in &material.textures {
                let name = format!("{} {:?}", material.name, binding.slot);
                look.images.entry(name).or_insert_with(|| tiles(&assets[&binding.texture]));
            }
        }
        look
    }

    fn add_vertices(
        &mut self,
        geometry: &Geometry,
        pose: Transform64,
        map: Option<&TextureBinding>,
    ) {
        let turn = pose.matrix3.inverse().transpose();
        for i in BTreeSet::from_iter(geometry.corners().map(|corner| corner as usize)) {
            let [position, normal] = [geometry.positions(), geometry.normals().unwrap()]
                .map(|rows| Vec3::from(rows[i]).as_dvec3());
            let uv = map.map(|map| {
                let uv = geometry.uvs(map.uv_set).unwrap()[i];
                map.transform.to_affine().transform_point2(uv.into())
            });
            let (position, normal) = (pose.transform_point3(position), (turn * normal).normalize());
            self.vertices.push(Vertex { position, normal, uv });
        }
    }

    /// The vertices that have no like among those of `original`.
    fn strays_from(&self, original: &Self) -> usize {
        let bounds = Aabb::around(original.vertices.iter().map(|vertex| vertex.position)).unwrap();
        let reach = POSITION_ERROR * bounds.min.distance(bounds.max);
        let cell = |vertex: &Vertex| (vertex.position / reach).floor().as_ivec3();
        let mut grid = HashMap::<_, Vec<_>>::new();
        original
            .vertices
            .iter()
            .for_each(|vertex| grid.entry(cell(vertex)).or_default().push(vertex));

        let is_stray = |vertex: &&Vertex| {
            let around = (0..27).map(|i| cell(vertex) + IVec3::new(i % 3, i / 3 % 3, i / 9) - 1);
            !around.filter_map(|cell| grid.get(&cell)).flatten().any(|like| {
                like.position.distance(vertex.position) <= reach
                    && like.normal.distance(vertex.normal) <= NORMAL_ERROR
                    && like.uv.unwrap_or_default().distance(vertex.uv.unwrap_or_default())
                        <= UV_ERROR
            })
        };
        self.vertices.iter().filter(is_stray).count()
    }
}

/// The mean colour of each tile of an image.
fn tiles(texture: &Texture) -> Vec<DVec3> {
    assert_eq!(texture.format, TextureFormat::Rgba8);
    let (width, height) = (texture.width as usize, texture.height as usize);
    let mut sums = vec![(DVec3::ZERO, 0.0); TILES * TILES];
    for (i, &[r, g, b, _]) in texture.levels[0].as_chunks().0.iter().enumerate() {
        let (sum, count) =
            &mut sums[i / width * TILES / height * TILES + i % width * TILES / width];
        *sum += DVec3::new(r.into(), g.into(), b.into());
        *count += 1.0;
    }
    sums.into_iter().map(|(sum, count)| sum / count).collect()
}

#[test]
#[ignore = "needs the corpus"]
fn each_twin_has_its_originals_vertices_and_pixels() {
    let mut faults = Vec::new();
    for (original, twins) in FAMILIES {
        let original = Look::of(original);
        for name in twins {
            let twin = Look::of(&format!("derived/{name}"));
            assert!(!twin.vertices.is_empty(), "{name} draws nothing");
            assert!(twin.images.keys().eq(original.images.keys()), "{name} has other images");
            let strays = twin.strays_from(&original);
            let tiles = twin.images.values().flatten().zip(original.images.values().flatten());
            let color = tiles.map(|(a, b)| (a - b).abs().max_element()).fold(0.0, f64::max);
            let vertices = twin.vertices.len();
            let result =
                format!("{name}: {strays} of {vertices} vertices stray, colours by {color:.1}");
            println!("{result}");
            faults.extend((strays > 0 || color > COLOR_ERROR).then_some(result));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
