//! Estimates the size of a stage before openusd composes it. Arcs can multiply at each
//! level, in the number of prims or within one prim's index, and openusd limits neither.

use std::ops::Add;

use openusd::sdf::{AbstractData, FieldKey, Path, PathComponent, SpecType, Value};

use super::walk::{MAX_DEPTH, PRIM_BYTES, check_depth};
use crate::base::{
    error::{Error, ErrorKind, Result},
    hash::{FastMap, FastSet},
    limits::Limits,
};

/// The most arcs behind one prim, and layers in one stack. openusd's time grows with their square.
const MAX_ARCS: u64 = 2048;
/// The most uses of one variable in another. Each can multiply the length of a text.
const MAX_SUBSTITUTIONS: usize = 24;

/// A layer with arcs, variables or clips has one of these words, as text or as a crate's token.
pub(super) const KEYWORDS: [&str; 8] = [
    "clips",
    "expressionVariables",
    "inheritPaths",
    "inherits",
    "payload",
    "references",
    "specializes",
    "subLayers",
];

/// The layers that have been opened, by their identifiers. Any other counts as empty until it is.
#[derive(Default)]
pub(super) struct Outlines {
    layers: FastMap<String, Outline>,
    /// The values of variables that use other variables.
    expressions: FastSet<String>,
    /// Whether the path of any sublayer is an expression.
    pub has_variable_sublayers: bool,
}

#[derive(Default)]
struct Outline {
    sublayers: Vec<String>,
    default_prim: Vec<String>,
    root: Spec,
}

/// A prim or a variant.
#[derive(Default)]
struct Spec {
    /// Each with its layer unless it is internal, and its path unless that is the default prim's.
    arcs: Vec<(Option<String>, Vec<String>)>,
    children: FastMap<String, Spec>,
    variant_sets: FastMap<String, FastMap<String, Spec>>,
    instanceable: bool,
    /// This spec and those below it.
    specs: u64,
    /// Whether any of those has arcs or variants.
    composes: bool,
}

/// Upper bounds for a prim and all below it.
#[derive(Clone, Copy, Default)]
struct Size {
    prims: u64,
    /// The most arcs behind any one of the prims.
    arcs: u64,
}

impl Add for Size {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { prims: self.prims + other.prims, arcs: self.arcs + other.arcs }
    }
}

fn names(path: &str) -> Vec<String> {
    path.split('/').filter(|name| !name.is_empty()).map(Into::into).collect()
}

pub(super) fn too_many(most: impl std::fmt::Display, what: &str) -> Error {
    Error::new(ErrorKind::TooLarge, format_args!("more than {most} {what}"))
}

impl Outlines {
    pub fn is_empty(&self) -> bool {
        self.layers.is_empty()
    }

    /// `identify` gives the identifier of an asset path in this layer.
    pub fn insert(
        &mut self,
        identifier: &str,
        data: &dyn AbstractData,
        identify: impl Fn(&str) -> String,
    ) -> Result<()> {
        let field = |path: &Path, key: FieldKey| {
            data.try_field(path, key.as_str()).ok().flatten().map(|value| value.into_owned())
        };
        let mut outline = Outline::default();
        let root = Path::abs_root();
        if let Some(Value::StringVec(sublayers)) = field(&root, FieldKey::SubLayers) {
            let is_expression = |asset: &&String| asset.starts_with('`');
            self.has_variable_sublayers |= sublayers.iter().any(|asset| is_expression(&asset));
            let plain = sublayers.iter().filter(|asset| !is_expression(asset) && !asset.is_empty());
            outline.sublayers = plain.map(|asset| identify(asset)).collect();
        }
        let default_prim = field(&root, FieldKey::DefaultPrim).and_then(super::prim::text);
        let default_prim = default_prim.unwrap_or_default();
        super::text_check::check_path(default_prim.as_bytes())?;
        outline.default_prim = names(&default_prim);
        for path in data.spec_paths() {
            if !matches!(data.spec_type(&path), Some(SpecType::Prim | SpecType::Variant)) {
                continue;
            }
            let mut arcs = Vec::new();
            let mut add = |asset: &str, prim: &Path| {
                arcs.push(((!asset.is_empty()).then(|| identify(asset)), names(prim.as_str())));
            };
            use FieldKey::{InheritPaths, Payload, References, Specializes};
            let lists = [References, Payload, InheritPaths, Specializes];
            for list in lists.into_iter().filter_map(|key| field(&path, key)) {
                match list {
                    Value::ReferenceListOp(all) => {
                        for arc in all.iter() {
                            add(&arc.asset_path, &arc.prim_path);
                        }
                    }
                    Value::PayloadListOp(all) => {
                        for arc in all.iter() {
                            add(&arc.asset_path, &arc.prim_path);
                        }
                    }
                    Value::Payload(arc) => add(&arc.asset_path, &arc.prim_path),
                    Value::PathListOp(all) => {
                        for class in all.iter() {
                            add("", &path.make_absolute(class));
                        }
                    }
                    _ => {}
                }
            }
            if arcs.len() as u64 > MAX_ARCS {
                return Err(too_many(MAX_ARCS, "arcs lead to one prim"));
            }
            let composes = !arcs.is_empty() || path.is_prim_variant_selection_path();
            let spec = outline.root.count_at(&path, composes)?;
            spec.arcs = arcs;
            spec.instanceable = field(&path, FieldKey::Instanceable) == Some(Value::Bool(true));
        }
        self.layers.insert(identifier.to_owned(), outline);

        let variables = field(&root, FieldKey::ExpressionVariables);
        let Some(Value::Dictionary(variables)) = variables else { return Ok(()) };
        let texts = variables.into_values().filter_map(super::prim::text);
        self.expressions.extend(texts.filter(|text| text.contains("${")));
        let uses = self.expressions.iter().map(|text| text.matches("${").count());
        if uses.sum::<usize>() > MAX_SUBSTITUTIONS {
            return Err(too_many(MAX_SUBSTITUTIONS, "variables are used in other variables"));
        }
        Ok(())
    }

    pub fn sublayers(&self, identifier: &str) -> &[String] {
        self.layers.get(identifier).map_or(&[], |outline| &outline.sublayers)
    }

    /// Refuses the stages with these root layers if one is sure to be too large.
    pub fn check<'a>(
        &'a self,
        mut roots: impl Iterator<Item = &'a str>,
        limits: &'a Limits,
    ) -> Result<()> {
        let mut estimator = SizeEstimator {
            layers: &self.layers,
            limits,
            stacks: FastMap::default(),
            known: FastMap::default(),
            open: Vec::new(),
        };
        roots.try_for_each(|root| estimator.site(root, Vec::new(), 0).map(drop))
    }
}

impl Spec {
    /// Counts a spec at `path` in all that are above it, and returns it.
    fn count_at(&mut self, path: &Path, composes: bool) -> Result<&mut Self> {
        let mut spec = self;
        for (depth, component) in path.components().enumerate() {
            check_depth(depth / 2)?;
            spec.specs += 1;
            spec.composes = spec.composes || composes;
            let (siblings, name) = match component {
                PathComponent::Prim(name) => (&mut spec.children, name),
                PathComponent::Variant { set, selection } => {
                    (spec.variant_sets.entry(set.to_owned()).or_default(), selection)
                }
            };
            spec = siblings.entry(name.to_owned()).or_default();
        }
        spec.specs += 1;
        spec.composes = spec.composes || composes;
        Ok(spec)
    }
}

/// The root layer of a stack, and the names on the path of a prim in it.
type PrimSite<'a> = (&'a str, Vec<&'a str>);

struct SizeEstimator<'a> {
    layers: &'a FastMap<String, Outline>,
    limits: &'a Limits,
    stacks: FastMap<&'a str, Vec<&'a Spec>>,
    known: FastMap<PrimSite<'a>, Size>,
    /// The prims whose arcs are being followed.
    open: Vec<PrimSite<'a>>,
}

impl<'a> SizeEstimator<'a> {
    /// A layer and its sublayers, each as often as it is reached.
    fn stack(
        &self,
        layer: &'a str,
        above: &mut Vec<&'a str>,
        all: &mut Vec<&'a Spec>,
    ) -> Result<()> {
        let Some(outline) = self.layers.get(layer).filter(|_| !above.contains(&layer)) else {
            return Ok(());
        };
        self.limits.check_nesting(above.len())?;
        all.push(&outline.root);
        if all.len() as u64 > MAX_ARCS {
            return Err(too_many(MAX_ARCS, "sublayers are in one stack"));
        }
        above.push(layer);
        outline.sublayers.iter().try_for_each(|sublayer| self.stack(sublayer, above, all))?;
        above.pop();
        Ok(())
    }

    fn site(&mut self, stack: &'a str, path: Vec<&'a str>, depth: usize) -> Result<Size> {
        let site = (stack, path);
        if let Some(&size) = self.known.get(&site) {
            return Ok(size);
        }
        self.limits.check_nesting(self.open.len())?;
        self.limits.check_decoded_bytes((self.known.len() * PRIM_BYTES) as u64)?;
        if !self.stacks.contains_key(stack) {
            let mut roots = Vec::new();
            self.stack(stack, &mut Vec::new(), &mut roots)?;
            self.stacks.insert(stack, roots);
        }
        let mut size = Size::default();
        for root in self.stacks[stack].clone() {
            let own = self.spec(root, &mut site.clone(), &site.1, depth)?;
            size = self.within_limits(size + own)?;
        }
        self.known.insert(site, size);
        Ok(size)
    }

    /// What `spec` gives the prim `at`, which lies `rest` below it.
    fn spec(
        &mut self,
        spec: &'a Spec,
        at: &mut PrimSite<'a>,
        rest: &[&'a str],
        depth: usize,
    ) -> Result<Size> {
        if rest.is_empty() && !spec.composes {
            return Ok(Size { prims: spec.specs, arcs: 0 });
        } else if depth > 4 * MAX_DEPTH {
            return Err(too_many(4 * MAX_DEPTH, "prims, variants and arcs are nested"));
        }
        let mut size = Size { prims: rest.is_empty().into(), arcs: 0 };
        if let Some((next, rest)) = rest.split_first() {
            let child = spec.children.get(*next).map(|it| self.spec(it, at, rest, depth + 1));
            size = child.unwrap_or(Ok(size))?;
        } else {
            for (name, child) in &spec.children {
                at.1.push(name);
                let child = self.spec(child, at, &[], depth + 1)?;
                at.1.pop();
                size = Size { arcs: size.arcs.max(child.arcs), ..size + child };
            }
        }
        for set in spec.variant_sets.values() {
            let mut most = Size::default();
            for variant in set.values() {
                let Size { prims, arcs } = self.spec(variant, at, rest, depth + 1)?;
                most = Size { prims: most.prims.max(prims), arcs: most.arcs.max(arcs + 1) };
            }
            size = size + most;
        }
        for (layer, prim) in &spec.arcs {
            let target = self.arc(at, layer.as_deref().unwrap_or(at.0), prim, rest, depth + 1)?;
            size = self.within_limits(size + target + Size { prims: 0, arcs: 1 })?;
        }
        // What is below an instance is composed once for all.
        let prims = if spec.instanceable && rest.is_empty() { 1 } else { size.prims };
        self.within_limits(size).map(|size| Size { prims, ..size })
    }

    fn arc(
        &mut self,
        from: &PrimSite<'a>,
        stack: &'a str,
        prim: &'a [String],
        rest: &[&'a str],
        depth: usize,
    ) -> Result<Size> {
        let Some(outline) = self.layers.get(stack) else { return Ok(Size::default()) };
        let prim = if prim.is_empty() { &outline.default_prim } else { prim };
        let path: Vec<_> = prim.iter().map(String::as_str).chain(rest.iter().copied()).collect();
        // An arc back to a prim that it comes from, or above or below one, is a cycle, and left
        // out.
        let is_met = |(other, names): &PrimSite| {
            *other == stack && names.iter().zip(&path).all(|(a, b)| a == b)
        };
        if prim.is_empty() || self.open.iter().chain([from]).any(is_met) {
            return Ok(Size::default());
        }
        self.open.push(from.clone());
        let size = self.site(stack, path, depth);
        self.open.pop();
        size
    }

    fn within_limits(&self, size: Size) -> Result<Size> {
        if size.arcs > MAX_ARCS {
            return Err(too_many(MAX_ARCS, "arcs lead to one prim"));
        }
        let bytes = size.prims.saturating_mul(PRIM_BYTES as u64);
        let context = |error: Error| error.context(format_args!("{} prims", size.prims));
        self.limits.check_decoded_bytes(bytes).map(|()| size).map_err(context)
    }
}
