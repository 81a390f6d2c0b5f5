//! One download by the browser's `fetch`: its request, its body, and why it failed.

use std::{cell::Cell, ops::Range, pin::pin, sync::Arc, time::Duration};

use futures::future::{Either, select};
use js_sys::{Date, Promise, Reflect, Uint8Array};
use wasm_bindgen::{JsCast, JsValue, prelude::wasm_bindgen};
use wasm_bindgen_futures::JsFuture;
use web_sys::{
    AbortController, AbortSignal, ReadableStreamDefaultReader, Request, RequestCache,
    RequestCredentials, RequestInit, RequestMode, RequestRedirect, Response, ResponseType,
};

use super::event_loop::timer;
use crate::base::error::{Error, ErrorKind, Result};
use crate::platform::{
    clock::Instant,
    download::{Policy, cut_short, encoded_range, no_ranges, status_error, timed_out},
    locks::Mutex,
    recipient::Recipient,
};

/// No more than this is allocated on the server's word alone.
const LARGEST_RESERVATION: u64 = 64 << 20;

#[wasm_bindgen]
extern "C" {
    /// The global function, which a worker has too.
    #[wasm_bindgen(js_name = fetch)]
    fn global_fetch(request: &Request) -> Promise;
}

/// A request for a file, or for a range of it.
#[derive(Clone)]
pub(super) struct Get {
    pub url: String,
    /// With their names in lower case.
    pub headers: Vec<(String, String)>,
    pub policy: Policy,
    pub range: Option<Range<u64>>,
    /// Whether the browser must ask the server before it uses a cached copy.
    pub revalidate: bool,
    /// Whether an HTML page is the right answer.
    pub is_for_html: bool,
    /// When any request of this source last got something.
    pub server_last_heard: Arc<Mutex<Instant>>,
}

pub(super) struct Answer {
    pub body: Vec<u8>,
    #[cfg_attr(not(all(feature = "http", feature = "pack")), expect(dead_code))]
    pub content_range: Option<String>,
}

/// Ends the request when its future is dropped.
struct AbortOnDrop(AbortController);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Get {
    /// One try. A transient error says how often to try again.
    pub async fn send(self, recipient: impl Recipient) -> Result<Answer> {
        let abort = AbortOnDrop(AbortController::new().map_err(refused_by_browser)?);
        let (signal, last_heard) = (abort.0.signal(), Cell::new(None));
        let download = pin!(self.download(&signal, &last_heard, &recipient));
        let result = match select(download, pin!(self.silence(&last_heard))).await {
            Either::Left((result, _)) => result,
            Either::Right(_) => Err(timed_out()),
        };
        result.map_err(|error| error.with_retries(self.policy.retries, self.policy.first_delay))
    }

    /// Ends when the server has been silent for too long. Until its answer begins, a request may
    /// wait in the browser's own queue, so the server's other answers count too.
    async fn silence(&self, last_heard: &Cell<Option<Instant>>) {
        let start = Instant::now();
        loop {
            let since = last_heard.get().unwrap_or(start.max(*self.server_last_heard.lock()));
            match self.policy.timeout.saturating_sub(since.elapsed()) {
                Duration::ZERO => return,
                left => timer(left).await,
            }
        }
    }

    async fn download(
        &self,
        signal: &AbortSignal,
        last_heard: &Cell<Option<Instant>>,
        recipient: &impl Recipient,
    ) -> Result<Answer> {
        let note_heard = || {
            last_heard.set(Some(Instant::now()));
            *self.server_last_heard.lock() = Instant::now();
        };
        let response = self.response(signal).await?;
        note_heard();
        let is_typed_html = !self.is_for_html
            && header(&response, "content-type").is_some_and(|it| it.starts_with("text/html"));
        self.check_status(&response, is_typed_html, recipient.is_optional())?;
        let body = read_body(&response, recipient, note_heard).await?;
        if is_typed_html && looks_like_html(&body) {
            return Err(index_page());
        }
        Ok(Answer { body, content_range: header(&response, "content-range") })
    }

    fn request(&self, signal: &AbortSignal) -> Result<Request, JsValue> {
        let options = RequestInit::new();
        options.set_signal(Some(signal));
        if self.policy.cookies {
            options.set_credentials(RequestCredentials::Include);
        }
        if self.revalidate {
            options.set_cache(RequestCache::NoCache);
        }
        // On a redirect to another origin, a browser drops this header and no other.
        if self.headers.iter().any(|(name, _)| name != "authorization") {
            options.set_redirect(RequestRedirect::Manual);
        }
        let request = Request::new_with_str_and_init(&self.url, &options)?;
        for (name, value) in &self.headers {
            request.headers().set(name, value)?;
        }
        if let Some(range) = &self.range {
            request.headers().set("range", &format!("bytes={}-{}", range.start, range.end - 1))?;
        }
        Ok(request)
    }

    /// A browser reports a refusal by CORS just as it does a server that is down. A request that
    /// may not read its answer tells the two apart.
    async fn response(&self, signal: &AbortSignal) -> Result<Response> {
        let request = self.request(signal).map_err(refused_by_browser)?;
        if let Some(response) = fetch(&request).await {
            return Ok(response);
        }
        let options = RequestInit::new();
        options.set_signal(Some(signal));
        options.set_method("HEAD");
        options.set_mode(RequestMode::NoCors);
        options.set_cache(RequestCache::NoStore);
        let probe = Request::new_with_str_and_init(&self.url, &options);
        let probed = fetch(&probe.map_err(refused_by_browser)?).await;
        if probed.is_none_or(|response| response.type_() != ResponseType::Opaque) {
            return Err(Error::transient("the server cannot be reached"));
        }
        // The server may have come back only now.
        fetch(&request).await.ok_or_else(|| self.refused_by_cors())
    }

    fn refused_by_cors(&self) -> Error {
        let mut needed = String::from("Access-Control-Allow-Origin");
        if self.policy.cookies {
            needed += " with the page's origin, and Access-Control-Allow-Credentials";
        }
        if !self.headers.is_empty() {
            let names: Vec<_> = self.headers.iter().map(|(name, _)| name.as_str()).collect();
            needed += &format!(", and Access-Control-Allow-Headers: {}", names.join(", "));
        }
        let cause = format_args!(
            "the browser refused it by CORS: the server has another origin than the page, and all \
             its answers, errors too, need the header {needed}"
        );
        Error::new(ErrorKind::Io, cause)
    }

    fn check_status(
        &self,
        response: &Response,
        is_typed_html: bool,
        is_optional: bool,
    ) -> Result<()> {
        if response.type_() == ResponseType::Opaqueredirect {
            let cause = "the server redirected, and a browser would send this source's headers to \
                         any new address; use that address as the base URL";
            return Err(Error::new(ErrorKind::Io, cause));
        }
        let code = response.status();
        let status = format!("{code} {}", response.status_text());
        match (code, &self.range) {
            (206, Some(_)) => content_coding(response).map_or(Ok(()), |it| Err(encoded_range(&it))),
            (200, Some(_)) if is_typed_html => Err(index_page()),
            (200 | 203 | 204, Some(_)) => Err(no_ranges()),
            (200 | 203 | 204, None) => Ok(()),
            (400..=405, _) if is_optional => Err(status_error(404, status, None)),
            _ => Err(status_error(code, status.trim_end(), retry_after(response))),
        }
    }
}

/// `None` if the network failed, or the browser withholds the answer.
async fn fetch(request: &Request) -> Option<Response> {
    JsFuture::from(global_fetch(request)).await.ok().map(JsCast::unchecked_into)
}

fn header(response: &Response, name: &str) -> Option<String> {
    response.headers().get(name).ok().flatten()
}

fn content_coding(response: &Response) -> Option<String> {
    header(response, "content-encoding").filter(|coding| coding != "identity")
}

/// The pause that the server asks for, in seconds or until a date.
fn retry_after(response: &Response) -> Option<Duration> {
    let asked = header(response, "retry-after")?;
    if let Ok(seconds) = asked.parse() {
        return Some(Duration::from_secs(seconds));
    }
    let now = header(response, "date").map_or_else(Date::now, |date| Date::parse(&date));
    Duration::try_from_secs_f64((Date::parse(&asked) - now) / 1000.0).ok()
}

async fn read_body(
    response: &Response,
    recipient: &impl Recipient,
    note_heard: impl Fn(),
) -> Result<Vec<u8>> {
    // The browser decompresses the body, whose length is then not the one that the server gave.
    let length = header(response, "content-length").filter(|_| content_coding(response).is_none());
    let total = length.and_then(|length| length.parse::<u64>().ok());
    recipient.limits().check_file_bytes(total.unwrap_or(0))?;
    let Some(stream) = response.body() else { return Ok(Vec::new()) };
    let reader: ReadableStreamDefaultReader = stream.get_reader().unchecked_into();
    let mut body = Vec::with_capacity(total.unwrap_or(0).min(LARGEST_RESERVATION) as usize);
    loop {
        let done = body.len() as u64;
        // CORS may hide the coding.
        recipient.report_progress(done, total.filter(|&total| total >= done));
        let step = JsFuture::from(reader.read()).await.map_err(|_| cut_short())?;
        note_heard();
        let chunk = Reflect::get(&step, &"value".into()).map_err(refused_by_browser)?;
        let Some(chunk) = chunk.dyn_ref::<Uint8Array>() else { break };
        recipient.limits().check_file_bytes(done + u64::from(chunk.length()))?;
        let (start, added) = (body.len(), chunk.length() as usize);
        body.try_reserve(added)
            .map_err(|_| Error::new(ErrorKind::TooLarge, "it does not fit in the page's memory"))?;
        body.resize(start + added, 0);
        chunk.copy_to(&mut body[start..]);
    }
    body.shrink_to_fit();
    Ok(body)
}

/// Some servers call every file of an unknown type HTML, so the type alone proves nothing.
fn looks_like_html(body: &[u8]) -> bool {
    let start = body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body).trim_ascii_start();
    let is_other_markup =
        ["<?xml", "<svg", "<materialx"].map(|it| start.starts_with(it.as_bytes()));
    start.starts_with(b"<") && !is_other_markup.contains(&true)
}

/// It counts as a missing file, so that the source below an overlay is asked.
fn index_page() -> Error {
    Error::new(
        ErrorKind::NotFound,
        "not found: the server sent an HTML page instead, as one does that answers every path with \
         its index page; check that the file is deployed, and at this path",
    )
}

/// The browser's own message stays out: it may hold the URL, and so a secret.
fn refused_by_browser(_: JsValue) -> Error {
    Error::new(ErrorKind::Io, "the browser refused to make the request")
}
