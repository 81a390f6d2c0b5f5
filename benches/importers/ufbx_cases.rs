//! FBX and OBJ: the parser alone, and a terrain in each.

/// Quads along each side of the terrain.
const SIDE: usize = 256;

/// Skips what the importers let it skip.
pub fn parse(bytes: &[u8], file_format: ufbx::FileFormat) {
    let (skip_mesh_parts, skip_skin_vertices) = (true, true);
    let options =
        ufbx::LoadOpts { file_format, skip_mesh_parts, skip_skin_vertices, ..Default::default() };
    ufbx::load_memory(bytes, options).expect("the file parses");
}

/// The position, the normal and the texture coordinates of a point.
fn point(index: usize) -> [f64; 8] {
    let [x, z] = [index % (SIDE + 1), index / (SIDE + 1)].map(|at| at as f64 / SIDE as f64);
    let slope = [(9.0 * x).cos() * 0.9, -(7.0 * z).sin() * 0.7];
    let normal = hecs_assets::glam::dvec3(-slope[0], 1.0, -slope[1]).normalize();
    let y = ((9.0 * x).sin() + (7.0 * z).cos()) / 10.0;
    [x, y, z, normal.x, normal.y, normal.z, x, z].map(|number| f64::from(number as f32))
}

fn points() -> impl Iterator<Item = [f64; 8]> {
    (0..(SIDE + 1) * (SIDE + 1)).map(point)
}

fn quads() -> impl Iterator<Item = [usize; 4]> {
    let first = (0..SIDE * SIDE).map(|quad| quad + quad / SIDE);
    first.map(|at| [at, at + SIDE + 1, at + SIDE + 2, at + 1])
}

#[cfg(feature = "obj")]
pub fn obj() -> Vec<u8> {
    let points = points().map(|[x, y, z, a, b, c, u, v]| {
        format!("v {x:.6} {y:.6} {z:.6}\nvn {a:.4} {b:.4} {c:.4}\nvt {u:.6} {v:.6}\n")
    });
    let corner = |at: usize| format!(" {0}/{0}/{0}", at + 1);
    let faces = quads().map(|quad| format!("f{}\n", quad.map(corner).concat()));
    points.chain(faces).collect::<String>().into()
}

/// With a normal for each corner and indexed coordinates, as Maya writes a mesh.
#[cfg(feature = "fbx")]
pub fn fbx(binary: bool) -> Vec<u8> {
    use super::fbx_writer::{Record, Value::*, write};
    let leaf = |name, value| Record(name, vec![value], vec![]);
    let layer = |name, reference, mut arrays: Vec<_>| {
        arrays.push(leaf("MappingInformationType", Text("ByPolygonVertex")));
        arrays.push(leaf("ReferenceInformationType", Text(reference)));
        Record(name, vec![Number(0)], arrays)
    };
    let normals = quads().flatten().flat_map(|at| point(at)[3..6].to_vec());
    let uvs = vec![
        leaf("UV", Reals(points().flat_map(|it| [it[6], it[7]]).collect())),
        leaf("UVIndex", Integers(quads().flatten().map(|at| at as i32).collect())),
    ];
    let faces = quads().map(|quad| quad.map(|at| at as i32)).flat_map(|[a, b, c, d]| [a, b, c, !d]);
    let mesh = vec![
        leaf("Vertices", Reals(points().flat_map(|it| [it[0], it[1], it[2]]).collect())),
        leaf("PolygonVertexIndex", Integers(faces.collect())),
        layer("LayerElementNormal", "Direct", vec![leaf("Normals", Reals(normals.collect()))]),
        layer("LayerElementUV", "IndexToDirect", uvs),
    ];
    let object =
        |class, id, fields| Record(class, vec![Number(id), Text("Terrain"), Text("Mesh")], fields);
    let link = |from, to| Record("C", vec![Text("OO"), Number(from), Number(to)], vec![]);
    let records = [
        Record("FBXHeaderExtension", vec![], vec![leaf("FBXVersion", Number(7400))]),
        Record("Objects", vec![], vec![object("Geometry", 1, mesh), object("Model", 2, vec![])]),
        Record("Connections", vec![], vec![link(2, 0), link(1, 2)]),
    ];
    write(&records, binary)
}
