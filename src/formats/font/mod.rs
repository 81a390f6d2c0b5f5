//! TrueType and OpenType fonts, checked and named, for a text library to shape.

use ttf_parser::{Face, name_id};

use crate::base::error::{Error, Result};
use crate::load::{context::LoadContext, loader::Loader};
use crate::source::bytes::Bytes;
use crate::store::Asset;

/// A TrueType or OpenType file. Of a collection, the first face is described. Cloning copies no
/// font data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Font {
    /// The whole file.
    pub bytes: Bytes,
    /// The faces in the file: 1, unless it is a collection.
    pub faces: u32,
    /// The family's name; empty if the file has none in Unicode.
    pub family: String,
    /// From 100, thin, to 900, black; 400 is regular.
    pub weight: u16,
    /// Whether the face is italic or oblique.
    pub italic: bool,
    /// Font units in an em.
    pub units_per_em: u16,
    /// The height above the baseline, in font units.
    pub ascender: i16,
    /// The depth below the baseline, in font units; usually negative.
    pub descender: i16,
    /// The space between lines, in font units.
    pub line_gap: i16,
}

impl Asset for Font {
    fn byte_size(&self) -> usize {
        size_of::<Self>() + self.bytes.len() + self.family.len()
    }
}

pub(super) struct FontLoader;

impl Loader for FontLoader {
    type Asset = Font;

    fn extensions(&self) -> &[&str] {
        &["ttf", "otf", "ttc", "otc", "*"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Font> {
        let bytes = context.bytes().await?;
        if bytes.starts_with(b"wOF") {
            return Err(Error::unsupported("WOFF is not supported; convert it to TTF or OTF"));
        }
        let face = Face::parse(&bytes, 0)
            .map_err(|error| Error::malformed(error).context("not a TrueType or OpenType font"))?;
        for table in face.raw_face().table_records {
            if u64::from(table.offset) + u64::from(table.length) > bytes.len() as u64 {
                return Err(Error::malformed(format_args!("table {} is cut short", table.tag)));
            }
        }
        Ok(Font {
            faces: ttf_parser::fonts_in_collection(&bytes).unwrap_or(1),
            family: family(&face).unwrap_or_default(),
            weight: face.weight().to_number(),
            italic: face.is_italic() || face.is_oblique(),
            units_per_em: face.units_per_em(),
            ascender: face.ascender(),
            descender: face.descender(),
            line_gap: face.line_gap(),
            bytes: bytes.clone(),
        })
    }
}

/// The typographic family before the legacy one, which may hold a weight; English before the rest.
fn family(face: &Face) -> Option<String> {
    const US_ENGLISH: u16 = 0x409;
    let names = face.names().into_iter().filter(|name| {
        name.is_unicode() && matches!(name.name_id, name_id::TYPOGRAPHIC_FAMILY | name_id::FAMILY)
    });
    let rank = |name: &ttf_parser::name::Name| {
        (name.name_id == name_id::FAMILY, name.language_id != US_ENGLISH)
    };
    names.min_by_key(rank)?.to_string()
}
