//! Advice to the operating system about memory. None of it changes a byte.

use std::mem::MaybeUninit;

/// An empty vector with room for `count` items, all of which are about to be written.
pub(crate) fn vec_to_fill<T>(count: usize) -> Vec<T> {
    let items = Vec::<T>::with_capacity(count);
    prepare_to_fill(items.as_ptr(), count);
    items
}

/// For room for `count` items that are about to be written. If it is large, it gets its pages in one
/// call, which costs less than a fault for each.
pub(crate) fn prepare_to_fill<T>(start: *const T, count: usize) {
    const LARGE: usize = 64 << 10;
    let bytes = count * size_of::<T>();
    if bytes >= LARGE {
        system::prefer_large_pages(start.cast(), bytes);
        system::map_pages(start.cast(), bytes);
    }
}

/// Asks for large pages behind memory that has not been written yet. With small ones, most of the
/// time of a scattered access to a large array goes into finding its page.
pub(crate) fn prefer_large_pages<T>(memory: &mut [MaybeUninit<T>]) {
    system::prefer_large_pages(memory.as_ptr().cast(), size_of_val(memory));
}

/// SAFETY, for the whole module: these calls neither read nor write the range that they are given, and
/// the kernel refuses one that is not mapped. An older kernel refuses the advice, and then the pages
/// fault as usual.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod system {
    /// The start and length of the whole pages of this size within a range, if it has any.
    fn whole_pages(
        start: *const u8,
        bytes: usize,
        page: usize,
    ) -> Option<(*mut libc::c_void, usize)> {
        let skipped = start.addr().wrapping_neg() % page;
        let length = bytes.saturating_sub(skipped) / page * page;
        (length > 0).then_some((start.wrapping_add(skipped).cast_mut().cast(), length))
    }

    pub fn map_pages(start: *const u8, bytes: usize) {
        const PAGE: usize = 4 << 10;
        let Some((start, length)) = whole_pages(start, bytes, PAGE) else { return };
        // `mincore` writes one byte for its one page.
        let mut is_mapped = 0_u8;
        unsafe { libc::mincore(start.wrapping_byte_add(length - PAGE), PAGE, &mut is_mapped) };
        // Memory that the allocator reuses has its pages, and asking again would only cost time.
        if is_mapped & 1 == 0 {
            unsafe { libc::madvise(start, length, libc::MADV_POPULATE_WRITE) };
        }
    }

    pub fn prefer_large_pages(start: *const u8, bytes: usize) {
        if let Some((start, length)) = whole_pages(start, bytes, 2 << 20) {
            unsafe { libc::madvise(start, length, libc::MADV_HUGEPAGE) };
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    pub fn map_pages(_: *const u8, _: usize) {}

    pub fn prefer_large_pages(_: *const u8, _: usize) {}
}
