//! USD: the parser alone, and terrains as text and crate files.

use std::io::{self, Cursor};

use hecs_assets::Bytes;
use openusd::{
    ar::{Asset, ResolvedPath, Resolver},
    sdf::Value,
    usd::{PrimPredicate, Stage},
};

struct OneFile(Bytes);

impl Resolver for OneFile {
    fn create_identifier(&self, path: &str, _: Option<&ResolvedPath>) -> String {
        path.into()
    }

    fn resolve(&self, path: &str) -> Option<ResolvedPath> {
        (path == "root.usd").then(|| ResolvedPath::new(path))
    }

    fn resolve_for_new_asset(&self, _: &str) -> Option<ResolvedPath> {
        None
    }

    fn open_asset(&self, _: &ResolvedPath) -> io::Result<Box<dyn Asset>> {
        Ok(Box::new(Cursor::new(self.0.to_vec())))
    }
}

/// openusd composes and decodes on demand, so this asks for each attribute once.
pub fn parse(bytes: &Bytes) {
    let stage =
        Stage::builder().resolver(OneFile(bytes.clone())).open("root.usd").expect("it opens");
    let read = |prim: &_| {
        for attribute in stage.prim(prim).attributes().expect("it composes") {
            attribute.get::<Value>().expect("it decodes");
        }
    };
    stage.traverse(PrimPredicate::DEFAULT, read).expect("it composes");
}

/// A terrain of `tiles` meshes with `side` quads along each side.
pub fn terrain(tiles: usize, side: usize, binary: bool) -> Vec<u8> {
    let mut text = String::from("#usda 1.0\n");
    for tile in 0..tiles {
        let grid = (0..(side + 1) * (side + 1)).map(|at| [at % (side + 1), at / (side + 1)]);
        let uvs: Vec<_> = grid.map(|at| at.map(|it| it as f32 / side as f32).into()).collect();
        let point = |&(u, v): &(f32, f32)| (u, (9.0 * u + tile as f32).sin() * (7.0 * v).cos(), v);
        let points: Vec<_> = uvs.iter().map(point).collect();
        let normals: Vec<_> = points.iter().map(|it| (it.1.sin(), it.1.cos(), 0)).collect();
        let first = (0..side * side).map(|quad| quad + quad / side);
        let corners: Vec<_> =
            first.flat_map(|at| [at, at + side + 1, at + side + 2, at + 1]).collect();
        text += &format!(
            "def Mesh \"Tile{tile}\" {{
                int[] faceVertexCounts = {:?}
                int[] faceVertexIndices = {corners:?}
                point3f[] points = {points:?}
                normal3f[] normals = {normals:?} (interpolation = \"vertex\")
                texCoord2f[] primvars:st = {uvs:?} (interpolation = \"faceVarying\")
                int[] primvars:st:indices = {corners:?}
                double3 xformOp:translate = ({tile}, 0, 0)
                uniform token[] xformOpOrder = [\"xformOp:translate\"]
            }}\n",
            vec![4; side * side]
        );
    }
    if !binary {
        return text.into();
    }
    let (layer, mut file) = (openusd::usda::parse(&text).expect("it parses"), Cursor::default());
    openusd::usdc::CrateWriter::write(&layer, &mut file).expect("it is in memory");
    file.into_inner()
}
