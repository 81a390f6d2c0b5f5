//! Files under a base URL.

mod coding;
mod fetch;
#[cfg(feature = "pack")]
mod range;
mod socket;

use std::{fmt, sync::Arc, sync::OnceLock, time::Duration};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use ureq::{
    http::{HeaderMap, HeaderName, HeaderValue, Uri, header::AUTHORIZATION},
    tls::{Certificate, PemItem},
};

use super::{Bytes, ReadContext, Source, interrupt::InterruptOnDrop};
use crate::base::error::{Error, Result};
use crate::platform::io_threads::DownloadThreads;
use fetch::{Client, Options};

/// The characters that are percent-encoded in a file's path: all that a URL could give a meaning.
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Files from a web server, over HTTP or HTTPS. Needs the feature `http`.
///
/// Every path, also one that a model names, is fetched from under the base URL. Headers and
/// credentials go to the base URL's scheme, host and port alone, wherever the server redirects.
///
/// ```
/// # use hecs_assets::{*, source::HttpSource};
/// let cdn = HttpSource::new("https://cdn.example.com/game/v3")?.with_header("X-Key", "secret")?;
/// let assets = Assets::builder().source("cdn", cdn).build();
/// # Ok::<(), Error>(())
/// ```
pub struct HttpSource {
    options: Options,
    connections: usize,
    /// Made at the first read, when the options can no longer change.
    running: OnceLock<(Arc<Client>, DownloadThreads)>,
}

impl HttpSource {
    /// The files under `base`, which starts with `http://` or `https://`. Its query, such as a
    /// signature, is added to each file's URL.
    ///
    /// # Errors
    /// `Malformed` if `base` is no such URL, or holds a user name or a password.
    pub fn new(base: &str) -> Result<Self> {
        // The URL itself stays out of the message: it may hold a secret.
        let refuse = |cause: &dyn fmt::Display| Error::malformed(cause).context("base URL");
        let base: Uri = base.trim().parse().map_err(|error| refuse(&error))?;
        let (Some("http" | "https"), Some(authority)) = (base.scheme_str(), base.authority())
        else {
            return Err(refuse(&"it must start with http:// or https://"));
        };
        if authority.as_str().contains('@') {
            return Err(refuse(&"give credentials to `with_basic_auth`, not in the URL"));
        }
        let options = Options {
            base,
            headers: HeaderMap::new(),
            timeout: Duration::from_secs(30),
            retries: 3,
            first_delay: Duration::from_millis(250),
            roots: Vec::new(),
        };
        Ok(Self { options, connections: 6, running: OnceLock::new() })
    }

    /// With a header for each request to the base URL's origin.
    ///
    /// # Errors
    /// `Malformed` if HTTP does not allow the name or the value.
    pub fn with_header(mut self, name: &str, value: &str) -> Result<Self> {
        let refuse = |cause: &dyn fmt::Display| {
            Error::malformed(cause).context(format_args!("header {name:?}"))
        };
        let mut value = HeaderValue::from_str(value).map_err(|error| refuse(&error))?;
        value.set_sensitive(true);
        let name = HeaderName::try_from(name).map_err(|error| refuse(&error))?;
        self.options.headers.insert(name, value);
        Ok(self)
    }

    /// With a user name and password for the base URL's origin.
    ///
    /// # Errors
    /// `Malformed` if they make no valid header.
    pub fn with_basic_auth(self, user: &str, password: &str) -> Result<Self> {
        use base64::Engine;
        let pair = base64::engine::general_purpose::STANDARD.encode(format!("{user}:{password}"));
        self.with_header(AUTHORIZATION.as_str(), &format!("Basic {pair}"))
    }

    /// Trusting the certificates in `pem`, in place of the public authorities.
    ///
    /// # Errors
    /// `Malformed` if `pem` is damaged or holds no certificate.
    pub fn with_root_certificates(mut self, pem: &[u8]) -> Result<Self> {
        let items = ureq::tls::parse_pem(pem).filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(Ok(certificate)),
            Ok(_) => None,
            Err(error) => Some(Err(Error::malformed(error))),
        });
        self.options.roots = items.collect::<Result<Vec<Certificate>>>()?;
        if self.options.roots.is_empty() {
            return Err(Error::malformed("there is no PEM certificate in these bytes"));
        }
        Ok(self)
    }

    /// How long the server may stay silent, at any point; 30 s by default. A download that keeps
    /// going may take any time.
    #[must_use]
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.options.timeout = timeout;
        self
    }

    /// How often to try again after a passing fault, and the first pause, which then doubles; 3 and
    /// 250 ms by default. Passing faults are a time-out, a failed name lookup, a refused or broken
    /// connection, and the statuses 408, 429, 500, 502, 503 and 504.
    #[must_use]
    pub fn with_retries(mut self, retries: u32, first_delay: Duration) -> Self {
        self.options.retries = retries;
        self.options.first_delay = first_delay;
        self
    }

    /// How many files are fetched at once, each on a thread of this source; 6 by default.
    #[must_use]
    pub fn with_connections(mut self, connections: usize) -> Self {
        self.connections = connections.max(1);
        self
    }

    fn url_of(&self, file: &str) -> Result<Uri> {
        let base = &self.options.base;
        let (folder, file) =
            (base.path().trim_end_matches('/'), utf8_percent_encode(file, ESCAPED));
        let query = base.query().map(|query| format!("?{query}")).unwrap_or_default();
        fetch::at_path(base, &format!("{folder}/{file}{query}"))
    }
}

impl Source for HttpSource {
    async fn read(&self, file: &str, context: &ReadContext) -> Result<Bytes> {
        let (client, threads) = self.running.get_or_init(|| {
            let client = Client::new(self.options.clone(), self.connections);
            (Arc::new(client), DownloadThreads::start(self.connections))
        });
        let (client, url, context) = (client.clone(), self.url_of(file)?, context.clone());
        let interrupt = InterruptOnDrop::default();
        threads.run(interrupt.wrap(move || client.fetch(&url, &context))).await?
    }

    fn max_open_reads(&self) -> usize {
        self.connections
    }
}

impl fmt::Debug for HttpSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpSource")
            .field("host", &self.options.base.host())
            .finish_non_exhaustive()
    }
}
