//! Bases as letters.

/// The letter of each 2-bit code.
pub(crate) const LETTERS: [u8; 4] = *b"ACGT";

/// The letters of each packed byte, whose first base is in the high bits.
pub(crate) const QUADS: [[u8; 4]; 256] = {
    let mut quads = [[0; 4]; 256];
    let mut index = 0;
    while index < 1024 {
        quads[index / 4][index % 4] = LETTERS[(index / 4) >> (6 - 2 * (index % 4)) & 3];
        index += 1;
    }
    quads
};

/// The complement of an upper-case base. Any other byte stays as it is.
pub(crate) fn complement(letter: u8) -> u8 {
    match letter {
        b'A' => b'T',
        b'C' => b'G',
        b'G' => b'C',
        b'T' => b'A',
        other => other,
    }
}
