//! Names for URLs that are safe to show and to store.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_128;

/// Passwords come before the host, and signatures after the `?`.
pub(super) fn without_secrets(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    let has_s3_keys = scheme == "s3" && port_of(rest).is_some();
    let rest = rest.split_once('@').filter(|_| has_s3_keys || has_bare_password(rest)).map_or(rest, |(_, rest)| rest);
    let rest = if scheme == "s3" { rest } else { rest.split(['?', '#']).next().unwrap_or_default() };
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    format!("{scheme}://{}{path}", authority.rsplit('@').next().unwrap_or_default())
}

/// A URL with a slip in it, or of a scheme that is not read, is taken for a path. Its secrets are no less secret.
pub(super) fn path_without_secrets(path: &str) -> Cow<'_, str> {
    if path.contains("://") { without_secrets(path).into() } else { path.into() }
}

/// The same for two URLs only if they differ in nothing but their credentials.
///
/// The rest of a query counts even where the server gives both URLs one entity tag, since a tag only has to differ
/// among the versions of one object. Many servers make it from a file's size and date.
pub(super) fn lasting_url(url: &str) -> String {
    let name = without_secrets(url);
    let without_fragment = url.split('#').next().unwrap_or_default();
    let query = without_fragment.split_once('?').filter(|_| !url.starts_with("s3://")).map_or("", |(_, query)| query);
    let selecting: Vec<&str> = query.split('&').filter(|pair| !pair.is_empty() && !is_for_signing(pair)).collect();
    if selecting.is_empty() { name } else { format!("{name}?{:032x}", xxh3_128(selecting.join("&").as_bytes())) }
}

/// The text without the passwords, tokens and signatures of the URLs in it. The rest of a query stays.
pub(crate) fn text_without_secrets(text: &str) -> Cow<'_, str> {
    let ends_url = |character: char| character.is_whitespace() || matches!(character, '"' | '<' | '>');
    if !text.contains("://") && !text.contains(r":\/\/") {
        return text.into();
    }
    let mut cleaned = String::with_capacity(text.len());
    for piece in text.split_inclusive(ends_url) {
        let word = piece.strip_suffix(ends_url).unwrap_or(piece);
        // A field may hold the text of a JSON object, whose writer escaped these.
        let unescaped = word.replace(r"\/", "/").replace(r"\u0026", "&");
        let safe = word_without_secrets(&unescaped);
        cleaned += if safe == unescaped { word } else { &safe };
        cleaned += &piece[word.len()..];
    }
    cleaned.into()
}

/// A word may hold several URLs, in a list or one in another's query.
fn word_without_secrets(word: &str) -> String {
    let mut pieces = word.split("://");
    let mut safe = pieces.next().unwrap_or_default().to_owned();
    for rest in pieces {
        safe += "://";
        safe += without_user(rest);
    }
    let Some(query_start) = safe.find("://").and_then(|scheme| Some(scheme + safe[scheme..].find(['?', '#'])?)) else {
        return safe;
    };
    let (address, query) = safe.split_at(query_start + 1);
    let kept: String = query.split_inclusive(['&', '?', '#', ';']).filter(|pair| !is_secret(pair)).collect();
    if kept == query { safe } else { format!("{address}{kept}").trim_end_matches(['&', '?', '#', ';']).to_owned() }
}

/// Here and below, `rest` follows a URL's scheme.
fn authority_of(rest: &str) -> &str {
    rest.split(['/', '?', '#']).next().unwrap_or_default()
}

fn port_of(rest: &str) -> Option<&str> {
    authority_of(rest).rsplit(['@', ']']).next()?.split_once(':').map(|(_, port)| port)
}

/// A password with a bare `/`, `?` or `#` in it looks like a port that is no number.
fn has_bare_password(rest: &str) -> bool {
    port_of(rest).is_some_and(|port| port.parse::<u16>().is_err())
}

fn without_user(rest: &str) -> &str {
    let user_end = if has_bare_password(rest) { rest.find('@') } else { authority_of(rest).rfind('@') };
    user_end.map_or(rest, |at| &rest[at + 1..])
}

/// Wider than [`is_for_signing`], since hiding too much costs less than taking two objects for one.
fn is_secret(pair: &str) -> bool {
    const ENDINGS: &str = "token secret signature password passwd pwd key auth authorization credential jwt hmac";
    let Some((name, _)) = pair.split_once('=') else { return false };
    let name = name.to_ascii_lowercase();
    is_for_signing(pair) || ENDINGS.split(' ').any(|ending| name.ends_with(ending))
}

/// Whether a `name=value` is part of a signature as S3, CloudFront, Google Cloud or Azure make them, or is a token.
fn is_for_signing(pair: &str) -> bool {
    const NAMES: &str = "awsaccesskeyid googleaccessid signature expires policy key-pair-id token access_token \
        sig se st sp sv sr ss srt spr sip skoid sktid skt ske sks skv";
    let name = pair.split('=').next().unwrap_or_default().to_ascii_lowercase();
    name.starts_with("x-amz-") || name.starts_with("x-goog-") || NAMES.split(' ').any(|known| known == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_keeps_all_but_the_secrets_of_its_urls() {
        let cases = [
            ("https://me:HUSH@host/a.mp4?X-Amz-Signature=HUSH", "https://host/a.mp4"),
            ("see ftp://me:HU/SH@host/a and more", "see ftp://host/a and more"),
            ("https://host/watch?v=7&api_key=HUSH&t=3", "https://host/watch?v=7&t=3"),
            ("https://host/a#access_token=HUSH", "https://host/a"),
            ("http://a/1,http://me:HUSH@b/2", "http://a/1,http://b/2"),
            (r#"{"url":"https:\/\/host\/a?v=1\u0026sig=HUSH"}"#, r#"{"url":"https://host/a?v=1"}"#),
        ];
        for (text, safe) in cases {
            assert_eq!(text_without_secrets(text), safe);
        }
        for text in ["Why? key=1", "https://host:80/@me/a?v=1&", r#"{"url":"https:\/\/host\/a"}"#, "me@host"] {
            assert_eq!(text_without_secrets(text), text);
        }
    }

    #[test]
    fn a_lasting_url_tells_objects_apart_and_not_signatures() {
        let name = |query: &str| lasting_url(&format!("https://me:HUSH@host/get{query}"));
        assert_eq!(name(""), "https://host/get");
        assert_eq!(name("?X-Amz-Date=1&X-Amz-Signature=HUSH#t=1"), name(""));
        assert_eq!(name("?id=1&sig=a"), name("?sig=b&id=1"));
        assert_ne!(name("?id=1&sig=a"), name("?id=2&sig=a"));
        assert_ne!(name("?versionId=1"), name(""));
        assert!(!name("?key=HUSH").contains("HUSH"));
        assert_eq!(lasting_url("s3://bucket/a?sig=1"), "s3://bucket/a?sig=1");
    }
}
