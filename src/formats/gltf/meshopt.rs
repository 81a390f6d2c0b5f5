//! Buffer views under `EXT_` and `KHR_meshopt_compression`.

use meshopt::ffi;
use serde::Deserialize;

use super::{
    extensions::MESHOPT,
    json::{Int, View},
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::source::bytes::Bytes;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Compressed {
    pub buffer: Int,
    #[serde(default)]
    pub byte_offset: Int,
    pub byte_length: Int,
    byte_stride: Int,
    count: Int,
    mode: Mode,
    #[serde(default)]
    filter: Filter,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Mode {
    Attributes,
    Triangles,
    Indices,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
enum Filter {
    #[default]
    None,
    Octahedral,
    Quaternion,
    Exponential,
    Color,
}

impl Compressed {
    pub fn of(view: &View) -> Result<Option<Self>> {
        MESHOPT.iter().find_map(|name| view.extensions.get(name).transpose()).transpose()
    }

    #[allow(unsafe_code, reason = "the safe bindings take strides only at compile time")]
    pub fn decode(self, encoded: &[u8], budget: &Budget) -> Result<Bytes> {
        let Self { count: Int(count), byte_stride: Int(stride), mode, filter, .. } = self;
        let fits = match (mode, filter) {
            (Mode::Attributes, Filter::None | Filter::Exponential) => {
                matches!(stride, 4..=256) && stride % 4 == 0
            }
            (Mode::Attributes, Filter::Octahedral | Filter::Color) => matches!(stride, 4 | 8),
            (Mode::Attributes, Filter::Quaternion) => stride == 8,
            (Mode::Triangles, Filter::None) => matches!(stride, 2 | 4) && count % 3 == 0,
            (Mode::Indices, Filter::None) => matches!(stride, 2 | 4),
            _ => false,
        };
        if !fits || count == 0 {
            return Err(Error::malformed(format_args!(
                "meshopt has no mode {mode:?} with filter {filter:?} for {count} elements of \
                 {stride} bytes"
            )));
        }
        budget.spend(count, stride)?;
        let decode = match mode {
            Mode::Attributes => ffi::meshopt_decodeVertexBuffer,
            Mode::Triangles => ffi::meshopt_decodeIndexBuffer,
            Mode::Indices => ffi::meshopt_decodeIndexSequence,
        };
        let unfilter: Option<unsafe extern "C" fn(_, _, _)> = match filter {
            Filter::None => None,
            Filter::Octahedral => Some(ffi::meshopt_decodeFilterOct),
            Filter::Quaternion => Some(ffi::meshopt_decodeFilterQuat),
            Filter::Exponential => Some(ffi::meshopt_decodeFilterExp),
            Filter::Color => Some(ffi::meshopt_decodeFilterColor),
        };
        let damaged = || Error::malformed("the meshopt data is damaged");
        let mut words = vec![0_u32; count.checked_mul(stride).ok_or_else(damaged)?.div_ceil(4)];
        let output = words.as_mut_ptr().cast();
        // SAFETY: `output` has room for `count` elements of `stride` bytes, aligned for the widest
        // component, and `fits` holds all that these functions assert of their arguments. The
        // decoders check their input, and read no more of it than its length.
        unsafe {
            if decode(output, count, stride, encoded.as_ptr(), encoded.len()) != 0 {
                return Err(damaged());
            }
            if let Some(unfilter) = unfilter {
                unfilter(output, count, stride);
            }
        }
        Ok(Bytes::from_owner(Decoded { words, length: count * stride }))
    }
}

struct Decoded {
    words: Vec<u32>,
    length: usize,
}

impl AsRef<[u8]> for Decoded {
    fn as_ref(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.length]
    }
}
