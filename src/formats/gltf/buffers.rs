//! The bytes of every buffer view, fetched and decompressed side by side.

use futures::future::join_all;

use super::{
    json::{Buffer, Document, Uri, View, item, within},
    meshopt::Compressed,
    uri::{Location, locate},
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
};
use crate::import::search;
use crate::load::{context::LoadContext, placeholder::reject_placeholder_file};
use crate::source::bytes::Bytes;

/// Returns the bytes of each view. A broken view is an error only for what reads it, and for an
/// image only a warning.
pub(super) async fn views(
    document: &Document<'_>,
    binary: Option<Bytes>,
    budget: &Budget,
    context: &LoadContext,
) -> Result<Vec<Result<Bytes>>> {
    let compressed = super::json::each("buffer view", &document.buffer_views, |_, view| {
        Compressed::of(view).map(|compressed| compressed.map(Box::new))
    })?;
    let views = || document.buffer_views.iter().zip(&compressed);

    // The buffer that holds a compressed view's fallback is not read.
    let mut needed = vec![false; document.buffers.len()];
    for (view, compressed) in views() {
        if let Some(needed) = needed.get_mut(byte_range(view, compressed.as_deref())[0]) {
            *needed = true;
        }
    }
    let buffers = document.buffers.iter().zip(needed).enumerate().map(|(i, (buffer, needed))| {
        let binary = binary.clone().filter(|_| i == 0);
        async move {
            if !needed {
                return Ok(Bytes::default());
            }
            fetch(buffer, binary, context).await.map_err(within("buffer", i))
        }
    });
    let buffers = join_all(buffers).await;

    let mut decoding = Vec::new();
    let views = views().enumerate().map(|(i, (view, compressed))| {
        let [buffer, start, length] = byte_range(view, compressed.as_deref());
        let buffer = item("buffer", &buffers, buffer).map_err(within("buffer view", i))?.clone()?;
        let bytes = buffer.slice(start..start.saturating_add(length)).ok_or_else(|| {
            Error::malformed(format_args!(
                "buffer view {i}: {length} bytes from {start} do not fit a buffer of {}",
                buffer.len()
            ))
        })?;
        if let Some(&compressed) = compressed.as_deref() {
            let bytes = bytes.clone();
            let budget = budget.clone();
            decoding.push((i, context.spawn(move || compressed.decode(&bytes, &budget))));
        }
        Ok(bytes)
    });
    let mut views: Vec<_> = views.collect();
    for (i, decoded) in decoding {
        views[i] = decoded.await.map_err(within("buffer view", i));
    }
    Ok(views)
}

/// The buffer, offset and length of the bytes that a view is made from.
fn byte_range(view: &View, compressed: Option<&Compressed>) -> [usize; 3] {
    let plain = [view.buffer, view.byte_offset, view.byte_length];
    compressed.map_or(plain, |c| [c.buffer, c.byte_offset, c.byte_length]).map(|int| int.0)
}

async fn fetch(buffer: &Buffer<'_>, binary: Option<Bytes>, context: &LoadContext) -> Result<Bytes> {
    let check_length = |bytes: Bytes| {
        let found = bytes.len();
        let length = buffer.byte_length.0;
        if found < length {
            return Err(Error::malformed(format_args!("truncated: {found} of {length} bytes")));
        }
        Ok(bytes)
    };
    let Some(Uri(uri)) = buffer.uri.as_ref().filter(|uri| !uri.0.is_empty()) else {
        return check_length(
            binary.ok_or_else(|| Error::malformed("it has no URI and no BIN chunk"))?,
        );
    };
    let paths = match locate(uri, context.path())? {
        Location::Inline(bytes) => return check_length(bytes),
        Location::Files(paths) => paths,
    };
    let (path, file) = search::open_first(paths, |path| context.load_value::<Bytes>(path)).await?;
    let bytes = Bytes::clone(&file);
    reject_placeholder_file(&bytes)
        .and_then(|()| check_length(bytes))
        .map_err(|error| error.in_file(&path))
}
