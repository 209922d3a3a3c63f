//! An image's name, as numbers and the text between them.

use std::fmt;

/// Whether a file with this name counts as a frame.
pub(crate) fn is_image_name(name: &[u8]) -> bool {
    has_extension(name, &["jpg", "jpeg", "jpe", "jfif", "png"])
}

/// Such files are frames only in a folder without other images, since depth is often kept beside its pictures.
pub(crate) fn is_tiff_name(name: &[u8]) -> bool {
    has_extension(name, &["tif", "tiff"])
}

fn has_extension(name: &[u8], extensions: &[&str]) -> bool {
    let Some(dot) = memchr::memrchr(b'.', name) else { return false };
    name[0] != b'.' && extensions.iter().any(|known| known.as_bytes().eq_ignore_ascii_case(&name[dot + 1..]))
}

#[derive(Clone, Copy)]
pub(super) struct Number<'a> {
    /// The text since the number before it, or since the start of the name.
    pub before: &'a [u8],
    pub digits: &'a [u8],
    /// For the decimals of a fraction, it is scaled so that all fractions compare.
    pub value: u64,
    pub is_fraction: bool,
}

pub(super) struct ImageName<'a> {
    pub whole: &'a [u8],
    pub numbers: Vec<Number<'a>>,
    /// The text between the last number and the extension.
    pub ending: &'a [u8],
}

impl<'a> ImageName<'a> {
    /// Digits that are too many for a number count as text.
    pub fn new(whole: &'a [u8]) -> Self {
        let stem = &whole[..memchr::memrchr(b'.', whole).unwrap_or(whole.len())];
        let mut numbers = Vec::new();
        let mut text = 0..0;
        for run in stem.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
            let end = text.end + run.len();
            if let Some(value) = str::from_utf8(run).ok().and_then(|digits| digits.parse().ok()) {
                numbers.push(Number { before: &stem[text.clone()], digits: run, value, is_fraction: false });
                text.start = end;
            }
            text.end = end;
        }
        Self { whole, numbers, ending: &stem[text] }
    }

    /// What the images of one series share: the text before each number, in any case. `None` without a number.
    pub fn outline(&self) -> Option<Vec<u8>> {
        let texts = self.numbers.iter().flat_map(|number| number.before.iter().chain(b"/"));
        (!self.numbers.is_empty()).then(|| texts.map(u8::to_ascii_lowercase).collect())
    }

    pub fn values(&self) -> impl Iterator<Item = u64> {
        self.numbers.iter().map(|number| number.value)
    }

    /// Texts and numbers in turn.
    pub fn natural_order(&self) -> impl Iterator<Item = (&'a [u8], Option<u64>)> {
        self.numbers.iter().map(|number| (number.before, Some(number.value))).chain([(self.ending, None)])
    }

    /// The name with a `*` for its numbers from the `first` through the `last`.
    pub fn pattern(&self, first: usize, last: usize) -> String {
        let end_of = |at: usize| {
            self.numbers[..=at].iter().map(|number| number.before.len() + number.digits.len()).sum::<usize>()
        };
        let start = end_of(first) - self.numbers[first].digits.len();
        String::from_utf8_lossy(&[&self.whole[..start], b"*", &self.whole[end_of(last)..]].concat()).into_owned()
    }
}

/// In quotes.
impl fmt::Display for ImageName<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", String::from_utf8_lossy(self.whole))
    }
}
