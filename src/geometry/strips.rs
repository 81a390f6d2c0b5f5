//! Turning strips and fans into the lists that a [`Geometry`](crate::scene::Geometry) holds.

/// Two indices for each segment of a line strip.
pub(crate) fn line_strip_to_list(strip: &[u32]) -> Vec<u32> {
    strip.windows(2).flatten().copied().collect()
}

/// Three indices for each triangle of a strip, all wound as the first is.
pub(crate) fn triangle_strip_to_list(strip: &[u32]) -> Vec<u32> {
    let triangles = strip.windows(3).enumerate();
    triangles.flat_map(|(i, c)| [c[0], c[1 + i % 2], c[2 - i % 2]]).collect()
}

/// Three indices for each triangle of a fan around the first index.
pub(crate) fn triangle_fan_to_list(fan: &[u32]) -> Vec<u32> {
    fan.windows(3).flat_map(|c| [c[1], c[2], fan[0]]).collect()
}
