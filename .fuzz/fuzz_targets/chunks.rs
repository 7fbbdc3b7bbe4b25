//! No result or error may depend on where chunks end. The first byte is the size of a chunk.

#![no_main]

use libfuzzer_sys::fuzz_target;
use superk::internal::read_in_chunks;

fuzz_target!(|bytes: &[u8]| {
    if let [size, text @ ..] = bytes
        && text.trim_ascii_start().first().is_some_and(|first| b">@".contains(first))
    {
        assert_eq!(read_in_chunks(text, usize::from(*size) + 1), read_in_chunks(text, 1 << 16));
    }
});
