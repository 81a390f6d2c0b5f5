//! Little-endian fields of a file, each checked against its end.

use bytemuck::Pod;

use crate::base::error::{Error, Result};

#[derive(Clone)]
pub(crate) struct Reader<'a> {
    bytes: &'a [u8],
    position: u64,
}

impl<'a> Reader<'a> {
    /// `position` may lie past the end; reading then fails.
    pub fn at(bytes: &'a [u8], position: u64) -> Self {
        Self { bytes, position }
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    /// What is not read yet.
    pub fn rest(&self) -> &'a [u8] {
        &self.bytes[self.position.min(self.bytes.len() as u64) as usize..]
    }

    pub fn take(&mut self, count: u64) -> Result<&'a [u8]> {
        let start = self.position;
        let end = self.position.saturating_add(count);
        if end > self.bytes.len() as u64 {
            let cause = format_args!("cut short: {count} bytes at {start} lie past the end");
            return Err(Error::malformed(cause));
        }
        self.position = end;
        Ok(&self.bytes[start as usize..end as usize])
    }

    pub fn read<T: Pod>(&mut self) -> Result<T> {
        self.take(size_of::<T>() as u64).map(bytemuck::pod_read_unaligned)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.read()
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.read()
    }
}
