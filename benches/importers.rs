//! What each importer's mapping adds to its parser's own time.
//!
//! `cargo bench --bench importers --features fbx,obj,usd [-- FILE...]`
//!
//! A load is timed from the request to the finished `SceneBundle`, on one thread, with the file in
//! memory and no other file to find. Without arguments the input is a terrain made here.

use std::{
    path::Path,
    time::{Duration, Instant},
};

use hecs_assets::{Assets, Bytes, SceneBundle, source::MemorySource};

const ROUNDS: usize = 15;

/// Parses a file and drops the result.
type Parser = fn(&Bytes);

fn parser_for(name: &str) -> Option<Parser> {
    let parsers: &[(&str, Parser)] = &[
        #[cfg(feature = "fbx")]
        (".fbx", |bytes| ufbx_cases::parse(bytes, ufbx::FileFormat::Fbx)),
        #[cfg(feature = "obj")]
        (".obj", |bytes| ufbx_cases::parse(bytes, ufbx::FileFormat::Obj)),
    ];
    parsers.iter().find(|(ending, _)| name.to_lowercase().ends_with(ending)).map(|found| found.1)
}

fn made_in_code() -> Vec<(String, Vec<u8>)> {
    type Maker = fn() -> Vec<u8>;
    let makers: &[(&str, Maker)] = &[
        #[cfg(feature = "fbx")]
        ("terrain-binary.fbx", || ufbx_cases::fbx(true)),
        #[cfg(feature = "fbx")]
        ("terrain-text.fbx", || ufbx_cases::fbx(false)),
        #[cfg(feature = "obj")]
        ("terrain.obj", ufbx_cases::obj),
    ];
    makers.iter().map(|(name, make)| (name.to_string(), make())).collect()
}

fn time(work: impl FnOnce()) -> Duration {
    let start = Instant::now();
    work();
    start.elapsed()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut files = Vec::new();
    for path in std::env::args().skip(1).filter(|argument| !argument.starts_with("--")) {
        let name = Path::new(&path).file_name().ok_or("no file name")?.to_string_lossy();
        files.push((name.into_owned(), std::fs::read(&path)?));
    }
    if files.is_empty() {
        files = made_in_code();
    }
    println!("{:<40} {:>10} {:>10} {:>8}", "best of each", "parser ms", "load ms", "added");
    for (name, bytes) in files {
        let parse = parser_for(&name).ok_or(format!("{name}: no parser in this build"))?;
        let bytes = Bytes::from(bytes);
        let (mut parser, mut load) = (Duration::MAX, Duration::MAX);
        for _ in 0..ROUNDS {
            parser = parser.min(time(|| parse(&bytes)));
            let source = MemorySource::new().with(&name, bytes.clone());
            let mut assets = Assets::builder().source("", source).workers(0).build();
            let start = Instant::now();
            let bundle = assets.load::<SceneBundle>(&name);
            assets.block_on(&bundle)?;
            load = load.min(start.elapsed());
        }
        let [parser, load] = [parser, load].map(|time| time.as_secs_f64() * 1e3);
        println!("{name:<40} {parser:>10.2} {load:>10.2} {:>7.0}%", (load / parser - 1.0) * 1e2);
    }
    Ok(())
}

#[cfg(any(feature = "fbx", feature = "obj"))]
mod ufbx_cases {
    /// Quads along each side of the terrain.
    const SIDE: usize = 256;

    /// Skips what the importers let it skip.
    pub fn parse(bytes: &[u8], file_format: ufbx::FileFormat) {
        let (skip_mesh_parts, skip_skin_vertices) = (true, true);
        let options = ufbx::LoadOpts {
            file_format,
            skip_mesh_parts,
            skip_skin_vertices,
            ..Default::default()
        };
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
        let faces =
            quads().map(|quad| quad.map(|at| at as i32)).flat_map(|[a, b, c, d]| [a, b, c, !d]);
        let mesh = vec![
            leaf("Vertices", Reals(points().flat_map(|it| [it[0], it[1], it[2]]).collect())),
            leaf("PolygonVertexIndex", Integers(faces.collect())),
            layer("LayerElementNormal", "Direct", vec![leaf("Normals", Reals(normals.collect()))]),
            layer("LayerElementUV", "IndexToDirect", uvs),
        ];
        let object = |class, id, fields| {
            Record(class, vec![Number(id), Text("Terrain"), Text("Mesh")], fields)
        };
        let link = |from, to| Record("C", vec![Text("OO"), Number(from), Number(to)], vec![]);
        let records = [
            Record("FBXHeaderExtension", vec![], vec![leaf("FBXVersion", Number(7400))]),
            Record(
                "Objects",
                vec![],
                vec![object("Geometry", 1, mesh), object("Model", 2, vec![])],
            ),
            Record("Connections", vec![], vec![link(2, 0), link(1, 2)]),
        ];
        write(&records, binary)
    }
}

#[cfg(feature = "fbx")]
mod fbx_writer {
    use std::io::Write;

    pub enum Value {
        Number(i64),
        Text(&'static str),
        Integers(Vec<i32>),
        Reals(Vec<f64>),
    }

    /// A name, values and children.
    pub struct Record(pub &'static str, pub Vec<Value>, pub Vec<Record>);

    pub fn write(records: &[Record], binary: bool) -> Vec<u8> {
        if !binary {
            return records.iter().map(text).collect::<String>().into();
        }
        let mut file = [&b"Kaydara FBX Binary  \0\x1a\0"[..], &7400_u32.to_le_bytes()].concat();
        append(&mut file, records);
        file
    }

    fn text(Record(name, values, children): &Record) -> String {
        let array = |items: Vec<String>| format!("*{} {{\na: {}\n}}", items.len(), items.join(","));
        let values = values.iter().map(|value| match value {
            Value::Number(number) => number.to_string(),
            Value::Text(text) => format!("{text:?}"),
            Value::Integers(items) => array(items.iter().map(i32::to_string).collect()),
            Value::Reals(items) => array(items.iter().map(|&it| (it as f32).to_string()).collect()),
        });
        let children: String = children.iter().map(text).collect();
        let block = if children.is_empty() { children } else { format!(" {{\n{children}}}") };
        format!("{name}: {}{block}\n", values.collect::<Vec<_>>().join(", "))
    }

    fn append(file: &mut Vec<u8>, records: &[Record]) {
        let word = |number: usize| (number as u32).to_le_bytes();
        let array = |kind: &[u8], count, bytes: &[u8]| {
            let mut packed =
                flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
            let packed =
                packed.write_all(bytes).and_then(|()| packed.finish()).expect("it is in memory");
            [kind, &word(count), &word(1), &word(packed.len()), &packed].concat()
        };
        for Record(name, values, children) in records {
            let bytes = values.iter().flat_map(|value| match value {
                Value::Number(number) => [&b"L"[..], &number.to_le_bytes()].concat(),
                Value::Text(text) => [&b"S"[..], &word(text.len()), text.as_bytes()].concat(),
                Value::Integers(items) => array(b"i", items.len(), bytemuck::cast_slice(items)),
                Value::Reals(items) => array(b"d", items.len(), bytemuck::cast_slice(items)),
            });
            let (bytes, start) = (bytes.collect::<Vec<_>>(), file.len());
            file.extend([word(0), word(values.len()), word(bytes.len())].concat());
            file.extend([&[name.len() as u8], name.as_bytes(), &bytes].concat());
            if !children.is_empty() {
                append(file, children);
            }
            let end = word(file.len());
            file[start..start + 4].copy_from_slice(&end);
        }
        file.extend([0; 13]);
    }
}
