//! Writes a value for each value read, as text or as `.npy`.

use crate::error::{Error, Result, Setting};
use crate::input::numbers::{NPY_MAGIC, Numbers};
use crate::output::{Codec, Output, Piece};

const NPY_HEADER: usize = 128;

#[derive(Clone, Copy)]
pub(super) struct ValueEncoding {
    is_npy: bool,
    codec: Codec,
}

impl ValueEncoding {
    pub fn render(self, numbers: &Numbers, piece: &mut Piece) -> Result<()> {
        let text = &mut piece.text;
        text.clear();
        if self.is_npy {
            text.push(bytemuck::cast_slice(&numbers.integers));
            text.push(bytemuck::cast_slice(&numbers.floats));
        } else {
            for &integer in &numbers.integers {
                text.line(32, |line| {
                    line.signed(integer);
                    line.put(b"\n");
                });
            }
            numbers.floats.iter().for_each(|&float| text.floats(&[float]));
        }
        piece.compress(self.codec)
    }
}

pub(crate) struct ValueWriter<'a> {
    pub(super) layout: ValueEncoding,
    output: &'a mut Output,
    integers: u64,
    floats: u64,
}

impl<'a> ValueWriter<'a> {
    pub fn new(output: &'a mut Output, is_npy: bool) -> Result<Self> {
        if is_npy {
            output.defer_start(NPY_HEADER, &std::env::temp_dir())?;
        }
        Ok(Self {
            layout: ValueEncoding { is_npy, codec: output.codec() },
            output,
            integers: 0,
            floats: 0,
        })
    }

    pub(super) fn write(&mut self, numbers: &Numbers, piece: &Piece) -> Result<()> {
        self.integers += numbers.integers.len() as u64;
        self.floats += numbers.floats.len() as u64;
        if self.layout.is_npy && self.integers > 0 && self.floats > 0 {
            let cause = format!(
                "value {} is the first that is no integer, and a .npy file has one type",
                self.integers + 1
            );
            return Err(Error::refusal(&numbers.file, cause, &[Setting::Float]));
        }
        self.output.write_piece(piece)
    }

    pub(super) fn finish(self) -> Result<()> {
        if !self.layout.is_npy {
            return Ok(());
        }
        let order = if cfg!(target_endian = "big") { '>' } else { '<' };
        let (kind, count) = (if self.floats > 0 { 'f' } else { 'i' }, self.integers + self.floats);
        let fields =
            format!("{{'descr': '{order}{kind}8', 'fortran_order': False, 'shape': ({count},), }}");
        let rest = NPY_HEADER - NPY_MAGIC.len() - 4;
        let fields = format!("{fields:<width$}\n", width = rest - 1);
        self.output.write_start(&[NPY_MAGIC, &[1, 0, rest as u8, 0], fields.as_bytes()].concat())
    }
}
