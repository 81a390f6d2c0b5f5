//! How an array is compressed, and decoding it. Every codec here is lossless.

use std::borrow::Cow;

use bytemuck::Pod;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result};
use crate::platform::pages::vec_to_fill;

/// Neither deflate nor meshopt makes more bytes than this of one.
const MOST_GROWTH: u64 = 1032;

/// The `u64` of a meshopt codec is the size of its data. That data is deflated if the array's
/// stored size differs from it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) enum Codec {
    /// An LZ4 block, or the bytes themselves if the array's two sizes are equal.
    #[default]
    Lz4,
    Deflate,
    /// Rows of this many bytes, deflated as the first bytes of all rows, then the second, and so
    /// on.
    Planes(usize),
    /// meshopt's vertex codec, for rows of this many bytes: 4, 8, 12, 16 or 20.
    Rows(usize, u64),
    /// meshopt's triangle codec, for `u32` indices.
    Triangles(u64),
}

impl Codec {
    /// Decodes an array of `size` bytes, which the caller has checked against its limits.
    pub fn decode<T: Pod>(self, stored: &[u8], size: u64) -> Result<Vec<T>> {
        if !size.is_multiple_of(size_of::<T>() as u64) {
            return Err(impossible_size());
        }
        let meshopt_data = |data_bytes: u64, row_bytes: usize| {
            let rows = usize::try_from(size).ok().filter(|size| size.is_multiple_of(row_bytes));
            let rows = rows.filter(|&size| size > 0 && size as u64 / MOST_GROWTH <= data_bytes);
            let rows = rows.ok_or_else(impossible_size)? / row_bytes;
            if data_bytes == stored.len() as u64 {
                return Ok((Cow::Borrowed(stored), rows));
            }
            // The codecs add little to data that they cannot compress.
            if data_bytes > size.saturating_mul(2).saturating_add(256) {
                return Err(impossible_size());
            }
            inflate(stored, data_bytes).map(|data| (Cow::Owned(data), rows))
        };
        match self {
            Self::Lz4 => decode_lz4(stored, size),
            Self::Deflate => inflate(stored, size),
            Self::Planes(row_bytes) => {
                if row_bytes == 0 || size == 0 || !size.is_multiple_of(row_bytes as u64) {
                    return Err(impossible_size());
                }
                let planes = inflate::<u8>(stored, size)?;
                let mut array = bytemuck::zeroed_vec(planes.len() / size_of::<T>());
                transpose(&planes, row_bytes, bytemuck::cast_slice_mut(&mut array));
                Ok(array)
            }
            Self::Rows(row_bytes, data_bytes) => {
                let (data, rows) = meshopt_data(data_bytes, row_bytes)?;
                let words = match row_bytes {
                    4 => decode_rows::<1>(&data, rows),
                    8 => decode_rows::<2>(&data, rows),
                    12 => decode_rows::<3>(&data, rows),
                    16 => decode_rows::<4>(&data, rows),
                    20 => decode_rows::<5>(&data, rows),
                    _ => Err(impossible_size()),
                };
                words.map(from_words)
            }
            Self::Triangles(data_bytes) => {
                let (data, triangles) = meshopt_data(data_bytes, size_of::<[u32; 3]>())?;
                let indices = meshopt::decode_index_buffer::<u32>(&data, 3 * triangles);
                indices.map(from_words).map_err(|_| does_not_decode())
            }
        }
    }
}

fn decode_rows<const N: usize>(data: &[u8], rows: usize) -> Result<Vec<u32>>
where
    [u32; N]: Default,
{
    let rows = meshopt::decode_vertex_buffer::<[u32; N]>(data, rows);
    rows.map(Vec::into_flattened).map_err(|_| does_not_decode())
}

/// The same bytes as another type, in the same allocation where that is possible.
pub(super) fn from_words<T: Pod>(words: Vec<u32>) -> Vec<T> {
    bytemuck::try_cast_vec(words).unwrap_or_else(|(_, words)| bytemuck::pod_collect_to_vec(&words))
}

/// Turns a table of `rows` rows into one of as many columns. `rows` divides both equal lengths.
pub(super) fn transpose<T: Copy>(from: &[T], rows: usize, to: &mut [T]) {
    for (column, row) in from.chunks_exact((from.len() / rows).max(1)).enumerate() {
        for (to, &value) in to.chunks_exact_mut(rows).zip(row) {
            to[column] = value;
        }
    }
}

/// Decodes a raw deflate stream of exactly `size` bytes. Bytes after its end are ignored.
pub(super) fn inflate<T: Pod>(stored: &[u8], size: u64) -> Result<Vec<T>> {
    let size = usize::try_from(size).ok().filter(|_| size / MOST_GROWTH <= stored.len() as u64);
    let size = size.ok_or_else(impossible_size)?;
    let mut array = bytemuck::zeroed_vec(size / size_of::<T>());
    let output = bytemuck::cast_slice_mut(&mut array);
    let input = std::iter::once(stored);
    match miniz_oxide::inflate::decompress_slice_iter_to_slice(output, input, false, true) {
        Ok(written) if written == size => Ok(array),
        _ => Err(does_not_decode()),
    }
}

/// Decodes an array of `size` bytes. `stored` is an LZ4 block if it has another size.
pub(crate) fn decode_lz4<T: Pod>(stored: &[u8], size: u64) -> Result<Vec<T>> {
    // One byte of LZ4 yields at most 255.
    if !size.is_multiple_of(size_of::<T>() as u64) || size / 255 > stored.len() as u64 {
        return Err(impossible_size());
    }
    if stored.len() as u64 == size {
        let Ok(items) = bytemuck::try_cast_slice(stored) else {
            return Ok(bytemuck::pod_collect_to_vec(stored));
        };
        let mut array = vec_to_fill(items.len());
        array.extend_from_slice(items);
        return Ok(array);
    }
    decompress_block(stored, size)
}

#[cfg(not(feature = "pack"))]
fn decompress_block<T>(_: &[u8], _: u64) -> Result<Vec<T>> {
    Err(Error::unsupported("it is compressed; turn on the cargo feature `pack`"))
}

#[cfg(feature = "pack")]
#[allow(unsafe_code, reason = "clearing the array first would take half as long as filling it")]
fn decompress_block<T: Pod>(stored: &[u8], size: u64) -> Result<Vec<T>> {
    // The library counts in `i32`. The writer never makes a larger block, or one that saves
    // nothing.
    let length = i32::try_from(size).ok().filter(|_| (stored.len() as u64) < size);
    let length = length.ok_or_else(does_not_decode)?;
    let count = length as usize / size_of::<T>();
    let mut array = vec_to_fill::<T>(count);
    let (input, output) = (stored.as_ptr().cast(), array.as_mut_ptr().cast());
    // SAFETY: the caller has checked that `size` is that of `count` items. For any input, the call
    // stays within both buffers, and returns how many bytes it has filled. Any bytes are a `T`.
    unsafe {
        if lz4::liblz4::LZ4_decompress_safe(input, output, stored.len() as i32, length) != length {
            return Err(does_not_decode());
        }
        array.set_len(count);
    }
    Ok(array)
}

pub(super) fn impossible_size() -> Error {
    Error::malformed("an array has an impossible size")
}

fn does_not_decode() -> Error {
    Error::malformed("compressed data does not decode to its size")
}
