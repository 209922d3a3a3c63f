//! The S3 store that the `AWS_*` environment variables describe.
//!
//! Requests are signed here and sent like any other. `AmazonS3::get_opts` would hide the status of
//! a failure, and put the server's answer, which can quote the credentials, into its errors.

use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::{HttpRequest, HttpRequestBody};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::header::{HeaderMap, HeaderValue};
use reqwest::{Certificate, Client};
use url::Url;

use super::client::ClientSettings;
use super::environment::{duration, is_on, url_variable, variable};
use super::failure::{Failure, malformed};
use super::s3_credentials;
use crate::base::error::{Error, ErrorKind, Result, require};
use crate::base::process::PerProcess;

pub(super) struct Store {
    pub client: Client,
    pub attempts: Option<u32>,
    endpoint: Option<Url>,
    region: String,
    is_virtual_hosted: bool,
    requester_pays: bool,
    credentials: Option<AwsCredentialProvider>,
}

impl Store {
    pub fn from_env() -> Result<&'static Self> {
        static STORE: PerProcess<Result<Store>> = PerProcess::new(Store::new);
        STORE.as_ref().map_err(Error::clone)
    }

    fn new() -> Result<Self> {
        let names = ["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"];
        let mut endpoint = names.into_iter().find_map(|name| url_variable(name).transpose()).transpose()?;
        if let Some(endpoint) = &mut endpoint {
            // Requests are signed with the keys, and a password would only end up in the `Host` header.
            let _ = endpoint.set_username("").and(endpoint.set_password(None));
        }
        let attempts = variable("AWS_MAX_ATTEMPTS").map(|text| text.parse().unwrap_or(0));
        require!(attempts != Some(0), "AWS_MAX_ATTEMPTS must be a whole number, and at least 1");
        let region = ["AWS_REGION", "AWS_DEFAULT_REGION"].into_iter().find_map(variable).unwrap_or("us-east-1".into());
        let settings = ClientSettings {
            connect_timeout: duration("AWS_CONNECT_TIMEOUT")?,
            read_timeout: duration("AWS_READ_TIMEOUT")?,
            timeout: duration("AWS_TIMEOUT")?,
            root_certificates: root_certificates()?,
        };
        let client = settings.build()?;
        Ok(Self {
            credentials: if is_on("AWS_SKIP_SIGNATURE") { None } else { s3_credentials::provider(&client, &region)? },
            client,
            attempts,
            endpoint,
            region,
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

    /// The headers that sign a GET. There are none without credentials, which public buckets accept.
    pub async fn signature(&self, url: &Url) -> Result<HeaderMap, Failure> {
        let Some(provider) = &self.credentials else { return Ok(HeaderMap::new()) };
        let credential = provider.get_credential().await.map_err(|_| {
            Failure::passing("cannot get S3 credentials from the service that the AWS_* variables name")
        })?;
        // The authorizer panics on these.
        let sent = [&credential.key_id, &self.region].into_iter().chain(&credential.token);
        if !sent.map(HeaderValue::try_from).all(|value| value.is_ok_and(|value| value.to_str().is_ok())) {
            let message = "the S3 access key, session token or region holds a line break or another stray character";
            return Err(Failure::lasting(ErrorKind::InvalidArgument, message));
        }
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.uri_mut() = url.as_str().parse().map_err(malformed)?;
        let authorizer = AwsAuthorizer::new(&credential, "s3", &self.region).with_request_payer(self.requester_pays);
        let signed = authorizer.try_authorize(&mut request, None);
        signed.map_err(|_| Failure::lasting(ErrorKind::Io, "cannot sign the request"))?;
        Ok(request.into_parts().0.headers)
    }
}

fn root_certificates() -> Result<Vec<Certificate>> {
    let Some(bundle) = variable("AWS_CA_BUNDLE") else { return Ok(Vec::new()) };
    let certificates = std::fs::read(bundle).ok().and_then(|pem| Certificate::from_pem_bundle(&pem).ok());
    certificates.ok_or_else(|| Error::argument("AWS_CA_BUNDLE must name a readable PEM file"))
}
