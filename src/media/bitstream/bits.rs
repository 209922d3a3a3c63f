//! Reads numbers that are not aligned to bytes.

use crate::base::process::PerProcess;

pub(crate) fn big_endian(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |value, &byte| value << 8 | usize::from(byte))
}

/// The offsets just after each `00 00 01`.
pub(super) fn start_codes(data: &[u8]) -> impl Iterator<Item = usize> {
    static FINDER: PerProcess<memchr::memmem::Finder> = PerProcess::new(|| memchr::memmem::Finder::new(&[0, 0, 1]));
    FINDER.find_iter(data).map(|offset| offset + 3)
}

/// Each method gives `None` at the end of the data.
pub(super) struct Bits<'a> {
    data: &'a [u8],
    position: usize,
}

impl<'a> Bits<'a> {
    pub fn new(data: &'a [u8]) -> Self {
        Self { data, position: 0 }
    }

    pub fn flag(&mut self) -> Option<bool> {
        let bit = self.data.get(self.position / 8)? >> (7 - self.position % 8) & 1;
        self.position += 1;
        Some(bit == 1)
    }

    pub fn number(&mut self, bits: usize) -> Option<u32> {
        (0..bits).try_fold(0, |value, _| Some(value << 1 | u32::from(self.flag()?)))
    }

    pub fn skip(&mut self, bits: usize) -> Option<()> {
        self.position = self.position.checked_add(bits).filter(|end| end.div_ceil(8) <= self.data.len())?;
        Some(())
    }

    pub fn exp_golomb(&mut self) -> Option<u32> {
        let mut zeros = 0;
        while !self.flag()? {
            zeros += 1;
        }
        (zeros < 31).then_some(())?;
        Some((1 << zeros) - 1 + self.number(zeros)?)
    }

    /// Signed codes are as long as unsigned ones, so this passes over either.
    pub fn skip_exp_golombs(&mut self, count: u32) -> Option<()> {
        (0..count).try_for_each(|_| self.exp_golomb().map(drop))
    }
}
