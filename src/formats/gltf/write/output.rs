//! What all parts of the writer add to: the buffer, its accessors, and the omissions.

use std::{collections::BTreeSet, fmt::Display, ops::RangeInclusive};

use gltf::json::accessor::{FLOAT, UNSIGNED_BYTE, UNSIGNED_INT, UNSIGNED_SHORT};
use gltf::json::buffer::{ARRAY_BUFFER, ELEMENT_ARRAY_BUFFER};
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use super::object::Object;
use crate::base::{
    budget::Budget,
    error::{Error, ErrorKind, Result},
    hash::FastMap,
};
use crate::import::Warnings;
use crate::scene::OmissionKind;

pub(super) const FRACTION: RangeInclusive<f32> = 0.0..=1.0;
pub(super) const FINITE: RangeInclusive<f32> = f32::MIN..=f32::MAX;
pub(super) const NOT_NEGATIVE: RangeInclusive<f32> = 0.0..=f32::MAX;
pub(super) const POSITIVE: RangeInclusive<f32> = 1e-6..=f32::MAX;

/// What an accessor or a buffer view is for. glTF lets none serve two of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Usage {
    Positions,
    Attribute,
    Indices,
    KeyTimes,
    KeyValues,
    InverseBinds,
    Image,
}

pub(super) struct Output {
    pub warnings: Warnings,
    pub budget: Budget,
    /// The extensions in extras that are not written.
    pub refused_extensions: BTreeSet<String>,
    pub used_extensions: BTreeSet<String>,
    buffer: Vec<u8>,
    views: Vec<Object>,
    accessors: Vec<Object>,
    /// By usage, stride and the hash of the bytes, so that equal data is written once.
    view_of: FastMap<(Usage, usize, u128), usize>,
    /// By view, component type and width.
    accessor_of: FastMap<(usize, u32, usize), usize>,
}

/// glTF's name for an element of this many numbers.
pub(super) fn element_type(width: usize) -> Option<&'static str> {
    Some(match width {
        1 => "SCALAR",
        2 => "VEC2",
        3 => "VEC3",
        4 => "VEC4",
        9 => "MAT3",
        16 => "MAT4",
        _ => return None,
    })
}

impl Output {
    pub fn new(budget: Budget) -> Self {
        Self {
            warnings: Warnings::default(),
            budget,
            refused_extensions: BTreeSet::new(),
            used_extensions: BTreeSet::new(),
            buffer: Vec::new(),
            views: Vec::new(),
            accessors: Vec::new(),
            view_of: FastMap::default(),
            accessor_of: FastMap::default(),
        }
    }

    /// Gives `object` an extension.
    pub fn extend(&mut self, object: &mut Object, name: &str, value: impl Serialize) {
        let extensions = object.take_object("extensions").unwrap_or_default();
        object.set("extensions", extensions.with(name, value));
        self.used_extensions.insert(name.to_owned());
    }

    /// The number in `range` that is nearest to `value`. More than a rounding is an omission.
    pub fn clamp(
        &mut self,
        value: f32,
        range: RangeInclusive<f32>,
        kind: OmissionKind,
        part: impl Display,
    ) -> f32 {
        let fitted = if value.is_nan() { 0.0 } else { value }.clamp(*range.start(), *range.end());
        if value.is_nan() || (value - fitted).abs() > 1e-4 {
            self.warnings.seen(kind, "numbers outside glTF's ranges are clamped", part);
        }
        fitted
    }

    /// The index of a buffer view of `bytes`, whose elements take `stride` each.
    pub fn view(&mut self, usage: Usage, bytes: &[u8], stride: usize) -> usize {
        *self.view_of.entry((usage, stride, xxh3_128(bytes))).or_insert_with(|| {
            let mut view = Object::of("buffer", 0).with("byteLength", bytes.len());
            view.set_unless("byteOffset", self.buffer.len(), 0);
            match usage {
                Usage::Positions | Usage::Attribute => {
                    view.set("target", ARRAY_BUFFER);
                    view.set("byteStride", stride);
                }
                Usage::Indices => view.set("target", ELEMENT_ARRAY_BUFFER),
                _ => {}
            }
            self.buffer.extend_from_slice(bytes);
            self.buffer.resize(self.buffer.len().next_multiple_of(4), 0);
            self.views.push(view);
            self.views.len() - 1
        })
    }

    /// The index of an accessor of `values`, `width` to an element. Those not finite become 0.
    pub fn floats(&mut self, usage: Usage, values: &[f32], width: usize) -> usize {
        if values.iter().any(|value| !value.is_finite()) {
            let finite = values.iter().map(|&value| if value.is_finite() { value } else { 0.0 });
            return self.floats(usage, &Vec::from_iter(finite), width);
        }
        let known = self.accessors.len();
        let index = self.accessor(usage, values, FLOAT, width);
        if index == known && matches!(usage, Usage::Positions | Usage::KeyTimes) {
            let (mut min, mut max) = (values[..width].to_vec(), values[..width].to_vec());
            for element in values.chunks_exact(width) {
                for (at, &value) in element.iter().enumerate() {
                    min[at] = min[at].min(value);
                    max[at] = max[at].max(value);
                }
            }
            // As doubles, which every parser reads back as exactly these floats.
            let widened = |bounds: Vec<f32>| Vec::from_iter(bounds.into_iter().map(f64::from));
            self.accessors[index].set("min", widened(min));
            self.accessors[index].set("max", widened(max));
        }
        index
    }

    pub fn joints(&mut self, joints: &[u16]) -> usize {
        match joints.iter().map(|&joint| u8::try_from(joint)).collect::<Result<Vec<_>, _>>() {
            Ok(bytes) => self.accessor(Usage::Attribute, &bytes, UNSIGNED_BYTE, 4),
            Err(_) => self.accessor(Usage::Attribute, joints, UNSIGNED_SHORT, 4),
        }
    }

    pub fn indices(&mut self, indices: &[u32]) -> usize {
        // A type's highest value restarts a strip, and so is no index.
        if indices.iter().any(|&index| index >= u32::from(u16::MAX)) {
            return self.accessor(Usage::Indices, indices, UNSIGNED_INT, 1);
        }
        let shorts = Vec::from_iter(indices.iter().map(|&index| index as u16));
        self.accessor(Usage::Indices, &shorts, UNSIGNED_SHORT, 1)
    }

    /// Key values that are on or off.
    pub fn switches(&mut self, values: &[f32]) -> usize {
        let bytes = Vec::from_iter(values.iter().map(|&value| u8::from(value >= 0.5)));
        self.accessor(Usage::KeyValues, &bytes, UNSIGNED_BYTE, 1)
    }

    fn accessor<T: bytemuck::Pod>(
        &mut self,
        usage: Usage,
        values: &[T],
        component: u32,
        width: usize,
    ) -> usize {
        let view = self.view(usage, bytemuck::cast_slice(values), width * size_of::<T>());
        *self.accessor_of.entry((view, component, width)).or_insert_with(|| {
            let accessor = Object::of("bufferView", view).with("componentType", component);
            let accessor = accessor.with("count", values.len() / width);
            self.accessors.push(accessor.with("type", element_type(width)));
            self.accessors.len() - 1
        })
    }

    /// The file whose document is `root`.
    pub fn finish(self, mut root: Object) -> Result<Vec<u8>> {
        root.set_list("accessors", &self.accessors);
        root.set_list("bufferViews", &self.views);
        root.set_list("extensionsUsed", &Vec::from_iter(&self.used_extensions));
        if !self.buffer.is_empty() {
            root.set("buffers", [Object::of("byteLength", self.buffer.len())]);
        }
        let mut json = serde_json::to_vec(&root).map_err(Error::malformed)?;
        json.resize(json.len().next_multiple_of(4), b' ');
        let chunks = [(b"JSON", json), (b"BIN\0", self.buffer)];
        let chunks = chunks.iter().filter(|(_, chunk)| !chunk.is_empty());
        let length = 12 + chunks.clone().map(|(_, chunk)| 8 + chunk.len() as u64).sum::<u64>();
        let Ok(length) = u32::try_from(length) else {
            let cause = format_args!("{length} bytes are past the 4 GiB that a GLB file holds");
            return Err(Error::new(ErrorKind::TooLarge, cause));
        };
        let mut file = Vec::with_capacity(length as usize);
        file.extend([*b"glTF", 2_u32.to_le_bytes(), length.to_le_bytes()].as_flattened());
        for (kind, chunk) in chunks {
            file.extend([(chunk.len() as u32).to_le_bytes(), **kind].as_flattened());
            file.extend_from_slice(chunk);
        }
        Ok(file)
    }
}
