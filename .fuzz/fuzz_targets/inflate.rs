//! The card's inflater must agree with zlib on any bytes. The first byte sets the size of slabs.
//!
//! Run it with the stand-in driver, whose kernels are then under AddressSanitizer.

#![no_main]

use libfuzzer_sys::fuzz_target;
use superk::internal::{Gpu, inflate_on_card, inflate_on_host};

const HEADER: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\0";

fuzz_target!(|bytes: &[u8]| {
    if let [size, deflate @ ..] = bytes {
        let packed = [HEADER, deflate].concat();
        let room = (usize::from(*size) + 1) << 12;
        let on_card = inflate_on_card(Gpu::open(None).unwrap(), &packed, room).0;
        assert_eq!(on_card, inflate_on_host(&packed));
    }
});
