//! SVG drawings, rasterised to textures.

use resvg::{
    tiny_skia::{Pixmap, Transform},
    usvg::{Group, ImageHrefResolver, Node, Options, Paint, Resolvers, Tree, roxmltree},
};
use serde::{Deserialize, Serialize};

use crate::base::{
    error::{Error, Printable, Result},
    limits::Limits,
    settings::Settings,
};
use crate::import::{
    image,
    numbers::{expected, is_number, miscounted, on_line},
};
use crate::load::{context::LoadContext, loader::Loader};
use crate::scene::{Texture, TextureFormat, TextureSettings};

/// The size at which an SVG is loaded as a [`Texture`].
///
/// With neither side given, it is the drawing's own. With one, the other keeps the proportions.
/// With both, the drawing is fitted and centred, on a transparent ground.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SvgSettings {
    /// In pixels.
    pub width: Option<u32>,
    /// In pixels.
    pub height: Option<u32>,
}

impl SvgSettings {
    /// These settings, for a texture this many pixels wide.
    #[must_use]
    pub fn with_width(self, pixels: u32) -> Self {
        Self { width: Some(pixels), ..self }
    }

    /// These settings, for a texture this many pixels high.
    #[must_use]
    pub fn with_height(self, pixels: u32) -> Self {
        Self { height: Some(pixels), ..self }
    }
}

impl Settings for SvgSettings {
    const KEY: &'static str = "svg";
}

pub(super) struct SvgLoader;

impl Loader for SvgLoader {
    type Asset = Texture;

    fn extensions(&self) -> &[&str] {
        &["svg"]
    }

    async fn load(&self, context: &LoadContext) -> Result<Texture> {
        let tree = parse(&context.bytes().await?.text()?, context)?;
        let limits = context.limits();
        let SvgSettings { width, height } = context.settings()?;
        let own_width = tree.size().width();
        let own_height = tree.size().height();
        let scales = [(width, own_width), (height, own_height)];
        let scales = scales.into_iter().filter_map(|(side, own)| Some(side? as f32 / own));
        let scale = scales.reduce(f32::min).unwrap_or(1.0);
        let pixels = |own: f32| ((own * scale).round() as u32).max(1);
        let width = width.unwrap_or(pixels(own_width));
        let height = height.unwrap_or(pixels(own_height));
        check_canvas(width, height, limits)?;

        let margin = |side: u32, own: f32| (side as f32 - own * scale) / 2.0;
        let view = Transform::from_scale(scale, scale)
            .post_translate(margin(width, own_width), margin(height, own_height));
        check_patterns(tree.root(), view, limits)?;
        let mut canvas = Pixmap::new(width, height)
            .ok_or_else(|| Error::malformed("SvgSettings: a side of 0 pixels"))?;
        resvg::render(&tree, view, &mut canvas.as_mut());
        let role = context.unbaked_settings::<TextureSettings>()?.role;
        Ok(Texture::new(width, height, TextureFormat::Rgba8, role, canvas.take_demultiplied()))
    }
}

fn parse(text: &str, context: &LoadContext) -> Result<Tree> {
    let path = Printable(context.path().as_str());
    let budget = context.budget();
    let options = roxmltree::ParsingOptions { allow_dtd: true, ..Default::default() };
    let xml = roxmltree::Document::parse_with_options(text, options).map_err(Error::malformed)?;
    let is_drawn = |node: &roxmltree::Node| {
        node.tag_name().namespace() == xml.root_element().tag_name().namespace()
    };
    // Text is left out, and its positions are lists.
    let shapes = xml
        .descendants()
        .filter(is_drawn)
        .filter(|node| !matches!(node.tag_name().name(), "text" | "tspan" | "tref"));
    for attribute in shapes.flat_map(|node| node.attributes()) {
        if attribute.namespace().is_none()
            && let Err(error) = check_numbers(attribute.name(), attribute.value().trim())
        {
            let line = xml.text_pos_at(attribute.range().start).row as usize;
            return Err(on_line(line)(error.context(attribute.name())));
        }
    }
    if xml.descendants().any(|node| node.tag_name().name() == "text") {
        log::warn!("{path}: text is left out; convert it to paths");
    }
    let embedded = ImageHrefResolver::default_data_resolver();
    let image_href = ImageHrefResolver {
        resolve_string: Box::new(|href, _, _| {
            log::warn!("{path}: the linked image {href:?} is left out; embed it");
            None
        }),
        // The renderer's own decoders know no limits.
        resolve_data: Box::new(|mime, data, options, resolvers| {
            if mime != "image/svg+xml"
                && let Err(error) = image::decode(&data, &TextureSettings::default(), budget)
            {
                log::warn!("{path}: an embedded image is left out: {error}");
                return None;
            }
            embedded(mime, data, options, resolvers)
        }),
    };
    // It has more fields where another crate turns on resvg's `text`.
    #[allow(clippy::needless_update)]
    let resolvers = Resolvers { image_href, ..Resolvers::default() };
    // Drawing recurses, and with no workers it does so on the caller's stack.
    let options = Options { max_depth: 128, ..Options::default() };
    Tree::from_xmltree(&xml, &options, &resolvers).map_err(Error::malformed)
}

/// The parser gives an attribute that it cannot read its default.
fn check_numbers(name: &str, value: &str) -> Result<()> {
    let items = || value.split([' ', ',', '\t', '\r', '\n']).filter(|item| !item.is_empty());
    let is_length = |word: &str| {
        let units = ["", "%", "px", "pt", "pc", "mm", "cm", "in", "em", "ex", "rem", "vw", "vh"];
        units.iter().filter_map(|unit| word.strip_suffix(unit)).any(|it| is_number(it.as_bytes()))
    };
    let is_valid = match name {
        _ if matches!(value, "auto" | "inherit") || value.contains('(') => true,
        "viewBox" if items().count() != 4 => return Err(miscounted("it", 4, items().count())),
        "viewBox" => items().all(|item| is_number(item.as_bytes())),
        "width" | "height" | "r" | "rx" | "ry" | "cx" | "cy" | "fx" | "fy" => is_length(value),
        "x" | "y" | "x1" | "y1" | "x2" | "y2" | "stroke-width" | "offset" => is_length(value),
        "opacity" | "fill-opacity" | "stroke-opacity" | "stop-opacity" => is_length(value),
        _ => true,
    };
    if is_valid { Ok(()) } else { Err(expected("a number", value.as_bytes())) }
}

fn check_canvas(width: u32, height: u32, limits: &Limits) -> Result<()> {
    limits.check_image(width, height)?;
    limits.check_decoded_bytes(TextureFormat::Rgba8.image_bytes(width, height))
}

/// The renderer draws a pattern's tile whole, however little of it shows.
fn check_patterns(group: &Group, above: Transform, limits: &Limits) -> Result<()> {
    let view = above.pre_concat(group.transform());
    let masks = std::iter::successors(group.mask(), |mask| mask.mask());
    masks.into_iter().try_for_each(|mask| check_patterns(mask.root(), view, limits))?;
    group.children().iter().try_for_each(|node| match node {
        Node::Group(group) => check_patterns(group, view, limits),
        Node::Path(path) => {
            let paints = [path.fill().map(|it| it.paint()), path.stroke().map(|it| it.paint())];
            paints.into_iter().try_for_each(|paint| {
                let Some(Paint::Pattern(pattern)) = paint else { return Ok(()) };
                let (x, y) = view.pre_concat(pattern.transform()).get_scale();
                let tile = pattern.rect();
                check_canvas((tile.width() * x) as u32, (tile.height() * y) as u32, limits)
                    .map_err(|error| error.context("a pattern's tile"))?;
                check_patterns(pattern.root(), Transform::from_scale(x, y), limits)
            })
        }
        Node::Image(image) => match image.kind() {
            resvg::usvg::ImageKind::SVG(tree) => check_patterns(tree.root(), view, limits),
            _ => Ok(()),
        },
        _ => Ok(()),
    })
}
