//! The words by which Hugging Face tells a split from the name of a folder or a file.

/// What a split is for. Several words stand for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum SplitRole {
    Training,
    Validation,
    Test,
}

/// Hugging Face's keywords, Kinetics' `validate`, and two more.
const KEYWORDS: [(&str, SplitRole); 13] = [
    ("train", SplitRole::Training),
    ("training", SplitRole::Training),
    ("val", SplitRole::Validation),
    ("valid", SplitRole::Validation),
    ("validate", SplitRole::Validation),
    ("validation", SplitRole::Validation),
    ("dev", SplitRole::Validation),
    ("test", SplitRole::Test),
    ("testing", SplitRole::Test),
    ("eval", SplitRole::Test),
    ("evaluation", SplitRole::Test),
    ("holdout", SplitRole::Test),
    ("heldout", SplitRole::Test),
];
/// What follows a keyword in the name of a folder, with or without a separator.
const NOUNS: [&str; 4] = ["set", "videos", "data", "clips"];

fn keyword(word: &[u8]) -> Option<(&'static str, SplitRole)> {
    KEYWORDS.into_iter().find(|(keyword, _)| keyword.as_bytes().eq_ignore_ascii_case(word))
}

fn words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let joined_keyword = |word: &[u8]| {
        let starts_noun = |noun: &str| {
            let (start, end) = word.split_at(word.len().checked_sub(noun.len())?);
            keyword(start).filter(|_| end.eq_ignore_ascii_case(noun.as_bytes())).map(|_| start.len())
        };
        NOUNS.into_iter().find_map(starts_noun).unwrap_or(0)
    };
    name.split(|byte| matches!(byte, b'-' | b'.' | b'_' | b' ' | b'0'..=b'9'))
        .flat_map(move |word| <[&[u8]; 2]>::from(word.split_at(joined_keyword(word))))
        .filter(|word| !word.is_empty())
}

/// Whether the name is a keyword, alone or with a noun as in `train_set`.
pub(crate) fn is_plain_split(name: &[u8]) -> bool {
    is_bare_split(name) || (keyword_role(name).is_some() && NOUNS.iter().any(|it| it.as_bytes() == besides_split(name)))
}

/// Whether the name is a keyword and nothing more.
pub(crate) fn is_bare_split(name: &[u8]) -> bool {
    keyword(name).is_some()
}

/// The role of the first keyword in a name.
pub(crate) fn keyword_role(name: &[u8]) -> Option<SplitRole> {
    words(name).find_map(keyword).map(|(_, role)| role)
}

/// What a split is for. A name that is known to be a split's needs no keyword that stands alone: `testmini` will do.
pub(crate) fn split_role(name: &[u8]) -> Option<SplitRole> {
    const AFFIXES: [&[u8]; 8] = [b"mini", b"small", b"full", b"std", b"pre", b"val", b"dev", b"test"];
    let role_of = |word: &[u8]| {
        let stems = AFFIXES.iter().flat_map(|affix| [word.strip_suffix(*affix), word.strip_prefix(*affix)]).flatten();
        let is_held_out = word == b"held";
        stems.chain([word]).find_map(keyword).map(|(_, role)| role).or(is_held_out.then_some(SplitRole::Test))
    };
    words(&name.to_ascii_lowercase()).find_map(role_of)
}

/// The split that a name such as `val_videos` stands for. `train-val` is a split of its own, `train_val`.
pub(crate) fn split_in_name(name: &[u8]) -> Option<String> {
    let mut keywords: Vec<(&str, SplitRole)> = words(name).filter_map(keyword).collect();
    keywords.dedup_by_key(|(_, role)| *role);
    let names: Vec<&str> = keywords.into_iter().map(|(name, _)| name).collect();
    (!names.is_empty()).then(|| names.join("_"))
}

/// The other words of a name. `train_videos` and `test-videos-2` have the same.
pub(crate) fn besides_split(name: &[u8]) -> Vec<u8> {
    words(name).filter(|word| keyword(word).is_none()).flatten().map(u8::to_ascii_lowercase).collect()
}

/// `NAME` in a path such as `data/NAME-00000-of-00003.tar`.
pub(crate) fn numbered_shard_name(path: &[u8]) -> Option<&str> {
    let (before, count) = str::from_utf8(path.rsplit(|&byte| byte == b'/').next()?).ok()?.rsplit_once("-of-")?;
    let (name, index) = before.rsplit_once('-')?;
    let is_number = |text: &str| text.len() == 5 && text.bytes().all(|byte| byte.is_ascii_digit());
    (!name.is_empty() && is_number(index) && is_number(count.get(..5)?)).then_some(name)
}
