//! An HTTP server on loopback that counts what it sends, and can be slow or faulty. The benchmark uses it too.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

pub struct Request {
    /// Counts from 0 since the last `behave`.
    pub number: usize,
    /// The request line and the headers, as sent.
    pub head: String,
}

#[derive(Clone, Copy, Debug)]
pub enum Answer {
    Normal,
    After(Duration),
    /// With a body that quotes the request, as S3 does for a bad signature.
    Status(u16),
    HangUp,
    CutShort,
    /// Nothing, until the client leaves.
    Silence,
    IgnoringRange,
    AtMost(u64),
    WrongRange,
    /// A status with these header lines, and this body.
    Reply(u16, &'static str, &'static str),
    /// This file, whatever was asked for, with these header lines in place of its entity tag.
    File(&'static str, &'static str),
    /// `Content-Range` ends in `/*`, and only a refused range may state the length.
    HidingLength {
        also_in_refusals: bool,
    },
}

impl Answer {
    pub fn with_header(status: u16, name: &str, value: &str) -> Self {
        Self::Reply(status, format!("{name}: {value}\r\n").leak(), "")
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Traffic {
    pub connections: usize,
    pub requests: usize,
    pub bytes: u64,
}

type Behaviour = Box<dyn Fn(&Request) -> Answer + Send>;

struct Shared {
    root: PathBuf,
    state: Mutex<(Behaviour, Traffic)>,
    is_stopped: AtomicBool,
}

pub struct Server {
    pub address: SocketAddr,
    shared: Arc<Shared>,
}

impl Server {
    pub fn start(root: &Path) -> Self {
        // The crate remembers how each server has behaved, so none may get the port of an earlier one.
        static PORTS: Mutex<BTreeSet<u16>> = Mutex::new(BTreeSet::new());
        let is_new = |listener: &TcpListener| PORTS.lock().unwrap().insert(listener.local_addr().unwrap().port());
        let listener = std::iter::repeat_with(|| TcpListener::bind("127.0.0.1:0").unwrap()).find(is_new).unwrap();
        let state = Mutex::new((Box::new(|_: &Request| Answer::Normal) as Behaviour, Traffic::default()));
        let shared = Arc::new(Shared { root: root.into(), state, is_stopped: false.into() });
        let server = Self { address: listener.local_addr().unwrap(), shared: shared.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten().take_while(|_| !shared.is_stopped.load(Ordering::SeqCst)) {
                let shared = shared.clone();
                thread::spawn(move || shared.serve(stream));
            }
        });
        server
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}/{path}", self.address)
    }

    /// Also starts the counts afresh.
    pub fn behave(&self, behaviour: impl Fn(&Request) -> Answer + Send + 'static) {
        *self.shared.state.lock().unwrap() = (Box::new(behaviour), Traffic::default());
    }

    pub fn traffic(&self) -> Traffic {
        self.shared.state.lock().unwrap().1
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.shared.is_stopped.store(true, Ordering::SeqCst);
        // Wakes the listener.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn serve(&self, mut stream: TcpStream) -> io::Result<()> {
        stream.set_nodelay(true)?;
        self.state.lock().unwrap().1.connections += 1;
        let mut reader = BufReader::new(stream.try_clone()?);
        loop {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                if reader.read_line(&mut head)? == 0 || self.is_stopped.load(Ordering::SeqCst) {
                    return Ok(());
                }
            }
            let answer = {
                let (behaviour, traffic) = &mut *self.state.lock().unwrap();
                traffic.requests += 1;
                behaviour(&Request { number: traffic.requests - 1, head: head.clone() })
            };
            match answer {
                Answer::HangUp => return Ok(()),
                Answer::Silence => continue,
                Answer::After(delay) => thread::sleep(delay),
                _ => {}
            }
            let (status, headers, body) = self.respond(&head, answer)?;
            self.state.lock().unwrap().1.bytes += body.len() as u64;
            let head = format!("HTTP/1.1 {status} -\r\ncontent-length: {}\r\n{headers}\r\n", body.len());
            stream.write_all(head.as_bytes())?;
            if matches!(answer, Answer::CutShort) {
                return stream.write_all(&body[..body.len() / 2]);
            }
            stream.write_all(&body)?;
        }
    }

    fn respond(&self, head: &str, answer: Answer) -> io::Result<(u16, String, Vec<u8>)> {
        if let Answer::Status(status) = answer {
            return Ok((status, String::new(), format!("<Error><Code>Refused</Code>{head}</Error>").into()));
        }
        if let Answer::Reply(status, headers, body) = answer {
            return Ok((status, headers.into(), body.into()));
        }
        let target = match answer {
            Answer::File(name, _) => name,
            _ => head.split([' ', '?']).nth(1).unwrap_or_default(),
        };
        let path = percent_encoding::percent_decode_str(target).decode_utf8_lossy();
        let Ok(file) = File::open(self.root.join(path.trim_start_matches('/'))) else {
            return Ok((404, String::new(), Vec::new()));
        };
        let metadata = file.metadata()?;
        let len = metadata.len();
        let mut headers = match answer {
            Answer::File(_, headers) => headers.into(),
            _ => format!("etag: \"{}-{}\"\r\n", metadata.ino(), metadata.mtime_nsec()),
        };
        let range = head.lines().find_map(|line| line.strip_prefix("range: bytes=")?.split_once('-'));
        let range = range.map(|(first, last)| (first.parse::<u64>().unwrap(), last.parse::<u64>().unwrap() + 1));
        let (status, start, end) = match (range, answer) {
            (None, _) | (_, Answer::IgnoringRange) => (200, 0, len),
            (Some((start, _)), Answer::HidingLength { also_in_refusals: false }) if start >= len => {
                return Ok((416, format!("content-range: bytes */{len}\r\n"), Vec::new()));
            }
            (Some((start, _)), _) if start >= len => return Ok((416, String::new(), Vec::new())),
            (Some((start, end)), Answer::AtMost(most)) => (206, start, end.min(start + most).min(len)),
            (Some((start, end)), Answer::WrongRange) => (206, start + 1, end.min(len)),
            (Some((start, end)), _) => (206, start, end.min(len)),
        };
        if status == 206 {
            let len = if matches!(answer, Answer::HidingLength { .. }) { "*".into() } else { len.to_string() };
            headers += &format!("content-range: bytes {start}-{}/{len}\r\n", end - 1);
        }
        let mut body = vec![0; (end - start) as usize];
        file.read_exact_at(&mut body, start)?;
        Ok((status, headers, body))
    }
}
