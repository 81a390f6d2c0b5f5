//! The files under a base URL, through the browser's `fetch`.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use web_sys::{Headers, Request, Url};

use super::{
    blocking::{Downloads, with_downloads},
    event_loop::spawn,
    fetch::Get,
};
use crate::base::{
    error::{Error, Result},
    limits::Limits,
};
use crate::platform::{
    clock::Instant,
    download::{Policy, bad_base, escaped, if_present},
    locks::Mutex,
    recipient::{Optional, Recipient},
};

pub(crate) struct Server {
    host: String,
    /// The base URL up to its query, with no slash at the end.
    folder: String,
    /// Empty, or with its question mark.
    query: String,
    headers: Vec<(String, String)>,
    policy: Policy,
    /// Whether the browser must ask the server before it uses a cached copy.
    revalidate: AtomicBool,
    last_heard: Arc<Mutex<Instant>>,
    /// Sidecars and listings; `None` for one that the server lacks.
    small_files: Downloads<String, Option<Vec<u8>>>,
}

impl Server {
    /// `base` may be relative to the page.
    pub fn new(base: &str) -> Result<Self> {
        // An empty URL would be the page itself, and not its folder.
        let base = Some(base.trim()).filter(|base| !base.is_empty()).unwrap_or(".");
        let url = Request::new_with_str(base).and_then(|request| Url::new(&request.url()));
        let url = url.map_err(|_| {
            bad_base("it is no URL, or holds credentials, which belong in `with_basic_auth`")
        })?;
        match &*url.protocol() {
            "file:" => {
                return Err(bad_base(
                    "a page that is opened from a file cannot fetch its assets; serve it over HTTP",
                ));
            }
            // An app that wraps a browser serves its files under a scheme of its own.
            _ if url.host().is_empty() => return Err(bad_base("it names no server")),
            _ => {}
        }
        let path = url.pathname();
        Ok(Self {
            host: url.hostname(),
            folder: format!("{}//{}{}", url.protocol(), url.host(), path.trim_end_matches('/')),
            query: url.search(),
            headers: Vec::new(),
            policy: Policy::DEFAULT,
            revalidate: AtomicBool::new(false),
            last_heard: Arc::new(Mutex::new(Instant::now())),
            small_files: Downloads::default(),
        })
    }

    pub fn host(&self) -> Option<&str> {
        Some(&self.host)
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn policy_mut(&mut self) -> &mut Policy {
        &mut self.policy
    }

    pub fn set_header(&mut self, name: &str, value: &str) -> Result<()> {
        let refused = |_| Error::malformed("HTTP does not allow this name or value");
        Headers::new().and_then(|headers| headers.set(name, value)).map_err(refused)?;
        // A request's headers silently ignore those that only the browser may set.
        let headers = Request::new_with_str(&self.folder).map_err(refused)?.headers();
        if !headers.set(name, value).and_then(|()| headers.has(name)).map_err(refused)? {
            return Err(Error::malformed(
                "a web page may not set it; for cookies, see `with_cookies`",
            ));
        }
        self.headers.push((name.to_ascii_lowercase(), value.to_owned()));
        Ok(())
    }

    pub fn set_root_certificates(&mut self, _: &[u8]) -> Result<()> {
        Err(Error::unsupported("only the browser decides which certificates a web page trusts"))
    }

    /// The request for all of `file`.
    pub(super) fn get(&self, file: &str) -> Get {
        let extension = file.rsplit_once('.').unwrap_or_default().1.to_ascii_lowercase();
        Get {
            url: format!("{}/{}{}", self.folder, escaped(file), self.query),
            headers: self.headers.clone(),
            policy: self.policy,
            range: None,
            revalidate: self.revalidate.load(Relaxed),
            is_for_html: matches!(&*extension, "html" | "htm"),
            server_last_heard: self.last_heard.clone(),
        }
    }

    /// One try to download `file`. Dropping the future ends it.
    pub async fn read(&self, file: &str, recipient: &impl Recipient) -> Result<Vec<u8>> {
        let answer = spawn(self.get(file).send(recipient.clone()));
        Ok(answer.await.map_err(|_| Error::cancelled())??.body)
    }

    /// One try to download a small file that is mostly missing.
    pub async fn fetch_if_present(&self, file: &str, limits: &Limits) -> Result<Option<Vec<u8>>> {
        with_downloads(|| self.read_if_present(file, limits)).await
    }

    /// The same, for a call that cannot await. Call it within [`with_downloads`].
    pub fn read_if_present(&self, file: &str, limits: &Limits) -> Result<Option<Vec<u8>>> {
        self.small_files.get(file.to_owned(), true, || {
            let answer = self.get(file).send(Optional(*limits));
            async move { if_present(answer.await.map(|answer| answer.body)) }
        })
    }

    /// Makes later reads see the files as the server has them then.
    pub fn forget_cached(&self) {
        self.small_files.clear();
        self.revalidate.store(true, Relaxed);
    }

    #[cfg(all(feature = "http", feature = "pack"))]
    pub fn ranges_of(&self, file: &str) -> Result<Ranges> {
        Ok(Ranges { whole: self.get(file), downloads: Default::default() })
    }
}

/// One file of a server, which is read by range requests.
#[cfg(all(feature = "http", feature = "pack"))]
pub(crate) struct Ranges {
    whole: Get,
    downloads: Downloads<std::ops::Range<u64>, (bytes::Bytes, Option<String>)>,
}

#[cfg(all(feature = "http", feature = "pack"))]
impl Ranges {
    /// One try to download `range`, which must not be empty. Also returns the `Content-Range`. Call
    /// it within [`with_downloads`].
    pub fn fetch(
        &self,
        range: &std::ops::Range<u64>,
        recipient: &impl Recipient,
        is_needed_again: bool,
    ) -> Result<(bytes::Bytes, Option<String>)> {
        const LARGEST_KEPT: u64 = 1 << 20;

        let keep = is_needed_again && range.end - range.start <= LARGEST_KEPT;
        self.downloads.get(range.clone(), keep, || {
            // The start says which version of the file this is, so it never comes from the cache.
            let get = Get {
                range: Some(range.clone()),
                revalidate: range.start == 0,
                ..self.whole.clone()
            };
            let (start, answer) = (range.start, get.send(recipient.clone()));
            async move {
                let answer = answer.await?;
                // CORS hides the header unless the server exposes it. A pack's checksums then tell
                // a wrong range.
                let content_range = answer.content_range.or(Some(format!("bytes {start}-/*")));
                Ok((answer.body.into(), content_range))
            }
        })
    }
}
