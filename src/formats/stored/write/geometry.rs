use super::container::BlobWriter;
use crate::formats::stored::{
    container::Span,
    geometry::{
        AttributeJson, Encoding, GeometryJson, Indices, LodJson, MeshletsJson, MorphTargetJson,
    },
};
use crate::scene::{
    Attribute, Geometry, Lod, Meshlets, Quantized, Semantic, Values, encode_octahedral,
};

/// `geometry` must be valid.
pub(crate) fn write(geometry: &Geometry, quantize: bool, blob: &mut BlobWriter) -> GeometryJson {
    let Geometry { topology, attributes, indices, morph_targets, lods, meshlets, summary: _ } =
        geometry;
    let mut write_all = |attributes: &[Attribute], quantize: bool| {
        attributes.iter().map(|attribute| write_attribute(attribute, quantize, blob)).collect()
    };
    let attributes = write_all(attributes, quantize);
    // Morph targets are never quantized: their offsets are no unit vectors, and zero must stay
    // zero.
    let targets = morph_targets.iter().map(|target| MorphTargetJson {
        name: target.name.clone(),
        attributes: write_all(&target.attributes, false),
    });
    let morph_targets = targets.collect();
    let indices = indices.as_deref().map(|indices| write_indices(indices, blob));
    let lods = lods.iter().map(|Lod { indices, error, meshlets }| LodJson {
        indices: write_indices(indices, blob),
        error: *error,
        meshlets: write_meshlets(meshlets.as_ref(), blob),
    });
    let (lods, meshlets) = (lods.collect(), write_meshlets(meshlets.as_ref(), blob));
    GeometryJson { topology: *topology, attributes, indices, morph_targets, lods, meshlets }
}

fn write_meshlets(meshlets: Option<&Meshlets>, blob: &mut BlobWriter) -> Option<MeshletsJson> {
    let Meshlets { meshlets, vertices, triangles } = meshlets?;
    let (meshlets, vertices) = (blob.array(meshlets), write_indices(vertices, blob));
    Some(MeshletsJson { meshlets, vertices, triangles: blob.array(triangles) })
}

fn write_indices(indices: &[u32], blob: &mut BlobWriter) -> Indices {
    match indices.iter().map(|&index| u16::try_from(index)).collect::<Result<Vec<_>, _>>() {
        Ok(narrow) => Indices::U16(blob.array(&narrow)),
        Err(_) => Indices::U32(blob.array(indices)),
    }
}

fn write_attribute(attribute: &Attribute, quantize: bool, blob: &mut BlobWriter) -> AttributeJson {
    let quantized = quantize.then(|| write_quantized(attribute, blob)).flatten();
    let (encoding, data) = quantized.unwrap_or_else(|| match &attribute.values {
        Values::F32(values) => (Encoding::F32, blob.array(values)),
        Values::U16(values) => (Encoding::U16, blob.array(values)),
    });
    let (semantic, components) = (attribute.semantic.clone(), attribute.components);
    AttributeJson { semantic, components, encoding, data }
}

fn write_quantized(attribute: &Attribute, blob: &mut BlobWriter) -> Option<(Encoding, Span)> {
    Some(match attribute.semantic {
        Semantic::Position => {
            let Quantized { ranges, rows } = Quantized::new(attribute.rows()?)?;
            (Encoding::Box3(ranges), blob.array(&rows))
        }
        Semantic::TexCoord(_) => {
            let Quantized { ranges, rows } = Quantized::new(attribute.rows()?)?;
            (Encoding::Box2(ranges), blob.array(&rows))
        }
        Semantic::Normal => {
            let codes: Vec<_> = attribute.rows()?.iter().copied().map(encode_octahedral).collect();
            (Encoding::Octahedral, blob.array(&codes))
        }
        Semantic::Tangent => {
            let code = |&[x, y, z, sign]: &[f32; 4]| {
                let [x, y] = encode_octahedral([x, y, z]);
                [x, y, if sign < 0.0 { -1 } else { 1 }]
            };
            let codes: Vec<_> = attribute.rows()?.iter().map(code).collect();
            (Encoding::Octahedral, blob.array(&codes))
        }
        _ => return None,
    })
}
