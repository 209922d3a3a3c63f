//! Brace patterns, as shells and WebDataset expand them.

const MOST_NAMES: usize = 1_000_000;

/// Expands each `{a,b}` and `{000..123}`, leftmost slowest.
pub(crate) fn expand(pattern: &str) -> Result<Vec<String>, String> {
    let mut names = vec![String::new()];
    let mut rest = pattern;
    while let Some((before, after)) = rest.split_once('{') {
        let (group, after) = after.split_once('}').ok_or("a `{` in the pattern is never closed")?;
        let choices = choices(group)?;
        if names.len().saturating_mul(choices.len()) > MOST_NAMES {
            return Err(too_many());
        }
        names =
            names.iter().flat_map(|name| choices.iter().map(move |choice| format!("{name}{before}{choice}"))).collect();
        rest = after;
    }
    Ok(names.into_iter().map(|name| name + rest).collect())
}

fn choices(group: &str) -> Result<Vec<String>, String> {
    if group.contains('{') {
        return Err("braces in a pattern cannot be nested".into());
    }
    if group.contains(',') {
        return Ok(group.split(',').map(str::to_owned).collect());
    }
    let malformed = || "braces in a pattern hold a rising range, like {000..123}, or choices, like {a,b}".to_owned();
    let (first_text, last_text) = group.split_once("..").ok_or_else(malformed)?;
    let bounds = first_text.parse::<usize>().ok().zip(last_text.parse::<usize>().ok());
    let (first, last) = bounds.filter(|(first, last)| first <= last).ok_or_else(malformed)?;
    if last - first >= MOST_NAMES {
        return Err(too_many());
    }
    let is_padded = [first_text, last_text].iter().any(|text| text.len() > 1 && text.starts_with('0'));
    let width = if is_padded { first_text.len().max(last_text.len()).min(255) } else { 0 };
    Ok((first..=last).map(|number| format!("{number:0width$}")).collect())
}

fn too_many() -> String {
    "the pattern names over a million files".into()
}
