//! `RSCC`: a binary resource in blocks that are compressed one by one.

use std::io::Read;

use ruzstd::decoding::StreamingDecoder;

use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::import::reader::Reader;

const ZSTANDARD: u32 = 2;

/// The resource, which lacks the four bytes of its signature.
pub(super) fn decompress(bytes: &[u8], budget: &Budget) -> Result<Vec<u8>> {
    let mut sizes = Reader::at(bytes, 4);
    let method = sizes.u32()?;
    let block_size = sizes.u32()?;
    let total = sizes.u32()?;
    if method != ZSTANDARD {
        return Err(Error::unsupported(format_args!("compression method {method}")));
    }
    budget.spend(total, 1)?;
    let whole =
        total.checked_div(block_size).ok_or_else(|| Error::malformed("the block size is 0"))?;
    let mut blocks = sizes.clone();
    blocks.take(4 * (u64::from(whole) + 1))?;
    let mut output = Vec::with_capacity(total as usize);
    while output.len() < total as usize {
        let start = output.len();
        let block = blocks.take(sizes.u32()?.into())?;
        let wanted = (block_size as usize).min(total as usize - start);
        let damaged = |cause: &dyn std::fmt::Display| {
            Error::malformed(cause).context(format_args!("block {}", start / block_size as usize))
        };
        let mut stream =
            StreamingDecoder::new(block).map_err(|it| damaged(&it))?.take(wanted as u64);
        if stream.read_to_end(&mut output).map_err(|it| damaged(&it))? < wanted {
            return Err(damaged(&"it is cut short"));
        }
    }
    Ok(output)
}
