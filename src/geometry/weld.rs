//! Finding equal vertices, with meshopt.

use meshopt::VertexStream;

/// meshopt aborts the process on more streams than this, or on wider ones.
const MAX_STREAMS: usize = 16;
const MAX_STREAM_BYTES: usize = 256;

/// For each of `count` vertices, the first vertex that has the same bytes in every column.
///
/// Each column is its bytes and the width of one vertex in them.
///
/// # Panics
/// If a column is too short for `count` vertices.
pub(super) fn first_equal_vertices(count: usize, columns: &[(&[u8], usize)]) -> Vec<u32> {
    if count == 0 {
        return Vec::new();
    }
    let mut streams = Vec::new();
    for &(bytes, width) in columns {
        assert!(bytes.len() / count >= width, "a column has too few vertices");
        for offset in (0..width).step_by(MAX_STREAM_BYTES) {
            streams.push((&bytes[offset..], width, MAX_STREAM_BYTES.min(width - offset)));
        }
    }
    // Each pass splits the classes of the pass before by further streams.
    let mut classes = vec![0_u32; count];
    for (pass, batch) in streams.chunks(MAX_STREAMS - 1).enumerate() {
        let mut inputs = Vec::with_capacity(MAX_STREAMS);
        for &(bytes, stride, size) in batch {
            let mut stream = VertexStream::new(bytes.as_ptr());
            stream.stride = stride;
            stream.size = size;
            inputs.push(stream);
        }
        if pass > 0 {
            inputs.push(VertexStream::new(classes.as_ptr()));
        }
        classes = meshopt::generate_vertex_remap_multi(count, &inputs, None).1;
    }
    // Classes are numbered in the order of their first vertices.
    let mut firsts = Vec::new();
    for (vertex, class) in (0..).zip(&mut classes) {
        if *class as usize == firsts.len() {
            firsts.push(vertex);
        }
        *class = firsts[*class as usize];
    }
    classes
}
