//! The `Authorization` header: a URL's password, or the bearer token that the environment gives for a host.

use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use object_store::HeaderValue;
use percent_encoding::percent_decode_str;
use url::{Origin, Url};

use crate::error::{Error, Result};

/// Holds `HOST=TOKEN` pairs, between commas or spaces.
pub(super) const TOKENS: &str = "TCH_VIDEO_BEARER_TOKENS";
const HUGGING_FACE: &str = "https://huggingface.co";

/// Moves a user and a password out of the URL, into a header.
pub(super) fn take_password(url: &mut Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let _ = url.set_username("").and(url.set_password(None));
    header("Basic", &BASE64_STANDARD.encode(percent_decode_str(&pair).collect::<Vec<_>>()))
}

pub(super) fn bearer_token(origin: &Origin) -> Result<Option<HeaderValue>> {
    static FROM_ENVIRONMENT: LazyLock<Result<Tokens>> = LazyLock::new(|| {
        let variable = |name| std::env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
        Tokens::parse(&variable(TOKENS), variable("HF_TOKEN").trim())
    });
    FROM_ENVIRONMENT.as_ref().map_err(Error::clone)?.header_for(origin)
}

/// The variable to set, for a server that wants a token.
pub(super) fn variable_for(origin: &Origin) -> &'static str {
    if origin.ascii_serialization() == HUGGING_FACE { "HF_TOKEN" } else { TOKENS }
}

/// Each with its origin, as `Origin` serialises it.
struct Tokens(Vec<(String, String)>);

impl Tokens {
    fn parse(pairs: &str, hugging_face: &str) -> Result<Self> {
        let mut tokens = Vec::new();
        for (number, pair) in (1..).zip(pairs.split([',', ' ', '\t', '\r', '\n']).filter(|pair| !pair.is_empty())) {
            tokens.push(origin_and_token(pair).ok_or_else(|| {
                Error::argument(format!("entry {number} of {TOKENS} is not HOST=TOKEN or http://HOST:PORT=TOKEN"))
            })?);
        }
        if !hugging_face.is_empty() {
            tokens.push((HUGGING_FACE.into(), hugging_face.into()));
        }
        Ok(Self(tokens))
    }

    fn header_for(&self, origin: &Origin) -> Result<Option<HeaderValue>> {
        let name = origin.ascii_serialization();
        let Some((_, token)) = self.0.iter().find(|(origin, _)| *origin == name) else { return Ok(None) };
        let stray = || Error::argument(format!("the token for {name} holds a line break or another stray character"));
        header("Bearer", token).map(Some).ok_or_else(stray)
    }
}

/// A bare host means HTTPS, so that no token travels in the clear unless that is asked for.
fn origin_and_token(pair: &str) -> Option<(String, String)> {
    let (host, token) = pair.split_once('=')?;
    let url = Url::parse(&if host.contains("://") { host.to_owned() } else { format!("https://{host}") }).ok()?;
    let origin = url.origin().ascii_serialization();
    let is_only_origin = url.as_str().strip_suffix('/') == Some(&origin) && url.scheme().starts_with("http");
    (is_only_origin && !token.trim_matches('=').is_empty()).then(|| (origin, token.to_owned()))
}

fn header(scheme: &str, secret: &str) -> Option<HeaderValue> {
    let mut header = HeaderValue::try_from(format!("{scheme} {secret}")).ok().filter(|_| secret.is_ascii())?;
    header.set_sensitive(true);
    Some(header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_for_one_scheme_host_and_port() {
        let tokens = Tokens::parse("Data.example=a==, http://127.0.0.1:81/=b\nx.example:8443=c", "hf").unwrap();
        let sent_to = |url: &str| tokens.header_for(&Url::parse(url).unwrap().origin()).unwrap();
        for (url, token) in [
            ("https://data.example:443/a.mp4", "a=="),
            ("http://127.0.0.1:81/a.mp4", "b"),
            ("https://x.example:8443/a.mp4", "c"),
            ("https://huggingface.co/datasets/a.mp4", "hf"),
        ] {
            assert_eq!(sent_to(url).unwrap(), format!("Bearer {token}"));
        }
        for url in [
            "http://data.example",
            "https://data.example:444",
            "https://cdn.data.example",
            "https://127.0.0.1:81",
            "https://x.example",
            "http://huggingface.co",
            "https://cdn-lfs.huggingface.co",
            "https://huggingface.co.example",
            "https://huggingface.co@other.example",
        ] {
            assert_eq!(sent_to(url), None, "{url}");
        }
    }

    #[test]
    fn a_malformed_entry_is_named_and_not_quoted() {
        for entry in ["HUSH", "HUSH==", "=HUSH", "host/path=HUSH", "ftp://host=HUSH", "me@host=HUSH"] {
            let error = Tokens::parse(&format!("a.example=1 {entry}"), "").err().unwrap();
            assert!(error.message().starts_with("entry 2 of") && !error.message().contains("HUSH"), "{entry}");
        }
    }
}
