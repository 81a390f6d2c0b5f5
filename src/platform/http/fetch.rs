//! One download: its redirects and its body.

use std::{
    io::{self, Read},
    net::IpAddr,
    ops::Range,
    sync::Arc,
    time::Duration,
};

use percent_encoding::{AsciiSet, CONTROLS, percent_encode};
use rustls::crypto::{CryptoProvider, ring};
use ureq::{
    Agent, Body,
    http::{HeaderMap, Response, Uri, header},
    tls::{Certificate, RootCerts, TlsConfig},
    unversioned::transport::{ConnectProxyConnector, Connector, RustlsConnector},
};

use super::{
    coding::Coding,
    socket::{NameResolver, TcpConnector},
};
use crate::base::error::{Error, ErrorKind, Result};
use crate::platform::{
    clock::{Date, current_date},
    download::{Policy, cut_short, encoded_range, no_ranges, status_error, timed_out},
    interrupt,
    recipient::Recipient,
};

const MAX_REDIRECTS: usize = 10;
/// A longer time-out is as good as none, and could overflow the clock.
const LONGEST_TIMEOUT: Duration = Duration::from_secs(365 * 24 * 3600);
/// What servers leave unescaped in a `Location`, and a URL may not hold. All but ASCII is escaped
/// too.
const NOT_IN_URLS: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`');

#[derive(Clone)]
pub(super) struct Options {
    pub base: Uri,
    pub headers: HeaderMap,
    pub policy: Policy,
    pub roots: Vec<Certificate<'static>>,
}

/// The body, and for a range, the `Content-Range` header.
type Answer = (Vec<u8>, Option<String>);

/// Our error for one of the client's, transient if another try may succeed.
fn failure(error: ureq::Error) -> Error {
    match error {
        ureq::Error::Timeout(_) => timed_out(),
        ureq::Error::ConnectionFailed | ureq::Error::HostNotFound => Error::transient(error),
        ureq::Error::Io(cause) => match cause.kind() {
            io::ErrorKind::UnexpectedEof => cut_short(),
            // Only the server can say that a file is missing.
            io::ErrorKind::NotFound => Error::new(ErrorKind::Io, cause),
            _ => cause.into(),
        },
        _ => Error::new(ErrorKind::Io, error),
    }
}

pub(super) struct Client {
    agent: Agent,
    options: Options,
}

impl Client {
    pub fn new(options: Options) -> Self {
        let Policy { timeout, connections, .. } = options.policy;
        // The program's own choice goes first; it may want key exchange that ring lacks.
        #[allow(deprecated, reason = "ring builds in a fraction of the time of the alternative")]
        let provider = CryptoProvider::get_default()
            .cloned()
            .unwrap_or_else(|| Arc::new(ring::default_provider()));
        let mut tls = TlsConfig::builder().unversioned_rustls_crypto_provider(provider);
        if !options.roots.is_empty() {
            tls = tls.root_certs(RootCerts::new_with_certs(&options.roots));
        }
        let timeout = Some(timeout.min(LONGEST_TIMEOUT));
        let mut config = Agent::config_builder()
            .tls_config(tls.build())
            .http_status_as_error(false)
            // A server that compresses as it sends tells no size, and so no progress.
            .accept_encoding("identity")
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
        let connector =
            ().chain(ConnectProxyConnector::default())
                .chain(TcpConnector)
                .chain(RustlsConnector::default());
        Self { agent: Agent::with_parts(config.build(), connector, NameResolver), options }
    }

    /// A range of the file, which must not be empty, or else all of it. This is one try: a transient
    /// error says how often to try again.
    pub fn fetch(
        &self,
        url: &Uri,
        range: Option<&Range<u64>>,
        recipient: &impl Recipient,
    ) -> Result<Answer> {
        let of_load = recipient.clone();
        interrupt::with_cancel_check(
            move || of_load.is_cancelled(),
            || {
                self.follow_redirects(url, range, recipient).or_else(|error| {
                    check_cancelled()?;
                    let Policy { retries, first_delay, .. } = self.options.policy;
                    Err(error.with_retries(retries, first_delay))
                })
            },
        )
    }

    /// Stores a file at `url`, which has the base URL's origin. No redirect is followed.
    #[cfg(feature = "ship")]
    pub fn put(&self, url: &Uri, bytes: &[u8]) -> Result<()> {
        let mut request = self.agent.put(url).content_type("application/octet-stream");
        for (name, value) in &self.options.headers {
            request = request.header(name, value);
        }
        let status = request.send(bytes).map_err(failure)?.status();
        let cause = format_args!("the server answered {status}");
        match status.as_u16() {
            200..300 => Ok(()),
            413 => Err(Error::new(ErrorKind::TooLarge, cause)),
            408 | 429 | 502 | 503 | 504 => Err(Error::transient(cause)),
            _ => Err(Error::new(ErrorKind::Io, cause)),
        }
    }

    fn follow_redirects(
        &self,
        url: &Uri,
        range: Option<&Range<u64>>,
        recipient: &impl Recipient,
    ) -> Result<Answer> {
        let mut url = url.clone();
        for _ in 0..=MAX_REDIRECTS {
            check_cancelled()?;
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
            let response = request.call().map_err(failure)?;
            let text_of = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
            let status = response.status();
            let location = response.headers().get(header::LOCATION);
            match (status.as_u16(), location.map(|value| value.as_bytes())) {
                (206, _) if range.is_some() => {
                    if let Some(coding) = Coding::all_of(response.headers())?.first() {
                        return Err(encoded_range(coding.name()));
                    }
                    let part = text_of(header::CONTENT_RANGE).map(str::to_owned);
                    return Ok((read_body(response, recipient)?, part));
                }
                (200 | 203 | 204, _) if range.is_some() => {
                    return Err(no_ranges());
                }
                (200 | 203 | 204, _) => return Ok((read_body(response, recipient)?, None)),
                (301 | 302 | 303 | 307 | 308, Some(location)) => url = redirect(&url, location)?,
                (400..=405, _) if recipient.is_optional() => {
                    return Err(status_error(404, status, None));
                }
                (code, _) => {
                    let asked_pause = retry_after(response.headers(), current_date());
                    return Err(status_error(code, status, asked_pause));
                }
            }
        }
        let cause = format_args!("the server redirected more than {MAX_REDIRECTS} times");
        Err(Error::new(ErrorKind::Io, cause))
    }
}

/// The pause that the server asks for, in seconds or until a date. A date is compared with
/// the response's `Date` header, or else with `now`.
fn retry_after(headers: &HeaderMap, now: Date) -> Option<Duration> {
    let text_of = |name| headers.get(name)?.to_str().ok();
    let date_of = |name| httpdate::parse_http_date(text_of(name)?).ok();
    if let Ok(seconds) = text_of(header::RETRY_AFTER)?.parse() {
        return Some(Duration::from_secs(seconds));
    }
    date_of(header::RETRY_AFTER)?.duration_since(date_of(header::DATE).unwrap_or(now)).ok()
}

fn read_body(response: Response<Body>, recipient: &impl Recipient) -> Result<Vec<u8>> {
    let (codings, total) = (Coding::all_of(response.headers())?, response.body().content_length());
    recipient.limits().check_file_bytes(total.unwrap_or(0))?;
    // The buffer grows with what arrives, not with what the server promises.
    let (mut reader, mut bytes) = (response.into_body().into_reader(), Vec::new());
    let mut chunk = vec![0; 64 << 10];
    loop {
        check_cancelled()?;
        recipient.report_progress(bytes.len() as u64, total);
        let length = reader.read(&mut chunk).map_err(|error| failure(error.into()))?;
        if length == 0 {
            break;
        }
        recipient.limits().check_file_bytes((bytes.len() + length) as u64)?;
        bytes.extend_from_slice(&chunk[..length]);
    }
    for coding in codings {
        // An empty file is sent as no bytes, whatever the header says.
        if !bytes.is_empty() {
            bytes = coding.decode(&bytes, recipient.limits())?;
        }
    }
    bytes.shrink_to_fit();
    Ok(bytes)
}

fn check_cancelled() -> Result<()> {
    if interrupt::is_interrupted() { Err(Error::cancelled()) } else { Ok(()) }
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
fn redirect(from: &Uri, location: &[u8]) -> Result<Uri> {
    let refuse =
        |cause: &str| Error::new(ErrorKind::Io, format_args!("the server redirected {cause}"));
    let location = location.split(|&byte| byte == b'#').next().unwrap_or_default();
    let location = percent_encode(location, NOT_IN_URLS).to_string();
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
        let to = |location: &str| redirect(&from, location.as_bytes()).map(|url| url.to_string());
        assert_eq!(to("w.glb").unwrap(), "https://a.test/x/y/w.glb");
        assert_eq!(
            to("../w w.glb?u=http://b/#top").unwrap(),
            "https://a.test/x/w%20w.glb?u=http://b/"
        );
        assert_eq!(to("/w.glb").unwrap(), "https://a.test/w.glb");
        assert_eq!(to("/café%21").unwrap(), "https://a.test/caf%C3%A9%21");
        assert_eq!(to("?new").unwrap(), "https://a.test/x/y/z.glb?new");
        assert_eq!(to("//b.test/w").unwrap(), "https://b.test/w");
        let refused = |location| to(location).unwrap_err().to_string();
        assert_eq!(refused("http://a.test/"), "the server redirected from HTTPS to plain HTTP");
        assert_eq!(refused("ftp://a.test/"), "the server redirected to a URL that is not HTTP");
    }

    #[test]
    fn a_pause_is_asked_for_in_seconds_or_until_a_date() {
        let now = httpdate::parse_http_date("Sun, 06 Nov 1994 08:49:30 GMT").unwrap();
        let seconds = |after: &str, date: &str| {
            let headers = [(header::RETRY_AFTER, after), (header::DATE, date)];
            let headers = headers.map(|(name, value)| (name, value.parse().unwrap()));
            retry_after(&HeaderMap::from_iter(headers), now).map(|pause| pause.as_secs())
        };
        assert_eq!(seconds("12", ""), Some(12));
        assert_eq!(seconds("Sun, 06 Nov 1994 08:49:37 GMT", ""), Some(7));
        assert_eq!(seconds("Sun Nov  6 08:49:37 1994", "Sun, 06 Nov 1994 08:49:35 GMT"), Some(2));
        assert_eq!(seconds("Sun, 06 Nov 1994 08:49:00 GMT", ""), None);
        assert_eq!(seconds("soon", ""), None);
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
