//! Little-endian fields of a file, each checked against its end.

use crate::base::error::{Error, Result};

#[derive(Clone)]
pub(super) struct Reader<'a> {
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

    pub fn take(&mut self, count: u64) -> Result<&'a [u8]> {
        let (start, end) = (self.position, self.position.saturating_add(count));
        if end > self.bytes.len() as u64 {
            let cause = format_args!("cut short: {count} bytes at {start} lie past the end");
            return Err(Error::malformed(cause));
        }
        self.position = end;
        Ok(&self.bytes[start as usize..end as usize])
    }

    pub fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        Ok(self.take(N as u64)?.as_chunks().0[0])
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.array().map(u64::from_le_bytes)
    }
}
