//! One AV1 frame through rav1d, which offers only dav1d's C interface.
#![allow(unsafe_code)]

use std::{io, mem::MaybeUninit, ptr::NonNull, slice};

use rav1d::{
    include::dav1d::{
        data::Dav1dData,
        dav1d::{Dav1dContext, Dav1dLogger, Dav1dSettings},
        headers::{DAV1D_PIXEL_LAYOUT_I400, DAV1D_PIXEL_LAYOUT_I420, DAV1D_PIXEL_LAYOUT_I444},
        picture::Dav1dPicture,
    },
    src::lib as dav1d,
};

use crate::base::error::{Error, Result};

/// A decoded frame, with planes of tightly packed rows.
pub(super) struct Frame {
    pub width: usize,
    pub height: usize,
    pub bits: u32,
    /// By how many bits the chroma planes' coordinates are shifted, across and down.
    pub subsampling: [usize; 2],
    /// Y, then U and V, which are empty in a grey frame.
    pub planes: [Vec<u16>; 3],
    pub full_range: bool,
    /// The matrix coefficients, as ITU-T H.273 numbers them.
    pub matrix: u32,
}

/// Owns what the decoder hands out.
#[derive(Default)]
struct Session {
    context: Option<Dav1dContext>,
    data: Dav1dData,
    picture: Dav1dPicture,
}

impl Drop for Session {
    fn drop(&mut self) {
        // SAFETY: each field is empty or was filled by the decoder, and is released only here.
        unsafe {
            dav1d::dav1d_picture_unref(Some(NonNull::from(&mut self.picture)));
            dav1d::dav1d_data_unref(Some(NonNull::from(&mut self.data)));
            dav1d::dav1d_close(Some(NonNull::from(&mut self.context)));
        }
    }
}

/// Decodes the first frame of `stream`, unless it has more than `max_pixels`.
pub(super) fn decode(stream: &[u8], max_pixels: u32) -> Result<Frame> {
    let damaged = || Error::malformed("the AV1 data is damaged");
    let mut session = Session::default();
    // SAFETY: every pointer comes from a live, exclusive reference. The settings are initialised by
    // the first call. The context is used only once it is open, and the buffer, of the stream's
    // length, only if it is not null.
    unsafe {
        let mut settings = MaybeUninit::uninit();
        dav1d::dav1d_default_settings(NonNull::from(&mut settings).cast());
        let mut settings: Dav1dSettings = settings.assume_init();
        // With a single frame context, damaged data makes rav1d abort the process.
        settings.n_threads = 2;
        settings.max_frame_delay = 2;
        settings.all_layers = 0;
        settings.frame_size_limit = max_pixels;
        settings.logger = Dav1dLogger::new(None, None);
        let context = Some(NonNull::from(&mut session.context));
        if dav1d::dav1d_open(context, Some(NonNull::from(&mut settings))).0 != 0 {
            return Err(io::Error::other("cannot start the AV1 decoder").into());
        }
        let buffer = dav1d::dav1d_data_create(Some(NonNull::from(&mut session.data)), stream.len());
        if buffer.is_null() || stream.is_empty() {
            return Err(damaged());
        }
        buffer.copy_from_nonoverlapping(stream.as_ptr(), stream.len());
        if dav1d::dav1d_send_data(session.context, Some(NonNull::from(&mut session.data))).0 != 0 {
            return Err(damaged());
        }
        // The first call after new data may only begin the draining that the second waits for.
        let mut get =
            || dav1d::dav1d_get_picture(session.context, Some(NonNull::from(&mut session.picture)));
        if !(0..2).any(|_| get().0 == 0) {
            return Err(damaged());
        }
    }
    copy_out(&session.picture).ok_or_else(damaged)
}

fn copy_out(picture: &Dav1dPicture) -> Option<Frame> {
    let width = usize::try_from(picture.p.w).ok()?;
    let height = usize::try_from(picture.p.h).ok()?;
    let layout = picture.p.layout;
    let bits = picture.p.bpc as u32;
    let subsampling =
        [layout != DAV1D_PIXEL_LAYOUT_I444, layout == DAV1D_PIXEL_LAYOUT_I420].map(usize::from);
    let mut planes: [Vec<u16>; 3] = Default::default();
    let count = if layout == DAV1D_PIXEL_LAYOUT_I400 { 1 } else { 3 };
    for (index, plane) in planes.iter_mut().enumerate().take(count) {
        let [across, down] = if index == 0 { [0; 2] } else { subsampling };
        let columns = (width + across) >> across;
        let rows = (height + down) >> down;
        plane.reserve_exact(columns * rows);
        let start = picture.data[index]?.as_ptr();
        let stride = picture.stride[index.min(1)];
        for row in 0..rows as isize {
            // SAFETY: the picture is held and finished. Each plane has `rows` rows, `stride` bytes
            // apart, of `columns` aligned samples, which are bytes at a depth of 8 and else `u16`.
            unsafe {
                let row = start.byte_offset(row * stride);
                if bits == 8 {
                    let samples = slice::from_raw_parts(row.cast::<u8>(), columns);
                    plane.extend(samples.iter().map(|&sample| u16::from(sample)));
                } else {
                    plane.extend_from_slice(slice::from_raw_parts(row.cast(), columns));
                }
            }
        }
    }
    // SAFETY: the picture holds a reference to its sequence header.
    let header = unsafe { picture.seq_hdr?.as_ref() };
    let full_range = header.color_range != 0;
    let matrix = header.mtrx;
    Some(Frame { width, height, bits, subsampling, planes, full_range, matrix })
}
