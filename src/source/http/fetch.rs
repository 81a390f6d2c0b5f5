//! One download: its redirects, its body and its retries.

use std::{
    io::{self, Read},
    net::IpAddr,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use rustls::crypto::{CryptoProvider, ring};
use ureq::{
    Agent, Body,
    http::{HeaderMap, Response, Uri, header},
    tls::{Certificate, RootCerts, TlsConfig},
};

use crate::base::error::{Error, ErrorKind, Result};
use crate::source::{Bytes, ReadContext};

const MAX_REDIRECTS: usize = 10;
/// Bounds the pause between tries, whatever the server asks for.
const MAX_DELAY: Duration = Duration::from_secs(30);
const CANCEL_CHECK: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub(super) struct Options {
    pub base: Uri,
    pub headers: HeaderMap,
    pub timeout: Duration,
    pub retries: u32,
    pub first_delay: Duration,
    pub roots: Vec<Certificate<'static>>,
}

/// The body, and for a range, the `Content-Range` header.
type Answer = (Bytes, Option<String>);

enum Fault {
    /// Worth another try, after at least this long.
    Passing(Error, Duration),
    Lasting(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Lasting(error)
    }
}

impl From<ureq::Error> for Fault {
    fn from(error: ureq::Error) -> Self {
        use io::ErrorKind::*;
        let passing = |cause: &dyn std::fmt::Display| {
            Self::Passing(Error::new(ErrorKind::Io, cause), Duration::ZERO)
        };
        match &error {
            ureq::Error::Timeout(_) => passing(&"timed out waiting for the server"),
            ureq::Error::ConnectionFailed => passing(&error),
            ureq::Error::Io(cause) => match cause.kind() {
                UnexpectedEof => passing(&"the connection was closed before the file's end"),
                ConnectionRefused | ConnectionReset | ConnectionAborted | BrokenPipe | TimedOut
                | NetworkUnreachable | HostUnreachable | NetworkDown => passing(cause),
                _ => Self::Lasting(Error::new(ErrorKind::Io, cause)),
            },
            _ => Self::Lasting(Error::new(ErrorKind::Io, error)),
        }
    }
}

pub(super) struct Client {
    agent: Agent,
    options: Options,
}

impl Client {
    pub fn new(options: Options, connections: usize) -> Self {
        // The program's own choice goes first; it may want key exchange that ring lacks.
        #[allow(deprecated, reason = "ring builds in a fraction of the time of the alternative")]
        let provider = CryptoProvider::get_default()
            .cloned()
            .unwrap_or_else(|| Arc::new(ring::default_provider()));
        let mut tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
        if !options.roots.is_empty() {
            tls = tls.root_certs(RootCerts::new_with_certs(&options.roots));
        }
        let timeout = Some(options.timeout);
        let mut config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            // Followed here instead, to keep the headers from other origins.
            .max_redirects(0)
            .max_idle_connections(connections)
            .max_idle_connections_per_host(connections)
            .timeout_resolve(timeout)
            .timeout_connect(timeout)
            .timeout_per_read(timeout)
            .timeout_per_write(timeout);
        if is_this_machine(&options.base) {
            config = config.proxy(None);
        }
        Self { agent: config.build().new_agent(), options }
    }

    /// Breaks the downloads that are under way.
    pub fn shut_down(&self) {
        self.agent.clone().shutdown();
    }

    pub fn fetch(&self, url: &Uri, context: &ReadContext) -> Result<Bytes> {
        self.fetch_range(url, None, context).map(|(bytes, _)| bytes)
    }

    /// A range of the file, which must not be empty, or else all of it.
    pub fn fetch_range(
        &self,
        url: &Uri,
        range: Option<&Range<u64>>,
        context: &ReadContext,
    ) -> Result<Answer> {
        let (mut tries, mut delay) = (1, self.options.first_delay);
        loop {
            let asked = match self.try_once(url, range, context) {
                Ok(answer) => return Ok(answer),
                Err(Fault::Passing(_, asked)) if tries <= self.options.retries => asked,
                Err(Fault::Passing(error, _)) if tries > 1 => {
                    return Err(Error::new(error.kind(), format_args!("{error} ({tries} tries)")));
                }
                Err(Fault::Passing(error, _) | Fault::Lasting(error)) => return Err(error),
            };
            let until = Instant::now() + delay.max(asked).min(MAX_DELAY);
            while let Some(left) = until.checked_duration_since(Instant::now()) {
                check_cancelled(context)?;
                std::thread::sleep(left.min(CANCEL_CHECK));
            }
            (tries, delay) = (tries.saturating_add(1), delay.saturating_mul(2));
        }
    }

    fn try_once(
        &self,
        url: &Uri,
        range: Option<&Range<u64>>,
        context: &ReadContext,
    ) -> Result<Answer, Fault> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            check_cancelled(context)?;
            let mut request = self.agent.get(&url);
            if origin(&url) == origin(&self.options.base) {
                for (name, value) in &self.options.headers {
                    request = request.header(name, value);
                }
            }
            if let Some(range) = range {
                request = request
                    .header(header::RANGE, format!("bytes={}-{}", range.start, range.end - 1));
            }
            let response = request.call()?;
            let text_of = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let status = response.status();
            let answered = |kind| Error::new(kind, format_args!("the server answered {status}"));
            match (status.as_u16(), text_of(header::LOCATION)) {
                (206, _) if range.is_some() => {
                    let part = text_of(header::CONTENT_RANGE).map(str::to_owned);
                    return Ok((read_body(response, context)?, part));
                }
                (200 | 203 | 204, _) if range.is_some() => {
                    return Err(Error::unsupported("the server does not serve ranges").into());
                }
                (200 | 203 | 204, _) => return Ok((read_body(response, context)?, None)),
                (301 | 302 | 303 | 307 | 308, Some(location)) => url = redirect(&url, location)?,
                (404 | 410, _) => return Err(answered(ErrorKind::NotFound).into()),
                (408 | 429 | 500 | 502 | 503 | 504, _) => {
                    let seconds = text_of(header::RETRY_AFTER).and_then(|text| text.parse().ok());
                    let asked = Duration::from_secs(seconds.unwrap_or(0));
                    return Err(Fault::Passing(answered(ErrorKind::Io), asked));
                }
                _ => return Err(answered(ErrorKind::Io).into()),
            }
        }
        let cause = format_args!("the server redirected more than {MAX_REDIRECTS} times");
        Err(Error::new(ErrorKind::Io, cause).into())
    }
}

fn read_body(response: Response<Body>, context: &ReadContext) -> Result<Bytes, Fault> {
    let total = response.body().content_length();
    context.limits().check_file_bytes(total.unwrap_or(0))?;
    // The buffer grows with what arrives, not with what the server promises.
    let (mut reader, mut bytes) = (response.into_body().into_reader(), Vec::new());
    let mut chunk = vec![0; 64 << 10];
    loop {
        check_cancelled(context)?;
        context.report_progress(bytes.len() as u64, total);
        let length = reader.read(&mut chunk).map_err(ureq::Error::from)?;
        if length == 0 {
            bytes.shrink_to_fit();
            return Ok(bytes.into());
        }
        context.limits().check_file_bytes((bytes.len() + length) as u64)?;
        bytes.extend_from_slice(&chunk[..length]);
    }
}

fn check_cancelled(context: &ReadContext) -> Result<()> {
    if context.is_cancelled() { Err(Error::cancelled()) } else { Ok(()) }
}

fn origin(url: &Uri) -> (bool, Option<String>, u16) {
    let secure = url.scheme_str() == Some("https");
    let port = url.port_u16().unwrap_or(if secure { 443 } else { 80 });
    (secure, url.host().map(str::to_ascii_lowercase), port)
}

/// A proxy from the environment cannot reach such a server.
fn is_this_machine(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// The URL with the origin of `url`, and this path and query.
pub(super) fn at_path(url: &Uri, path: &str) -> Result<Uri> {
    let mut parts = url.clone().into_parts();
    parts.path_and_query = Some(path.parse().map_err(Error::malformed)?);
    Uri::from_parts(parts).map_err(Error::malformed)
}

/// Where a `Location` header leads from `from`.
fn redirect(from: &Uri, location: &str) -> Result<Uri> {
    let refuse =
        |cause: &str| Error::new(ErrorKind::Io, format_args!("the server redirected {cause}"));
    let location = location.split('#').next().unwrap_or_default().replace(' ', "%20");
    let has_scheme = location.split(['/', '?']).next().is_some_and(|first| first.contains(':'));
    let to = if has_scheme {
        location.parse().ok()
    } else if location.starts_with("//") {
        format!("{}:{location}", from.scheme_str().unwrap_or_default()).parse().ok()
    } else {
        at_path(from, &merge(from.path(), &location)).ok()
    };
    let to: Uri = to.ok_or_else(|| refuse("to something that is no URL"))?;
    match (from.scheme_str(), to.scheme_str()) {
        (_, Some("https")) | (Some("http"), Some("http")) => Ok(to),
        (_, Some("http")) => Err(refuse("from HTTPS to plain HTTP")),
        _ => Err(refuse("to a URL that is not HTTP")),
    }
}

/// The path and query that a relative reference means, by RFC 3986, section 5.2.
fn merge(base: &str, reference: &str) -> String {
    let (path, query) = reference.split_at(reference.find('?').unwrap_or(reference.len()));
    if path.is_empty() {
        return format!("{base}{query}");
    }
    let mut segments: Vec<_> = base.split('/').skip(1).collect();
    segments.truncate(if path.starts_with('/') { 0 } else { segments.len().saturating_sub(1) });
    for segment in path.strip_prefix('/').unwrap_or(path).split('/') {
        match segment {
            "." => {}
            ".." => drop(segments.pop()),
            name => segments.push(name),
        }
    }
    format!("/{}{query}", segments.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_is_read_from_where_it_was_given() {
        let from: Uri = "https://a.test/x/y/z.glb?old".parse().unwrap();
        let to = |location| redirect(&from, location).map(|url| url.to_string());
        assert_eq!(to("w.glb").unwrap(), "https://a.test/x/y/w.glb");
        assert_eq!(
            to("../w w.glb?u=http://b/#top").unwrap(),
            "https://a.test/x/w%20w.glb?u=http://b/"
        );
        assert_eq!(to("/w.glb").unwrap(), "https://a.test/w.glb");
        assert_eq!(to("?new").unwrap(), "https://a.test/x/y/z.glb?new");
        assert_eq!(to("//b.test/w").unwrap(), "https://b.test/w");
        let refused = |location| to(location).unwrap_err().to_string();
        assert_eq!(refused("http://a.test/"), "the server redirected from HTTPS to plain HTTP");
        assert_eq!(refused("ftp://a.test/"), "the server redirected to a URL that is not HTTP");
    }

    #[test]
    fn an_origin_is_scheme_host_and_port() {
        let of = |url: &str| origin(&url.parse().unwrap());
        assert_eq!(of("https://A.test/x"), of("https://a.test:443/y"));
        for other in ["http://a.test:443", "https://a.test:444", "https://b.a.test"] {
            assert_ne!(of("https://a.test"), of(other));
        }
    }
}
