//! Files under a base URL.

#[cfg(feature = "pack")]
mod range;

use std::{fmt, time::Duration};

use super::{Bytes, ReadContext, Sidecar, Source};
use crate::base::error::{ErrorKind, Result};
use crate::platform::{http::Server, text};

/// Files from a web server, over HTTP or HTTPS. Needs the feature `http`.
///
/// Every path, also one that a model names, is fetched from under the base URL. Headers and
/// credentials go to the base URL's scheme, host and port alone, wherever the server redirects.
/// In a browser the requests are made with `fetch`, and the server must allow them by CORS.
///
/// ```
/// # use hecs_assets::{*, source::HttpSource};
/// let cdn = HttpSource::new("https://cdn.example.com/game/v3")?.with_header("X-Key", "secret")?;
/// let assets = Assets::builder().source("cdn", cdn).build();
/// # Ok::<(), Error>(())
/// ```
pub struct HttpSource(pub(crate) Server);

impl HttpSource {
    /// The files under `base`, which starts with `http://` or `https://`. Its query, such as a
    /// signature, is added to each file's URL. In a browser, `base` may be relative to the page.
    ///
    /// # Errors
    /// `Malformed` if `base` is no such URL, or holds a user name or a password.
    pub fn new(base: &str) -> Result<Self> {
        Server::new(base).map(Self)
    }

    /// With a header for each request to the base URL's origin.
    ///
    /// # Errors
    /// `Malformed` if HTTP does not allow the name or the value.
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self> {
        let set = self.0.set_header(name, value);
        set.map_err(|error| error.context(format_args!("header {name:?}")))?;
        Ok(self)
    }

    /// With a user name and password for the base URL's origin.
    ///
    /// # Errors
    /// `Malformed` if they make no valid header.
    pub fn with_basic_auth(self, user: &str, password: &str) -> Result<Self> {
        use base64::Engine;
        let pair = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
        self.with_header("authorization", &format!("Basic {pair}"))
    }

    /// In a browser, sends the base URL its cookies even if it has another origin than the page. The
    /// server must allow that by CORS. The desktop has no cookies, and this changes nothing there.
    #[must_use]
    pub fn with_cookies(mut self) -> Self {
        self.0.policy_mut().cookies = true;
        self
    }

    /// Trusting the certificates in `pem`, in place of the public authorities.
    ///
    /// # Errors
    /// `Malformed` if `pem` is damaged or holds no certificate. `Unsupported` in a browser, which
    /// decides that by itself.
    pub fn with_root_certificates(mut self, pem: &[u8]) -> Result<Self> {
        self.0.set_root_certificates(pem)?;
        Ok(self)
    }

    /// How long the server may stay silent, at any point; 30 s by default. A download that keeps
    /// going may take any time.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.0.policy_mut().timeout = timeout;
        self
    }

    /// How often to try again after a transient fault, and the first pause, which then doubles; 3 and
    /// 250 ms by default. Transient faults are a time-out, a failed name lookup, a refused or broken
    /// connection, and the statuses 408, 429, 500, 502, 503 and 504.
    #[must_use]
    pub fn with_retries(mut self, retries: u32, first_delay: Duration) -> Self {
        self.0.policy_mut().retries = retries;
        self.0.policy_mut().first_delay = first_delay;
        self
    }

    /// How many files are fetched at once; 6 by default. On the desktop each has a thread.
    #[must_use]
    pub fn with_connections(mut self, connections: usize) -> Self {
        self.0.policy_mut().connections = connections.max(1);
        self
    }

    /// Like [`Source::sidecar`], without blocking.
    pub(super) async fn fetch_sidecar(&self, file: &str) -> Result<Option<Sidecar>> {
        let answer = self.0.fetch_if_present(&Sidecar::name_for(file), &Sidecar::limits()).await;
        sidecar_in(file, answer)
    }
}

/// Some servers answer every path with the same file or page, which is then no sidecar.
fn sidecar_in(file: &str, answer: Result<Option<Vec<u8>>>) -> Result<Option<Sidecar>> {
    Sidecar::read_with(file, |_| match answer {
        Ok(Some(body)) if text::decode(&body).0.contains("sidecar\"") => Ok(Some(body.into())),
        Err(error) if error.kind() != ErrorKind::TooLarge => Err(error),
        _ => Ok(None),
    })
}

impl Source for HttpSource {
    async fn read(&self, file: &str, context: &ReadContext) -> Result<Bytes> {
        self.0.read(file, context).await.map(Bytes::from)
    }

    fn sidecar(&self, file: &str) -> Result<Option<Sidecar>> {
        sidecar_in(file, self.0.read_if_present(&Sidecar::name_for(file), &Sidecar::limits()))
    }

    fn max_open_reads(&self) -> usize {
        self.0.policy().connections
    }

    fn refresh(&self) {
        self.0.forget_cached();
    }
}

impl fmt::Debug for HttpSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpSource").field("host", &self.0.host()).finish_non_exhaustive()
    }
}
