//! Names for URLs that are safe to show and to store.

use std::borrow::Cow;

use xxhash_rust::xxh3::xxh3_128;

/// Passwords come before the host, and signatures after the `?`.
pub(super) fn without_secrets(url: &str) -> String {
    let (scheme, rest) = url.split_once("://").unwrap_or(("", url));
    // A password with a bare `/`, `?` or `#` in it looks like a port that is no number.
    let port = rest.split(['/', '?', '#']).next().and_then(|host| host.rsplit(['@', ']']).next()?.split_once(':'));
    let is_password = port.is_some_and(|(_, port)| scheme == "s3" || port.parse::<u16>().is_err());
    let rest = rest.split_once('@').filter(|_| is_password).map_or(rest, |(_, rest)| rest);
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

/// Whether text is a URL with a password, a token or a signature in it.
pub(crate) fn has_credentials(text: &str) -> bool {
    let Some((_, rest)) = text.split_once("://") else { return false };
    let has_user = rest.split('/').next().is_some_and(|authority| authority.contains('@'));
    has_user || rest.split(['?', '&']).skip(1).any(is_for_signing)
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
