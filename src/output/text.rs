//! A buffer for output lines, built for short fields: most are copied at a fixed, larger size, and
//! the excess is overwritten by the next.

/// The longest field that is copied at a fixed size.
const FIELD: usize = 96;
/// The room after a line's end, which a field or a record may scribble on.
pub(crate) const SLACK: usize = 192;

/// The four digits of each number below 10,000.
pub(crate) static DIGITS: [[u8; 4]; 10_000] = {
    let mut digits = [[0; 4]; 10_000];
    let mut index = 0;
    while index < 40_000 {
        digits[index / 4][index % 4] =
            b'0' + (index / 4 / [1000, 100, 10, 1][index % 4] % 10) as u8;
        index += 1;
    }
    digits
};

#[derive(Default)]
pub(crate) struct Text {
    /// Longer than the text.
    room: Vec<u8>,
    len: usize,
}

impl Text {
    pub fn bytes(&self) -> &[u8] {
        &self.room[..self.len]
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn clear(&mut self) {
        self.len = 0;
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.line(bytes.len(), |line| line.put(bytes));
    }

    /// Appends a line of a name and numbers, with tabs between them.
    pub fn row(&mut self, name: &[u8], numbers: &[u64]) {
        self.line(name.len() + 21 * numbers.len() + 1, |line| {
            line.put(name);
            for &number in numbers {
                line.put(b"\t");
                line.number(number);
            }
            line.put(b"\n");
        });
    }

    /// Appends a line of floats with tabs between them.
    pub fn floats(&mut self, floats: &[f64]) {
        for (index, &float) in floats.iter().enumerate() {
            self.line(25, |line| {
                line.float(float);
                line.put(if index + 1 < floats.len() { b"\t" } else { b"\n" });
            });
        }
    }

    pub fn overwrite(&mut self, at: usize, bytes: &[u8]) {
        self.room[at..at + bytes.len()].copy_from_slice(bytes);
    }

    /// Appends what `fill` puts, which is at most `longest` bytes.
    #[inline(always)]
    pub fn line(&mut self, longest: usize, fill: impl FnOnce(&mut Line)) {
        if self.len + longest + SLACK > self.room.len() {
            self.grow(longest);
        }
        let mut line = Line { room: &mut self.room, len: self.len };
        fill(&mut line);
        self.len = line.len;
    }

    #[cold]
    fn grow(&mut self, longest: usize) {
        self.room.resize(self.len + longest + SLACK + self.len.min(1 << 16), 0);
    }
}

pub(crate) struct Line<'a> {
    room: &'a mut [u8],
    len: usize,
}

impl Line<'_> {
    /// All that follows the text so far. `advance` keeps what was written there.
    #[inline(always)]
    pub fn room(&mut self) -> &mut [u8] {
        &mut self.room[self.len..]
    }

    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) {
        self.room[self.len..][..bytes.len()].copy_from_slice(bytes);
        self.len += bytes.len();
    }

    /// Puts the first `length` of `bytes`, which is fastest if there are more.
    #[inline(always)]
    pub fn put_from(&mut self, bytes: &[u8], length: usize) {
        match bytes.first_chunk::<FIELD>() {
            Some(fixed) if length <= FIELD => *self.advance(length) = *fixed,
            _ => self.put(&bytes[..length]),
        }
    }

    /// Room to fill, of which the first `length` bytes are kept.
    #[inline(always)]
    pub fn advance<const N: usize>(&mut self, length: usize) -> &mut [u8; N] {
        const { assert!(N <= SLACK) };
        let at = self.len;
        self.len += length;
        self.room[at..].first_chunk_mut().expect("a line has slack")
    }

    #[inline(always)]
    pub fn number(&mut self, number: u64) {
        const GROUP: u64 = 10_000;
        let group = |number: u64| &DIGITS[(number % GROUP) as usize];
        if number < GROUP {
            self.leading_group(group(number));
        } else if number < GROUP.pow(2) {
            self.leading_group(group(number / GROUP));
            self.put(group(number));
        } else if number < GROUP.pow(3) {
            self.leading_group(group(number / GROUP.pow(2)));
            self.put(group(number / GROUP));
            self.put(group(number));
        } else {
            self.put(itoa::Buffer::new().format(number).as_bytes());
        }
    }

    pub fn signed(&mut self, number: i64) {
        self.put(&b"-"[..usize::from(number < 0)]);
        self.number(number.unsigned_abs());
    }

    /// The fewest digits that read back exactly, in at most 24 bytes.
    fn float(&mut self, number: f64) {
        let mut digits = ryu::Buffer::new();
        let text = digits.format(number);
        self.put(text.strip_suffix(".0").unwrap_or(text).as_bytes());
    }

    #[inline(always)]
    fn leading_group(&mut self, digits: &[u8; 4]) {
        let digits = u32::from_le_bytes(*digits);
        let zeros = (digits & 0x000f_0f0f | 0x0100_0000).trailing_zeros() / 8;
        *self.advance(4 - zeros as usize) = (digits >> (8 * zeros)).to_le_bytes();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_length_match_the_standard_library() {
        let around_powers = (0..20)
            .flat_map(|power| [10_u64.pow(power) - 1, 10_u64.pow(power), 10_u64.pow(power) + 1]);
        for number in (0..20_100).chain(around_powers).chain([u64::MAX]) {
            let mut text = Text::default();
            text.line(20, |line| line.number(number));
            assert_eq!(text.bytes(), number.to_string().as_bytes());
        }
    }
}
