//! Follows the wires of a material's graph, through the functions that it calls.

use std::sync::Arc;

use super::{
    Parameters,
    value::{GraphValue, Quality},
};
use crate::base::hash::FastMap;
use crate::formats::unreal::{
    content::{Export, Reference},
    package::{ObjectIndex, Package},
    properties::{Object, Properties},
    stand_ins,
};
use crate::import::{
    reader::Reader,
    surface::{Channel, FLAT_NORMAL, Formula, Mapping},
};
use crate::scene::TextureRole;

/// How deep expressions are followed: more than real graphs need, and safe for the stack.
const MAX_DEPTH: usize = 64;

/// How many properties are read for one material. Functions that call functions multiply them.
const MAX_WORK: usize = 200_000;

/// The functions and parameter collections that graphs refer to, by the keys of their references.
/// `None` for one that cannot be opened.
pub(super) type Linked = FastMap<String, Option<Export>>;

/// One output of an expression.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Wire {
    pub expression: ObjectIndex,
    pub output: u32,
}

impl Wire {
    /// `None` for an input that is not connected.
    pub fn read(mut input: Reader) -> Option<Self> {
        let wire = Self { expression: input.read().ok()?, output: input.u32().unwrap_or(0) };
        (wire.expression > 0).then_some(wire)
    }
}

/// Where an expression is, and what is asked of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Scope {
    /// The material is 0, and each call of a function has another.
    frame: usize,
    /// Which input is wanted of a wire that bundles them all, such as `BaseColor`.
    pub attribute: &'static str,
    /// Whether the wire is such a bundle.
    pub is_bundle: bool,
}

struct Frame {
    package: Arc<Package>,
    /// The frame and the expression that called this function.
    caller: Option<(usize, ObjectIndex)>,
}

/// What was met on the way to one input of the material.
#[derive(Default)]
pub(super) struct Trace {
    pub reads_time: bool,
    /// The arguments of the expressions that repeat, in turns.
    pub phases: Vec<f32>,
    pub reads_normal: bool,
    pub has_layers: bool,
}

pub(super) struct Graph<'a> {
    pub parameters: &'a Parameters,
    linked: &'a Linked,
    /// What was needed and is not in `linked` yet. The values are then not final.
    pub wanted: Vec<Reference>,
    /// What the indices in the values' texels stand for.
    pub images: Vec<(Reference, TextureRole)>,
    pub stand_ins: Vec<Reference>,
    pub work: usize,
    pub trace: Trace,
    pub time: f32,
    pin: &'static str,
    frames: Vec<Frame>,
    frame_of_call: FastMap<(usize, ObjectIndex), usize>,
    /// An expression that is being worked out is here as unknown, which ends a cycle.
    known: FastMap<(Scope, Wire), Option<GraphValue>>,
    depth: usize,
}

impl<'a> Graph<'a> {
    /// With no `package`, it can only [`sample`](Self::sample).
    pub fn new(
        package: Option<&Arc<Package>>,
        parameters: &'a Parameters,
        linked: &'a Linked,
    ) -> Self {
        Self {
            parameters,
            linked,
            wanted: Vec::new(),
            images: Vec::new(),
            stand_ins: Vec::new(),
            work: 0,
            trace: Trace::default(),
            time: 0.0,
            pin: "",
            frames: Vec::from_iter(package.map(|it| Frame { package: it.clone(), caller: None })),
            frame_of_call: FastMap::default(),
            known: FastMap::default(),
            depth: 0,
        }
    }

    /// Starts on the material's input `pin`, at `time` seconds.
    pub fn start(&mut self, pin: &'static str, time: f32) -> Scope {
        self.known.clear();
        self.trace = Trace::default();
        self.pin = pin;
        self.time = time;
        Scope { frame: 0, attribute: pin, is_bundle: false }
    }

    pub fn package(&self, scope: Scope) -> Arc<Package> {
        self.frames[scope.frame].package.clone()
    }

    pub fn is_for_normals(&self) -> bool {
        self.pin == "Normal"
    }

    /// What is wired to the input `name`; `None` if nothing is.
    pub fn input(&mut self, scope: Scope, node: &Properties, name: &str) -> Option<GraphValue> {
        self.follow(scope, Wire::read(node.value(name)?)?)
    }

    pub fn follow(&mut self, scope: Scope, wire: Wire) -> Option<GraphValue> {
        if let Some(known) = self.known.get(&(scope, wire)) {
            return known.clone();
        }
        let package = self.package(scope);
        let node = (self.depth < MAX_DEPTH).then(|| self.read(&package, wire.expression));
        self.known.insert((scope, wire), Some(GraphValue::unknown()));
        let Some(node) = node.flatten() else { return Some(GraphValue::unknown()) };
        self.depth += 1;
        let value = self.evaluate(scope, wire, &node);
        self.depth -= 1;
        self.known.insert((scope, wire), value.clone());
        value
    }

    pub fn read<'p>(&mut self, package: &'p Package, index: ObjectIndex) -> Option<Object<'p>> {
        self.work += 1 + package.export(index).ok()?.2.rest().len() / 32;
        (self.work < MAX_WORK).then(|| Object::read(package, index).ok())?
    }

    /// The function or the collection that `node` names as `name`, with its reference.
    pub fn linked(
        &mut self,
        scope: Scope,
        node: &Properties,
        name: &str,
    ) -> Option<(Reference, Option<Export>)> {
        let reference = Reference::new(&self.package(scope), node.get(name)?)?;
        let found = self.linked.get(&reference.key()).cloned();
        if found.is_none() {
            self.wanted.push(reference.clone());
        }
        Some((reference, found.flatten()))
    }

    /// The output of `function` that `wire` takes from its `call`.
    pub fn call(
        &mut self,
        scope: Scope,
        wire: Wire,
        call: &Properties,
        function: &Export,
    ) -> Option<GraphValue> {
        let outputs = call.struct_array("FunctionOutputs").unwrap_or_default();
        let id = outputs
            .get(wire.output as usize)
            .and_then(|it| it.get::<[u32; 4]>("ExpressionOutputId"));
        let frame =
            *self.frame_of_call.entry((scope.frame, wire.expression)).or_insert_with(|| {
                let caller = Some((scope.frame, wire.expression));
                self.frames.push(Frame { package: function.package.clone(), caller });
                self.frames.len() - 1
            });
        let package = &function.package;
        for export in package.exports() {
            self.work += 1;
            if self.work >= MAX_WORK {
                break;
            } else if package.class_name(export) == "MaterialExpressionFunctionOutput"
                && let Some(output) = self.read(package, export)
                && output.properties.get("Id") == id
            {
                return self.input(Scope { frame, ..scope }, &output.properties, "A");
            }
        }
        Some(GraphValue::unknown())
    }

    /// What the caller has wired to a function's `input`.
    pub fn argument(&mut self, scope: Scope, input: &Properties) -> Option<GraphValue> {
        let (frame, call) = self.frames[scope.frame].caller?;
        let outer = Scope { frame, ..scope };
        let package = self.package(outer);
        let arguments =
            self.read(&package, call)?.properties.struct_array("FunctionInputs").ok()?;
        let id = input.get::<[u32; 4]>("Id");
        let argument = arguments.iter().find(|it| it.get("ExpressionInputId") == id)?;
        self.input(outer, argument, "Input")
    }

    /// The four channels of `texture`. Those of a normal map run from -1 to 1, with green down.
    pub fn sample(
        &mut self,
        texture: &Reference,
        mapping: Mapping,
        is_normal_map: bool,
    ) -> GraphValue {
        if let Some(color) = stand_ins::texture(texture) {
            self.stand_ins.push(texture.clone());
            return GraphValue::vector(color, 3);
        } else if texture.export().is_some() {
            return GraphValue::unknown();
        }
        // For any other, the texture's own sRGB flag decides whether it is decoded.
        let role = if is_normal_map { TextureRole::Normal } else { TextureRole::Color };
        let image = self.images.len();
        self.images.push((texture.clone(), role));
        let missing = match self.pin {
            "EmissiveColor" | "Metallic" => 0.0,
            "Roughness" => 0.5,
            _ => 1.0,
        };
        let channels = std::array::from_fn(|at| {
            let texel = |missing| Formula::texel(image, Channel::At(at), mapping, missing);
            match (is_normal_map, at) {
                (true, 1) => texel(FLAT_NORMAL[at]) * -2.0 + 1.0,
                (true, 0 | 2) => texel(FLAT_NORMAL[at]) * 2.0 - 1.0,
                _ => texel(missing),
            }
        });
        GraphValue { mapping: Some(mapping), ..GraphValue::new(channels, 3) }
    }

    /// `value`, sampled if it is a texture.
    pub fn sampled(&mut self, value: GraphValue) -> GraphValue {
        match &value.texture {
            Some(texture) => self
                .sample(texture, Mapping::default(), self.is_for_normals())
                .at_most(Quality::Guess),
            None => value,
        }
    }
}

impl Scope {
    /// For a bundle, of which `attribute` is wanted.
    pub fn in_bundle(self, attribute: &'static str) -> Self {
        Self { attribute, is_bundle: true, ..self }
    }

    /// For a wire with one value.
    pub fn plain(self) -> Self {
        Self { is_bundle: false, ..self }
    }
}
