//! Primitives under `KHR_draco_mesh_compression`.

use serde::Deserialize;

use super::{
    accessor::Accessor,
    json::{Attributes, Int},
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::scene::Semantic;
use crate::source::bytes::Bytes;

#[derive(Clone, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Extension {
    pub buffer_view: Int,
    /// Each attribute's id in the stream.
    pub attributes: Attributes,
}

#[cfg_attr(not(feature = "draco"), expect(dead_code, reason = "only the decoder reads it"))]
pub(super) struct Stream {
    pub bytes: Bytes,
    /// Each with its id, and whether its accessor is normalised.
    pub attributes: Vec<(Semantic, u32, bool)>,
}

/// The indices of the triangles, and the attributes.
type Decoded = (Vec<u32>, Vec<(Semantic, Accessor)>);

#[cfg(not(feature = "draco"))]
impl Stream {
    pub fn decode(self, _: &Budget) -> Result<Decoded> {
        Err(Error::unsupported("Draco needs the cargo feature `draco`"))
    }
}

#[cfg(feature = "draco")]
mod decoder {
    use draco_core::{
        DataType, DecodeLimits, DecoderBuffer, Mesh, MeshDecoder, PointAttribute, PointIndex,
    };
    use gltf::json::accessor::ComponentType;

    use super::{Accessor, Budget, Decoded, Error, Result, Stream};
    use crate::base::error::ErrorKind;

    /// About what the decoder's connectivity tables take.
    const BYTES_PER_FACE: u64 = 64;

    impl Stream {
        /// Decodes the stream. Its counts and types win where the accessors disagree.
        pub fn decode(self, budget: &Budget) -> Result<Decoded> {
            let mesh = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| self.mesh(budget)))
                .unwrap_or_else(|_| Err(Error::malformed("the Draco data is damaged")))?;
            budget.spend(mesh.num_faces(), 12)?;
            let indices = mesh.faces().as_flattened().iter().map(|point| point.0).collect();
            let attributes = self.attributes.into_iter().map(|(semantic, id, normalized)| {
                let missing =
                    || Error::malformed(format_args!("the Draco data has no attribute {id}"));
                let attribute = mesh.attribute_by_unique_id(id).ok_or_else(missing)?;
                let mut accessor = accessor(attribute, mesh.num_points(), budget)?;
                accessor.normalized = normalized;
                Ok((semantic, accessor))
            });
            Ok((indices, attributes.collect::<Result<_>>()?))
        }

        fn mesh(&self, budget: &Budget) -> Result<Mesh> {
            let bytes = budget.left();
            let limits = DecodeLimits::default()
                .with_max_decoded_bytes(bytes)
                .with_max_faces(bytes / BYTES_PER_FACE)
                .with_max_points(bytes / 12);
            let mut input = DecoderBuffer::new(&self.bytes).with_limits(limits);
            let mut mesh = Mesh::new();
            match MeshDecoder::new().decode(&mut input, &mut mesh) {
                Ok(()) => Ok(mesh),
                Err(error) if error.kind() == draco_core::ErrorKind::LimitExceeded => {
                    let cause = format_args!("Draco: {error} (Limits::decoded_bytes)");
                    Err(Error::new(ErrorKind::TooLarge, cause))
                }
                Err(error) => Err(Error::malformed(error).context("the Draco data is damaged")),
            }
        }
    }

    /// Draco holds each distinct value once, and maps points to them.
    fn accessor(attribute: &PointAttribute, points: usize, budget: &Budget) -> Result<Accessor> {
        let component = match attribute.data_type() {
            DataType::Int8 => ComponentType::I8,
            DataType::Uint8 => ComponentType::U8,
            DataType::Int16 => ComponentType::I16,
            DataType::Uint16 => ComponentType::U16,
            DataType::Int32 | DataType::Uint32 => ComponentType::U32,
            DataType::Float32 => ComponentType::F32,
            other => {
                return Err(Error::malformed(format_args!("glTF has no Draco type {other:?}")));
            }
        };
        let components = usize::from(attribute.num_components()).max(1);
        budget.spend(points, 4 * components)?;
        let size = components * component.size();
        let values = attribute.buffer().data();
        let mut bytes = Vec::with_capacity(points * size);
        for point in 0..points as u32 {
            let start = attribute.mapped_index(PointIndex(point)).0 as usize;
            let value = values.get(start.saturating_mul(size)..).and_then(|rest| rest.get(..size));
            bytes.extend(value.ok_or_else(|| Error::malformed("the Draco data is damaged"))?);
        }
        Ok(Accessor::packed(bytes.into(), component, components))
    }
}
