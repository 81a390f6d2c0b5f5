//! A web server on loopback whose answers the test writes byte by byte.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    thread::JoinHandle,
};

use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub trait Stream: Read + Write {}
impl<S: Read + Write> Stream for S {}

/// One request, and the connection to answer it on.
pub struct Call<'a> {
    pub target: &'a str,
    #[cfg_attr(not(feature = "ship"), expect(dead_code))]
    pub headers: &'a [String],
    /// How many requests for this target came before it.
    pub earlier: usize,
    pub stream: &'a mut dyn Stream,
}

impl Call<'_> {
    /// `head` is a status, and any header lines after it.
    pub fn answer(&mut self, head: &str, body: impl AsRef<[u8]>) -> io::Result<()> {
        self.begin(&format!("{head}\r\nContent-Length: {}", body.as_ref().len()))?;
        self.stream.write_all(body.as_ref())
    }

    pub fn begin(&mut self, head: &str) -> io::Result<()> {
        write!(self.stream, "HTTP/1.1 {head}\r\nConnection: close\r\n\r\n")
    }

    /// Says nothing until the client hangs up.
    pub fn stall(&mut self) -> io::Result<()> {
        self.stream.read(&mut [0]).map(drop)
    }
}

pub struct Server {
    pub url: String,
    /// The target and the header lines of each request.
    requests: Arc<Mutex<Vec<(String, String)>>>,
    stopped: Arc<AtomicBool>,
    listening: Option<JoinHandle<()>>,
}

impl Server {
    pub fn start(answer: impl Fn(&mut Call) -> io::Result<()> + Send + Sync + 'static) -> Self {
        Self::with_tls(None, answer)
    }

    pub fn with_tls(
        tls: Option<Arc<ServerConfig>>,
        answer: impl Fn(&mut Call) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let (requests, stopped) = (Arc::<Mutex<Vec<_>>>::default(), Arc::<AtomicBool>::default());
        let (log, stop) = (requests.clone(), stopped.clone());
        let serve = Arc::new(move |stream: &mut dyn Stream| {
            let lines = BufReader::new(&mut *stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else { return };
            let mut log = log.lock().unwrap();
            let earlier = log.iter().filter(|(known, _)| known == target).count();
            log.push((target.to_owned(), head[1..].join("\n")));
            drop(log);
            // The client is free to hang up.
            let _ = answer(&mut Call { target, headers: &head[1..], earlier, stream })
                .and_then(|()| stream.flush());
        });
        let listening = std::thread::spawn(move || {
            for mut socket in listener.incoming().flatten().take_while(|_| !stop.load(SeqCst)) {
                let (serve, tls) = (serve.clone(), tls.clone());
                std::thread::spawn(move || match tls {
                    Some(tls) => {
                        serve(&mut StreamOwned::new(ServerConnection::new(tls).unwrap(), socket))
                    }
                    None => serve(&mut socket),
                });
            }
        });
        Self { url, requests, stopped, listening: Some(listening) }
    }

    pub fn targets(&self) -> Vec<String> {
        self.requests.lock().unwrap().iter().map(|(target, _)| target.clone()).collect()
    }

    /// The targets of the requests whose headers hold this text.
    pub fn targets_with(&self, text: &str) -> Vec<String> {
        let requests = self.requests.lock().unwrap();
        let matching = requests.iter().filter(|(_, headers)| headers.contains(text));
        matching.map(|(target, _)| target.clone()).collect()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.stopped.store(true, SeqCst);
        if TcpStream::connect(self.url.split_once("://").unwrap().1).is_ok() {
            self.listening.take().unwrap().join().unwrap();
        }
    }
}

/// A server's settings for 127.0.0.1, and its self-signed Ed25519 certificate as PEM.
pub fn certified() -> (Arc<ServerConfig>, String) {
    use base64::Engine;
    use rustls::{SignatureScheme, pki_types::PrivatePkcs8KeyDer};

    fn der(tag: u8, parts: &[&[u8]]) -> Vec<u8> {
        let content = parts.concat();
        let length = u8::try_from(content.len()).unwrap();
        [&[tag][..], if length < 128 { &[] } else { &[0x81] }, &[length], &content].concat()
    }
    let sequence = |parts: &[&[u8]]| der(0x30, parts);
    let ed25519 = sequence(&[&der(6, &[&[43, 101, 112]])]);
    let key = sequence(&[&der(2, &[&[0]]), &ed25519, &der(4, &[&der(4, &[&[7; 32]])])]);
    let key = PrivatePkcs8KeyDer::from(key);
    let signing = rustls::crypto::ring::sign::any_eddsa_type(&key).unwrap();
    let name = sequence(&[&der(0x31, &[&sequence(&[&der(6, &[&[85, 4, 3]]), &der(12, &[b"t"])])])]);
    let address = der(4, &[&sequence(&[&der(0x87, &[&[127, 0, 0, 1]])])]);
    let body = sequence(&[
        &der(0xa0, &[&der(2, &[&[2]])]),
        &der(2, &[&[1]]),
        &ed25519,
        &name,
        &sequence(&[&der(0x17, &[b"200101000000Z"]), &der(0x18, &[b"29991231000000Z"])]),
        &name,
        &signing.public_key().unwrap(),
        &der(0xa3, &[&sequence(&[&sequence(&[&der(6, &[&[85, 29, 17]]), &address])])]),
    ]);
    let signature =
        signing.choose_scheme(&[SignatureScheme::ED25519]).unwrap().sign(&body).unwrap();
    let certificate = sequence(&[&body, &ed25519, &der(3, &[&[0], &signature])]);
    let pem = base64::engine::general_purpose::STANDARD.encode(&certificate);
    #[allow(deprecated, reason = "it is the provider that this crate builds")]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config =
        ServerConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    let config = config
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate.into()], key.into());
    let pem = format!("-----BEGIN CERTIFICATE-----\n{pem}\n-----END CERTIFICATE-----\n");
    (Arc::new(config.unwrap()), pem)
}
