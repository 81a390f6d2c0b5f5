//! HTTP over sockets of our own, on threads of its own.

mod coding;
mod fetch;
mod socket;
#[cfg(feature = "ship")]
pub(crate) mod store;

use std::sync::{Arc, OnceLock};

use ureq::{
    http::{HeaderMap, HeaderName, HeaderValue, Uri},
    tls::{Certificate, PemItem},
};

use self::fetch::{Client, Options};
use super::{
    download::{Policy, bad_base, escaped, if_present},
    interrupt::InterruptOnDrop,
    io_threads::DownloadThreads,
    recipient::{Optional, Recipient},
};
use crate::base::{
    error::{Error, Result},
    limits::Limits,
};

/// The files under a base URL.
pub(crate) struct Server {
    options: Options,
    /// Made at the first read, when the options can no longer change.
    running: OnceLock<(Arc<Client>, DownloadThreads)>,
}

impl Server {
    pub fn new(base: &str) -> Result<Self> {
        let base: Uri = base.trim().parse().map_err(bad_base)?;
        let (Some("http" | "https"), Some(authority)) = (base.scheme_str(), base.authority())
        else {
            return Err(bad_base("it must start with http:// or https://"));
        };
        if authority.as_str().contains('@') {
            return Err(bad_base("give credentials to `with_basic_auth`, not in the URL"));
        }
        let options =
            Options { base, headers: HeaderMap::new(), roots: Vec::new(), policy: Policy::DEFAULT };
        Ok(Self { options, running: OnceLock::new() })
    }

    pub fn host(&self) -> Option<&str> {
        self.options.base.host()
    }

    pub fn policy(&self) -> &Policy {
        &self.options.policy
    }

    pub fn policy_mut(&mut self) -> &mut Policy {
        &mut self.options.policy
    }

    pub fn set_header(&mut self, name: &str, value: &str) -> Result<()> {
        let mut value = HeaderValue::from_str(value).map_err(Error::malformed)?;
        value.set_sensitive(true);
        let name = HeaderName::try_from(name).map_err(Error::malformed)?;
        self.options.headers.insert(name, value);
        Ok(())
    }

    pub fn set_root_certificates(&mut self, pem: &[u8]) -> Result<()> {
        let items = ureq::tls::parse_pem(pem).filter_map(|item| match item {
            Ok(PemItem::Certificate(certificate)) => Some(Ok(certificate)),
            Ok(_) => None,
            Err(error) => Some(Err(Error::malformed(error))),
        });
        self.options.roots = items.collect::<Result<Vec<Certificate>>>()?;
        if self.options.roots.is_empty() {
            return Err(Error::malformed("there is no PEM certificate in these bytes"));
        }
        Ok(())
    }

    fn url_of(&self, file: &str) -> Result<Uri> {
        let base = &self.options.base;
        let folder = base.path().trim_end_matches('/');
        let query = base.query().map(|query| format!("?{query}")).unwrap_or_default();
        fetch::at_path(base, &format!("{folder}/{}{query}", escaped(file)))
    }

    fn running(&self) -> &(Arc<Client>, DownloadThreads) {
        self.running.get_or_init(|| {
            let threads = DownloadThreads::start(self.policy().connections);
            (Arc::new(Client::new(self.options.clone())), threads)
        })
    }

    /// One try to download `file`. Dropping the future ends it.
    pub async fn read(&self, file: &str, recipient: &impl Recipient) -> Result<Vec<u8>> {
        let (client, threads) = self.running();
        let (client, url, recipient) = (client.clone(), self.url_of(file)?, recipient.clone());
        let interrupt = InterruptOnDrop::default();
        let answer = threads.run(interrupt.wrap(move || client.fetch(&url, None, &recipient)));
        Ok(answer.await??.0)
    }

    /// One try to download a small file that is mostly missing.
    pub async fn fetch_if_present(&self, file: &str, limits: &Limits) -> Result<Option<Vec<u8>>> {
        if_present(self.read(file, &Optional(*limits)).await)
    }

    /// The same, for a call that cannot await.
    pub fn read_if_present(&self, file: &str, limits: &Limits) -> Result<Option<Vec<u8>>> {
        let answer = self.running().0.fetch(&self.url_of(file)?, None, &Optional(*limits));
        if_present(answer.map(|(body, _)| body))
    }

    /// This client keeps no answers, so there is nothing to forget.
    pub fn forget_cached(&self) {}

    #[cfg(feature = "pack")]
    pub fn ranges_of(&self, file: &str) -> Result<Ranges> {
        Ok(Ranges { client: Client::new(self.options.clone()), url: self.url_of(file)? })
    }
}

/// One file of a server, which is read by range requests.
#[cfg(feature = "pack")]
pub(crate) struct Ranges {
    client: Client,
    url: Uri,
}

#[cfg(feature = "pack")]
impl Ranges {
    /// One try to download `range`, which must not be empty. Also returns the `Content-Range`.
    pub fn fetch(
        &self,
        range: &std::ops::Range<u64>,
        recipient: &impl Recipient,
        _is_needed_again: bool,
    ) -> Result<(bytes::Bytes, Option<String>)> {
        let (bytes, content_range) = self.client.fetch(&self.url, Some(range), recipient)?;
        Ok((bytes.into(), content_range))
    }
}
