//! A real S3 server on loopback: the SeaweedFS binary that `TCH_VIDEO_TEST_WEED` names.

use std::fs::File;
use std::io::Write;
use std::net::TcpListener;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AwsAuthorizer, AwsCredential};
use object_store::client::{HttpConnector, HttpRequest, ReqwestConnector};
use object_store::signer::Signer;
use object_store::{ClientOptions, ObjectStoreExt};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use super::is_in_process_with;

const KEY_ID: &str = "HUSHID";
const KEY: &str = "HUSHKEY";

pub struct Seaweed {
    process: Child,
    folder: TempDir,
    ports: Vec<u16>,
    store: AmazonS3,
    runtime: Runtime,
}

fn free_ports<const N: usize>() -> [u16; N] {
    [(); N].map(|()| TcpListener::bind("127.0.0.1:0").unwrap()).map(|listener| listener.local_addr().unwrap().port())
}

impl Seaweed {
    /// A server with the empty bucket `data`, in a process whose environment points at it.
    /// `None` where the test has nothing left to do.
    pub fn start() -> Option<Self> {
        let Some(binary) = std::env::var_os("TCH_VIDEO_TEST_WEED") else {
            // Not `eprintln`, which the test harness hides.
            let _ = writeln!(std::io::stderr(), "skipped: set TCH_VIDEO_TEST_WEED to SeaweedFS's `weed` binary");
            return None;
        };
        let endpoint = format!("http://127.0.0.1:{}", free_ports::<1>()[0]);
        let variables =
            [("AWS_ENDPOINT_URL", &*endpoint), ("AWS_ACCESS_KEY_ID", KEY_ID), ("AWS_SECRET_ACCESS_KEY", KEY)];
        is_in_process_with(&variables)
            .then(|| Self::spawn(binary.as_ref(), &std::env::var("AWS_ENDPOINT_URL").unwrap()))
    }

    fn spawn(binary: &Path, endpoint: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let identities = serde_json::json!({"identities": [{
            "name": "test", "credentials": [{"accessKey": KEY_ID, "secretKey": KEY}], "actions": ["Admin"],
        }]});
        std::fs::write(folder.path().join("s3.json"), identities.to_string()).unwrap();
        let options = "server -ip=127.0.0.1 -ip.bind=127.0.0.1 -master.telemetry=false -dir=. \
            -master.volumeSizeLimitMB=64 -volume.max=20 -volume.minFreeSpace=0 -filer.localSocket=filer.sock \
            -s3 -s3.config=s3.json -s3.localSocket=s3.sock -s3.port.iceberg=0";
        let services =
            "master.port master.port.grpc volume.port volume.port.grpc filer.port filer.port.grpc s3.port.grpc";
        let s3_port: u16 = endpoint.rsplit(':').next().unwrap().parse().unwrap();
        let ports: Vec<u16> = free_ports::<8>().into_iter().filter(|&port| port != s3_port).take(7).collect();
        let log = File::create(folder.path().join("log")).unwrap();
        let process = Command::new(binary)
            .args(options.split_whitespace())
            .args(services.split(' ').zip(&ports).map(|(name, port)| format!("-{name}={port}")))
            .arg(format!("-s3.port={s3_port}"))
            .env_clear()
            .current_dir(folder.path())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        let store = AmazonS3Builder::from_env().with_bucket_name("data").with_allow_http(true).build().unwrap();
        let mut server = Self { process, folder, ports, store, runtime: Runtime::new().unwrap() };
        server.create_bucket(endpoint);
        server
    }

    /// Tries until the server is up.
    fn create_bucket(&mut self, endpoint: &str) {
        let client = ReqwestConnector::default().connect(&ClientOptions::new().with_allow_http(true)).unwrap();
        let credential = AwsCredential { key_id: KEY_ID.into(), secret_key: KEY.into(), token: None };
        for _ in 0..600 {
            let mut request = HttpRequest::new(Vec::new().into());
            *request.method_mut() = "PUT".parse().unwrap();
            *request.uri_mut() = format!("{endpoint}/data").parse().unwrap();
            AwsAuthorizer::new(&credential, "s3", "us-east-1").try_authorize(&mut request, None).unwrap();
            if self.runtime.block_on(client.execute(request)).is_ok_and(|response| response.status().is_success()) {
                return;
            }
            if self.process.try_wait().unwrap().is_some() {
                break;
            }
            std::thread::sleep(Duration::from_millis(200));
        }
        panic!("SeaweedFS did not start:\n{}", std::fs::read_to_string(self.folder.path().join("log")).unwrap());
    }

    pub fn put(&self, key: &str, file: &Path) {
        let key = object_store::path::Path::parse(key).unwrap();
        self.runtime.block_on(self.store.put(&key, std::fs::read(file).unwrap().into())).unwrap();
    }

    pub fn presign(&self, key: &str) -> String {
        let key = object_store::path::Path::parse(key).unwrap();
        let url = self.store.signed_url("GET".parse().unwrap(), &key, Duration::from_secs(3600));
        self.runtime.block_on(url).unwrap().into()
    }
}

impl Drop for Seaweed {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
        // It has no option for where these go.
        for (service, port) in [("master", 1), ("volume", 3), ("filer", 5), ("s3", 6)] {
            let _ = std::fs::remove_file(format!("/tmp/seaweedfs-{service}-grpc-{}.sock", self.ports[port]));
        }
    }
}
