//! When two spellings are one name.

use unicode_normalization::UnicodeNormalization;

/// A name in lower case, without a final period and without what keyboards substitute for ASCII.
pub(crate) fn folded(name: &str) -> String {
    let plain = |character| if matches!(character, '‘' | '’') { '\'' } else { character };
    name.trim_end_matches('.').nfkc().map(plain).flat_map(char::to_lowercase).collect()
}

/// Whether two names look the same, as `é` does in one character and in two.
pub(crate) fn is_same_text(first: &str, second: &str) -> bool {
    first.nfc().eq(second.nfc())
}

/// A folded name with one space for each run of spaces and underscores.
pub(crate) fn spaced(name: &str) -> String {
    folded(name).replace('_', " ").split_whitespace().collect::<Vec<_>>().join(" ")
}

/// What all spellings of a class share, such as `Push-up`, `push_up` and `PushUp`, or `07` and `7`.
///
/// Separators count between digits and at either end: `1-2` is not `12`, and `B-` is not `B`.
pub(crate) fn class_key(name: &str) -> String {
    let name = spaced(&folded(name).replace(['(', ')', '\''], ""));
    if name.bytes().all(|byte| byte.is_ascii_digit()) {
        return format!("0{}", name.trim_start_matches('0'));
    }
    let is_digit = |character: char| character.is_ascii_digit();
    let mut key = String::new();
    let mut separator = None;
    for character in name.chars() {
        if matches!(character, ' ' | '-' | '.' | '‐' | '–') {
            separator = Some(if character == '.' { '.' } else { '-' });
            continue;
        }
        if key.is_empty() || (key.ends_with(is_digit) && is_digit(character)) {
            key.extend(separator);
        }
        separator = None;
        key.push(character);
    }
    key.extend(separator);
    key
}
