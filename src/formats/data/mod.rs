//! JSON and RON: as checked text, or parsed into the user's own type.

use serde::de::{DeserializeOwned, IgnoredAny};

use crate::base::error::{Error, Result};
use crate::load::{context::LoadContext, loader::Loader};
use crate::store::Asset;

/// A valid JSON document. For files that always hold one type, use a [`SerdeLoader`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Json(Box<str>);

impl Json {
    /// The document as a `T`, which may be `serde_json::Value`. Each call parses it.
    ///
    /// # Errors
    /// [`Malformed`](crate::ErrorKind::Malformed), with line and column, if it is not a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        from_json(&self.0)
    }

    /// The document's text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Asset for Json {
    fn byte_size(&self) -> usize {
        size_of::<Self>() + self.0.len()
    }
}

/// A valid RON document. For files that always hold one type, use a [`SerdeLoader`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ron(Box<str>);

impl Ron {
    /// The document as a `T`. Each call parses it.
    ///
    /// # Errors
    /// [`Malformed`](crate::ErrorKind::Malformed), with line and column, if it is not a `T`.
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        from_ron(&self.0)
    }

    /// The document's text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Asset for Ron {
    fn byte_size(&self) -> usize {
        size_of::<Self>() + self.0.len()
    }
}

/// Loads a type that derives `Deserialize` from JSON or RON files. An error gives line and column.
///
/// ```
/// # use hecs_assets::{*, source::MemorySource};
/// #[derive(serde::Deserialize)]
/// struct Monster {
///     health: u32,
/// }
/// impl Asset for Monster {}
///
/// let files = MemorySource::new().with("orc.monster.ron", "(health: 40)");
/// let mut assets = Assets::builder().source("", files).build();
/// assets.add_loader(SerdeLoader::<Monster>::ron(&["monster.ron"]));
/// let orc: Handle<Monster> = assets.load("orc.monster.ron");
/// assets.block_on(&orc)?;
/// assert_eq!(assets[&orc].health, 40);
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug)]
pub struct SerdeLoader<T> {
    extensions: Vec<&'static str>,
    parse: fn(&str) -> Result<T>,
}

impl<T: Asset + DeserializeOwned> SerdeLoader<T> {
    /// For JSON files with one of these [extensions](Loader::extensions).
    pub fn json(extensions: &[&'static str]) -> Self {
        Self::new(extensions, from_json)
    }

    /// For RON files with one of these [extensions](Loader::extensions).
    pub fn ron(extensions: &[&'static str]) -> Self {
        Self::new(extensions, from_ron)
    }
}

impl<T: Asset> SerdeLoader<T> {
    /// For any other text format, such as `|text| toml::from_str(text).map_err(Error::malformed)`.
    pub fn new(extensions: &[&'static str], parse: fn(&str) -> Result<T>) -> Self {
        Self { extensions: extensions.to_vec(), parse }
    }
}

impl<T: Asset> Loader for SerdeLoader<T> {
    type Asset = T;

    fn extensions(&self) -> &[&str] {
        &self.extensions
    }

    async fn load(&self, context: &LoadContext) -> Result<T> {
        (self.parse)(&context.bytes().await?.text()?)
    }
}

pub(super) fn json_loader() -> impl Loader {
    SerdeLoader::new(&["json", "*"], |text| {
        from_json::<IgnoredAny>(text).map(|_| Json(text.into()))
    })
}

pub(super) fn ron_loader() -> impl Loader {
    SerdeLoader::new(&["ron", "*"], |text| from_ron::<IgnoredAny>(text).map(|_| Ron(text.into())))
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(Error::malformed)
}

fn from_ron<T: DeserializeOwned>(text: &str) -> Result<T> {
    ron::from_str(text).map_err(|error| {
        let at = error.span.start;
        Error::malformed(format_args!("{} at line {} column {}", error.code, at.line, at.col))
    })
}
