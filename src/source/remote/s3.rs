//! The S3 store that the `AWS_*` environment variables describe.
//!
//! Requests are signed here and sent like any other. `AmazonS3::get_opts` would hide the status of
//! a failure, and put the server's answer, which can quote the credentials, into its errors.

use std::sync::LazyLock;

use object_store::aws::{AmazonS3Builder, AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{HttpClient, HttpRequest};
use object_store::{ClientOptions, HeaderValue, RetryConfig};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Certificate;
use url::Url;

use super::client::{Connector, default_options};
use super::failure::{Failure, malformed};
use crate::error::{Error, ErrorKind, Result, require};

/// Without one of these, `object_store` would ask EC2's metadata address, which elsewhere never answers.
const CREDENTIAL_SOURCES: [&[&str]; 5] = [
    &["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"],
    &["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
    &["AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"],
    &["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
    &["AWS_METADATA_ENDPOINT"],
];

pub(super) struct Store {
    pub client: HttpClient,
    pub attempts: Option<u32>,
    endpoint: Option<Url>,
    region: String,
    is_virtual_hosted: bool,
    requester_pays: bool,
    credentials: Option<AwsCredentialProvider>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "true", "on", "yes", "requester"].contains(&&*value.to_lowercase()))
}

/// The `AWS_*` variables, named as `object_store` names its settings.
fn settings() -> impl Iterator<Item = (String, String)> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    names.filter(|name| name.starts_with("AWS_")).filter_map(|name| Some((name.to_lowercase(), variable(&name)?)))
}

impl Store {
    pub fn from_env() -> Result<&'static Self> {
        static STORE: LazyLock<Result<Store>> = LazyLock::new(Store::new);
        STORE.as_ref().map_err(Error::clone)
    }

    fn new() -> Result<Self> {
        let endpoint = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"].into_iter().find_map(|name| {
            let url = Url::parse(&variable(name)?).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
            Some(url.ok_or_else(|| Error::argument(format!("{name} must be an http:// or https:// URL"))))
        });
        let mut endpoint = endpoint.transpose()?;
        if let Some(endpoint) = &mut endpoint {
            // Requests are signed with the keys, and a password would only end up in the `Host` header.
            let _ = endpoint.set_username("").and(endpoint.set_password(None));
        }
        let attempts = variable("AWS_MAX_ATTEMPTS").map(|text| text.parse().unwrap_or(0));
        require!(attempts != Some(0), "AWS_MAX_ATTEMPTS must be a whole number, and at least 1");
        let region = variable("AWS_REGION").or_else(|| variable("AWS_DEFAULT_REGION"));
        let options = options().with_allow_http(endpoint.as_ref().is_some_and(|url| url.scheme() == "http"));
        let connector = Connector { root_certificates: root_certificates()? };
        Ok(Self {
            client: connector.client(&options)?,
            credentials: credentials(options, connector)?,
            attempts,
            endpoint,
            region: region.unwrap_or_else(|| "us-east-1".into()),
            is_virtual_hosted: is_on("AWS_VIRTUAL_HOSTED_STYLE_REQUEST"),
            requester_pays: is_on("AWS_REQUEST_PAYER"),
        })
    }

    pub fn has_credentials(&self) -> bool {
        self.credentials.is_some()
    }

    /// `path` is `bucket/key`, and the key is taken literally.
    pub fn url_of(&self, path: &str) -> Result<Url> {
        const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
        let (bucket, key) = path.split_once('/').unwrap_or((path, ""));
        if bucket.contains([':', '@']) {
            return Err(malformed("S3 credentials belong in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"));
        }
        let is_bucket =
            !bucket.is_empty() && bucket.bytes().all(|it| it.is_ascii_alphanumeric() || b"-._".contains(&it));
        if !is_bucket || key.is_empty() || key.ends_with('/') {
            return Err(malformed("it must name one object, as s3://BUCKET/KEY"));
        }
        if path.split('/').any(|part| part == "." || part == "..") {
            return Err(malformed("a key with `.` or `..` between slashes cannot be asked for"));
        }
        let key = utf8_percent_encode(key, ESCAPED);
        let region = &self.region;
        let url = match (self.endpoint.as_ref().map(|url| url.as_str().trim_end_matches('/')), self.is_virtual_hosted) {
            (Some(endpoint), true) => format!("{endpoint}/{key}"),
            (Some(endpoint), false) => format!("{endpoint}/{bucket}/{key}"),
            (None, true) => format!("https://{bucket}.s3.{region}.amazonaws.com/{key}"),
            (None, false) => format!("https://s3.{region}.amazonaws.com/{bucket}/{key}"),
        };
        Url::parse(&url).map_err(malformed)
    }

    pub async fn sign(&self, request: &mut HttpRequest) -> Result<(), Failure> {
        let Some(provider) = &self.credentials else { return Ok(()) };
        let credential = provider.get_credential().await.map_err(|_| {
            Failure::passing("cannot get S3 credentials from the service that the AWS_* variables name")
        })?;
        // The authorizer panics on these.
        let sent = [&credential.key_id, &self.region].into_iter().chain(&credential.token);
        if !sent.map(HeaderValue::try_from).all(|value| value.is_ok_and(|value| value.to_str().is_ok())) {
            let message = "the S3 access key, session token or region holds a line break or another stray character";
            return Err(Failure::lasting(ErrorKind::InvalidArgument, message));
        }
        let authorizer = AwsAuthorizer::new(&credential, "s3", &self.region).with_request_payer(self.requester_pays);
        authorizer.try_authorize(request, None).map_err(|_| Failure::lasting(ErrorKind::Io, "cannot sign the request"))
    }
}

fn options() -> ClientOptions {
    let known = settings().filter_map(|(name, value)| Some((name.strip_prefix("aws_")?.parse().ok()?, value)));
    known.fold(default_options(), |options, (key, value)| options.with_config(key, value))
}

fn root_certificates() -> Result<Vec<Certificate>> {
    let Some(bundle) = variable("AWS_CA_BUNDLE") else { return Ok(Vec::new()) };
    let certificates = std::fs::read(bundle).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
    certificates.ok_or_else(|| Error::argument("AWS_CA_BUNDLE must name a readable PEM file"))
}

fn names_credentials(is_set: impl Fn(&&str) -> bool) -> bool {
    CREDENTIAL_SOURCES.iter().any(|names| names.iter().all(&is_set))
}

/// `None` for unsigned requests, which public buckets accept.
fn credentials(options: ClientOptions, connector: Connector) -> Result<Option<AwsCredentialProvider>> {
    let is_set = |name: &&str| variable(name).is_some();
    require!(
        is_set(&"AWS_ACCESS_KEY_ID") == is_set(&"AWS_SECRET_ACCESS_KEY"),
        "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither"
    );
    if is_on("AWS_SKIP_SIGNATURE") || !names_credentials(is_set) {
        return Ok(None);
    }
    let known = settings().filter_map(|(name, value)| Some((name.parse().ok()?, value)));
    let store = known
        .fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value))
        .with_bucket_name("unused")
        .with_client_options(options)
        .with_retry(RetryConfig { max_retries: 2, ..RetryConfig::default() })
        .with_http_connector(connector)
        .build()
        .map_err(|_| Error::argument("one of the AWS_* environment variables has a value that is not understood"))?;
    Ok(Some(store.credentials().clone()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_sought_only_where_the_environment_says() {
        let with = |set: &[&str]| names_credentials(|name| set.contains(name));
        assert!(!with(&[]) && !with(&["AWS_REGION", "AWS_ENDPOINT_URL", "AWS_PROFILE"]));
        assert!(!with(&["AWS_ROLE_ARN"]) && !with(&["AWS_CONTAINER_CREDENTIALS_FULL_URI"]));
        assert!(with(&["AWS_ROLE_ARN", "AWS_WEB_IDENTITY_TOKEN_FILE"]) && with(&["AWS_METADATA_ENDPOINT"]));
    }
}
