//! Constants that Rust reads from the kernels' source as it compiles, so that they have one source.

/// The value of `NAME = 256` or `NAME = 1u << 16` in a file of `kernels`, as a `usize`.
macro_rules! constant {
    ($file:literal, $name:ident) => {
        const {
            $crate::gpu::read_constant(
                include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/", $file)).as_bytes(),
                concat!(" ", stringify!($name), " = ").as_bytes(),
            )
        }
    };
}

pub(crate) use constant;

/// The value after the one place where `label` stands. Anything else stops the compiler.
pub(crate) const fn read_constant(mut source: &[u8], label: &[u8]) -> usize {
    let mut found = None;
    while let [first, rest @ ..] = source {
        if *first == label[0]
            && let Some(text) = after(source, label)
        {
            assert!(found.is_none(), "the constant is defined twice");
            found = Some(text);
        }
        source = rest;
    }
    let (mut value, mut rest) = literal(found.expect("the constant is not defined"));
    if let Some(text) = after(rest, b" << ") {
        let (shift, after_shift) = literal(text);
        value <<= shift;
        rest = after_shift;
    }
    assert!(matches!(rest, [b',' | b';', ..]), "the constant is not a plain literal");
    value
}

/// What follows a prefix, if the text has it.
const fn after<'a>(text: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    let mut at = 0;
    while at < prefix.len() {
        if at == text.len() || text[at] != prefix[at] {
            return None;
        }
        at += 1;
    }
    Some(text.split_at(at).1)
}

/// A decimal or hexadecimal number, and what follows it and its suffix.
const fn literal(text: &[u8]) -> (usize, &[u8]) {
    assert!(matches!(text, [b'0'..=b'9', ..]), "the constant is not a plain literal");
    let (radix, mut text) = match after(text, b"0x") {
        Some(digits) => (16, digits),
        None => (10, text),
    };
    let mut value = 0;
    while let [first, rest @ ..] = text {
        match (*first as char).to_digit(radix) {
            Some(digit) => value = value * radix as usize + digit as usize,
            None if matches!(first, b'u' | b'l') => {}
            None => break,
        }
        text = rest;
    }
    (value, text)
}

#[cfg(test)]
mod tests {
    use super::read_constant;

    const SOURCE: &[u8] = b"constexpr u32 AB = 7, B = 1u << 16, C = 0xFfull, D = 2 * B;";

    #[test]
    fn literals_and_shifts_are_read() {
        let values = [&b" AB = "[..], b" B = ", b" C = "].map(|label| read_constant(SOURCE, label));
        assert_eq!(values, [7, 65_536, 255]);
    }

    #[test]
    #[should_panic = "not a plain literal"]
    fn an_expression_is_refused() {
        read_constant(SOURCE, b" D = ");
    }
}
