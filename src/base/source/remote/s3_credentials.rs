//! Where S3 credentials come from. `object_store` fetches and renews them.

use async_trait::async_trait;
use object_store::aws::{AmazonS3Builder, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService};
use object_store::{ClientOptions, RetryConfig};
use reqwest::Client;
use reqwest::header::{AUTHORIZATION, HeaderValue};

use super::environment::{url_variable, variable};
use crate::base::error::{Error, Result, require};

/// In order of precedence: the variable that chooses a source, and the others that it reads.
///
/// `object_store` is shown one source, and only a complete one. It passes over any other to ask EC2's metadata address.
const SOURCES: [&[&str]; 5] = [
    &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"],
    &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN", "AWS_ROLE_SESSION_NAME", "AWS_ENDPOINT_URL_STS"],
    &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", TOKEN_FILE],
    &["AWS_METADATA_ENDPOINT"],
];
const TOKEN_FILE: &str = "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE";

fn first_source(is_set: impl Fn(&'static str) -> bool) -> Option<&'static [&'static str]> {
    SOURCES.into_iter().find(|names| is_set(names[0]))
}

/// `None` if the environment names no source.
pub(super) fn provider(client: &Client, region: &str) -> Result<Option<AwsCredentialProvider>> {
    let is_set = |name| variable(name).is_some();
    require!(
        is_set("AWS_ACCESS_KEY_ID") == is_set("AWS_SECRET_ACCESS_KEY"),
        "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither"
    );
    let Some(source) = first_source(is_set) else { return Ok(None) };
    let mut fetcher = Fetcher { client: client.clone(), container_token: None };
    match source[0] {
        "AWS_WEB_IDENTITY_TOKEN_FILE" => {
            require!(is_set("AWS_ROLE_ARN"), "AWS_WEB_IDENTITY_TOKEN_FILE is set, so set AWS_ROLE_ARN too");
            let is_encrypted = url_variable("AWS_ENDPOINT_URL_STS")?.is_none_or(|url| url.scheme() == "https");
            require!(is_encrypted, "AWS_ENDPOINT_URL_STS must be an https:// URL");
        }
        // `object_store` panics on a URL without a scheme.
        name @ ("AWS_CONTAINER_CREDENTIALS_FULL_URI" | "AWS_METADATA_ENDPOINT") => drop(url_variable(name)?),
        _ => {}
    }
    if source.contains(&TOKEN_FILE) {
        let token = variable("AWS_CONTAINER_AUTHORIZATION_TOKEN").map(HeaderValue::try_from).transpose();
        let stray = "AWS_CONTAINER_AUTHORIZATION_TOKEN holds a line break or another stray character";
        fetcher.container_token = token.map_err(|_| Error::argument(stray))?;
    }
    // `object_store` ignores a full URI that comes without a token file. `Fetcher` makes up for an empty one.
    let mut settings = vec![(TOKEN_FILE, "/dev/null".to_owned())];
    settings.extend(source.iter().filter_map(|&name| Some((name, variable(name)?))));
    let store = settings
        .into_iter()
        .try_fold(AmazonS3Builder::new(), |store, (name, value)| {
            Ok(store.with_config(name.to_lowercase().parse()?, value))
        })
        .map(|store| store.with_bucket_name("unused").with_region(region).with_http_connector(fetcher))
        .and_then(|store| store.with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() }).build())
        .map_err(|_| Error::argument(format!("cannot take S3 credentials from {}", source[0])))?;
    Ok(Some(store.credentials().clone()))
}

/// Sends the requests for credentials. `object_store`'s own client would follow redirects with their tokens.
#[derive(Clone, Debug)]
struct Fetcher {
    client: Client,
    container_token: Option<HeaderValue>,
}

impl HttpConnector for Fetcher {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(self.clone()))
    }
}

#[async_trait]
impl HttpService for Fetcher {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let from_file = request.headers_mut().remove(AUTHORIZATION).filter(|token| !token.is_empty());
        let token = from_file.or_else(|| self.container_token.clone());
        request.headers_mut().extend(token.map(|token| (AUTHORIZATION, token)));
        self.client.call(request).await
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_sought_only_where_the_environment_says() {
        let others = ["AWS_REGION", "AWS_ENDPOINT_URL", "AWS_PROFILE", "AWS_ROLE_ARN", "AWS_SESSION_TOKEN", TOKEN_FILE];
        assert_eq!(first_source(|name| others.contains(&name)), None);
    }
}
