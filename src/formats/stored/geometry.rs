use serde::{Deserialize, Serialize};

use super::{
    Stored,
    container::{Blob, Kind, Span},
};
use crate::base::{
    error::{Error, Result},
    format::is_default,
};
use crate::load::context::LoadContext;
use crate::scene::{
    Attribute, CodeRange, Geometry, Lod, Meshlets, MorphTarget, Quantized, Semantic, Topology,
    Values, decode_octahedral,
};

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct GeometryJson {
    #[serde(skip_serializing_if = "is_default")]
    pub topology: Topology,
    pub attributes: Vec<AttributeJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub indices: Option<Indices>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub morph_targets: Vec<MorphTargetJson>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lods: Vec<LodJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub meshlets: Option<MeshletsJson>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct LodJson {
    pub indices: Indices,
    pub error: f32,
    pub meshlets: Option<MeshletsJson>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct MeshletsJson {
    pub meshlets: Span,
    pub vertices: Indices,
    pub triangles: Span,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct MorphTargetJson {
    pub name: String,
    pub attributes: Vec<AttributeJson>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct AttributeJson {
    pub semantic: Semantic,
    pub components: usize,
    pub encoding: Encoding,
    pub data: Span,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Encoding {
    F32,
    U16,
    Box2([CodeRange; 2]),
    Box3([CodeRange; 3]),
    /// Two `i8`; for four components, a third with the sign.
    Octahedral,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Indices {
    U16(Span),
    U32(Span),
}

impl Indices {
    pub fn read(self, blob: &Blob) -> Result<Vec<u32>> {
        match self {
            Self::U16(span) => {
                blob.budget.spend(span.decoded_bytes(), 1)?;
                Ok(blob.array::<u16>(span)?.into_iter().map(u32::from).collect())
            }
            Self::U32(span) => blob.array(span),
        }
    }
}

impl MeshletsJson {
    fn read(self, blob: &Blob) -> Result<Meshlets> {
        let (meshlets, triangles) = (blob.array(self.meshlets)?, blob.array(self.triangles)?);
        Ok(Meshlets { meshlets, vertices: self.vertices.read(blob)?, triangles })
    }
}

impl AttributeJson {
    fn read(self, blob: &Blob) -> Result<Attribute> {
        let Self { semantic, components, encoding, data } = self;
        // How many more bytes the floats take, for each byte of codes.
        let growth = match encoding {
            Encoding::F32 | Encoding::U16 => 0,
            Encoding::Box2(_) | Encoding::Box3(_) => 1,
            Encoding::Octahedral => 5,
        };
        blob.budget.spend(data.decoded_bytes(), growth)?;
        let floats = match (encoding, components) {
            (Encoding::U16, _) => {
                return Ok(Attribute {
                    semantic,
                    components,
                    values: Values::U16(blob.array(data)?),
                });
            }
            (Encoding::F32, _) => blob.array(data)?,
            (Encoding::Box2(ranges), 2) => {
                Quantized { ranges, rows: blob.array(data)? }.to_floats().into_flattened()
            }
            (Encoding::Box3(ranges), 3) => {
                Quantized { ranges, rows: blob.array(data)? }.to_floats().into_flattened()
            }
            (Encoding::Octahedral, 3) => {
                blob.array(data)?.into_iter().flat_map(decode_octahedral).collect()
            }
            (Encoding::Octahedral, 4) => {
                let tangent = |[x, y, sign]: [i8; 3]| {
                    let [x, y, z] = decode_octahedral([x, y]);
                    [x, y, z, sign.into()]
                };
                blob.array(data)?.into_iter().flat_map(tangent).collect()
            }
            _ => return Err(Error::malformed("an attribute's encoding does not fit its width")),
        };
        Ok(Attribute { semantic, components, values: Values::F32(floats) })
    }
}

impl GeometryJson {
    /// The result is not validated.
    pub fn read(self, blob: &Blob) -> Result<Geometry> {
        let attributes = |list: Vec<AttributeJson>| {
            list.into_iter().map(|attribute| attribute.read(blob)).collect::<Result<Vec<_>>>()
        };
        let targets = self.morph_targets.into_iter();
        let targets =
            targets.map(|target| Ok(MorphTarget::new(target.name, attributes(target.attributes)?)));
        let read_meshlets =
            |json: Option<MeshletsJson>| json.map(|json| json.read(blob)).transpose();
        let lods = self.lods.into_iter().map(|LodJson { indices, error, meshlets }| {
            Ok(Lod { indices: indices.read(blob)?, error, meshlets: read_meshlets(meshlets)? })
        });
        Ok(Geometry {
            lods: lods.collect::<Result<_>>()?,
            meshlets: read_meshlets(self.meshlets)?,
            topology: self.topology,
            attributes: attributes(self.attributes)?,
            indices: self.indices.map(|indices| indices.read(blob)).transpose()?,
            morph_targets: targets.collect::<Result<_>>()?,
            summary: None,
        })
    }
}

impl Stored for Geometry {
    const KIND: Kind = Kind { magic: *b"HECSGEOM", name: "stored geometry" };
    const EXTENSIONS: &[&str] = &["geometry"];
    type Json = GeometryJson;

    async fn read(json: GeometryJson, blob: Blob, _: &LoadContext) -> Result<Self> {
        let geometry = json.read(&blob)?;
        geometry.validate().map(|()| geometry)
    }
}
