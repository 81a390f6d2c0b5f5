//! Little-endian values from a slice, with every count checked against what is left.

use std::borrow::Cow;

use bytemuck::Pod;

use crate::base::error::{Error, Result};

#[derive(Clone)]
pub(super) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    /// The part of `bytes` from `offset` on.
    pub fn at(bytes: &'a [u8], offset: u64) -> Result<Self> {
        let mut cursor = Self(bytes);
        cursor.take(offset)?;
        Ok(cursor)
    }

    pub fn take(&mut self, length: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(length).ok().and_then(|length| self.0.split_off(..length));
        taken.ok_or_else(|| Error::malformed("the data is cut short"))
    }

    /// Skips a field that only some versions have.
    pub fn skip_if(&mut self, present: bool, length: u64) -> Result<()> {
        self.take(if present { length } else { 0 }).map(drop)
    }

    pub fn read<T: Pod>(&mut self) -> Result<T> {
        self.take(size_of::<T>() as u64).map(bytemuck::pod_read_unaligned)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.read()
    }

    /// A number that is four bytes wide in old files, and eight in new ones.
    pub fn size(&mut self, wide: bool) -> Result<u64> {
        if wide { self.read() } else { self.u32().map(u64::from) }
    }

    pub fn bool(&mut self) -> Result<bool> {
        Ok(self.u32()? != 0)
    }

    /// The bytes of a count and so many elements of `size` bytes.
    pub fn counted(&mut self, size: u32) -> Result<&'a [u8]> {
        let count = self.u32()?;
        self.take(u64::from(count) * u64::from(size))
    }

    pub fn array<T: Pod>(&mut self) -> Result<Vec<T>> {
        self.counted(size_of::<T>() as u32).map(bytemuck::pod_collect_to_vec)
    }

    /// A count and so many elements, each of which must consume something.
    pub fn list<T>(&mut self, mut element: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.u32()?).map(|_| element(self)).collect()
    }

    /// Zero-terminated; a negative length counts UTF-16 units.
    pub fn string(&mut self) -> Result<Cow<'a, str>> {
        let length: i32 = self.read()?;
        let (encoding, unit) =
            if length < 0 { (encoding_rs::UTF_16LE, 2) } else { (encoding_rs::WINDOWS_1252, 1) };
        let bytes = self.take(u64::from(length.unsigned_abs()) * unit as u64)?;
        Ok(encoding.decode_without_bom_handling(&bytes[..bytes.len().saturating_sub(unit)]).0)
    }
}
