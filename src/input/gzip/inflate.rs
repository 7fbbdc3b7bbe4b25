//! Raw deflate and CRC-32 through zlib's interface, which can begin in the middle of a stream.

use libz_rs_sys as zlib;

use super::fault::Fault;

/// zlib's window size, which is negative for a stream without a header or a trailer.
const WINDOW_BITS: i32 = -15;

/// The CRC-32 of some content, from that of the content before it.
pub(super) fn crc32(before: u32, bytes: &[u8]) -> u32 {
    // SAFETY: the pointer and the length are those of one slice.
    unsafe { zlib::crc32_z(before.into(), bytes.as_ptr(), bytes.len()) as u32 }
}

pub(super) struct Step {
    pub read: usize,
    pub written: usize,
    /// Whether the last block is complete.
    pub has_ended: Result<bool, Fault>,
}

/// zlib's stream, boxed since it may not move once it is initialised.
pub(super) struct ZlibInflater(Box<zlib::z_stream>);

// SAFETY: the stream owns its state, and its other pointers are used only inside `inflate`.
unsafe impl Send for ZlibInflater {}

impl ZlibInflater {
    pub fn new() -> Self {
        let mut stream = Box::<zlib::z_stream>::default();
        let size = size_of::<zlib::z_stream>() as i32;
        // SAFETY: the stream is fresh, and the version and the size are the library's own.
        let status =
            unsafe { zlib::inflateInit2_(&mut *stream, WINDOW_BITS, zlib::zlibVersion(), size) };
        assert_eq!(status, zlib::Z_OK, "there is no memory for a gzip decoder");
        Self(stream)
    }

    pub fn reset(&mut self) {
        // SAFETY: the stream is initialised.
        unsafe { zlib::inflateReset(&mut *self.0) };
    }

    /// Sets the content that the first matches may refer to.
    pub fn set_window(&mut self, window: &[u8]) {
        // SAFETY: the stream is initialised, and at most the slice's length is read and copied.
        unsafe { zlib::inflateSetDictionary(&mut *self.0, window.as_ptr(), window.len() as u32) };
    }

    /// Puts the low `count` of these bits before the input.
    pub fn prime(&mut self, count: u8, bits: u8) {
        // SAFETY: the stream is initialised.
        unsafe { zlib::inflatePrime(&mut *self.0, count.into(), bits.into()) };
    }

    pub fn inflate(&mut self, input: &[u8], output: &mut [u8]) -> Step {
        let offered = u32::try_from(input.len()).unwrap_or(u32::MAX);
        let room = u32::try_from(output.len()).unwrap_or(u32::MAX);
        let stream = &mut *self.0;
        stream.next_in = input.as_ptr();
        stream.avail_in = offered;
        stream.next_out = output.as_mut_ptr();
        stream.avail_out = room;
        // SAFETY: the stream is initialised, and points into two slices that outlive the call.
        let status = unsafe { zlib::inflate(stream, zlib::Z_NO_FLUSH) };
        Step {
            read: (offered - stream.avail_in) as usize,
            written: (room - stream.avail_out) as usize,
            has_ended: match status {
                zlib::Z_STREAM_END => Ok(true),
                zlib::Z_OK | zlib::Z_BUF_ERROR => Ok(false),
                _ => Err(Fault::Deflate),
            },
        }
    }
}

impl Drop for ZlibInflater {
    fn drop(&mut self) {
        // SAFETY: the stream is initialised, and is not used again.
        unsafe { zlib::inflateEnd(&mut *self.0) };
    }
}
