//! The bearer tokens that the environment gives for hosts.

use url::{Origin, Url};

use crate::base::error::{Error, Result, require};
use crate::base::process::PerProcess;

/// Holds `HOST=TOKEN` pairs, between commas or spaces.
const TOKENS: &str = "TCH_VIDEO_BEARER_TOKENS";
const HUGGING_FACE: &str = "https://huggingface.co";

pub(super) fn bearer_token(origin: &Origin) -> Result<Option<&'static str>> {
    static FROM_ENVIRONMENT: PerProcess<Result<Tokens>> = PerProcess::new(|| {
        let variable = |name| std::env::var_os(name).unwrap_or_default().to_string_lossy().into_owned();
        Tokens::parse(&variable(TOKENS), variable("HF_TOKEN").trim())
    });
    FROM_ENVIRONMENT.as_ref().map_err(Error::clone)?.token_for(origin)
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

    fn token_for(&self, origin: &Origin) -> Result<Option<&str>> {
        let name = origin.ascii_serialization();
        let token = self.0.iter().find(|(origin, _)| *origin == name).map(|(_, token)| token.as_str());
        let is_plain = token.is_none_or(|token| token.bytes().all(|byte| byte.is_ascii_graphic()));
        require!(is_plain, "the token for {name} holds a line break or another stray character");
        Ok(token)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_for_one_scheme_host_and_port() {
        let tokens = Tokens::parse("Data.example=a==, http://127.0.0.1:81/=b\nx.example:8443=c", "hf").unwrap();
        let sent_to = |url: &str| tokens.token_for(&Url::parse(url).unwrap().origin()).unwrap();
        for (url, token) in [
            ("https://data.example:443/a.mp4", "a=="),
            ("http://127.0.0.1:81/a.mp4", "b"),
            ("https://x.example:8443/a.mp4", "c"),
            ("https://huggingface.co/datasets/a.mp4", "hf"),
        ] {
            assert_eq!(sent_to(url), Some(token));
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
