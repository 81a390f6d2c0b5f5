//! The values of a material's inputs: from its graph, or else from its parameters' names.

use glam::Vec4;

use super::{
    Parameter,
    functions::{INPUT_BYTES, PINS},
    graph::{Graph, Wire},
    value::{GraphValue, Quality},
};
use crate::base::hash::FastMap;
use crate::formats::unreal::{linear_color, properties::Properties};
use crate::import::{
    parameter_names::{Input, find_parameter},
    surface::{Mapping, Operator},
};

/// How many keys an input gets for each turn of its fastest wave.
const KEYS_IN_TURN: usize = 32;
/// How many turns of that wave it may take for all to repeat.
const MAX_TURNS: usize = 8;

#[derive(Default)]
pub(super) struct Inputs {
    pub values: FastMap<&'static str, GraphValue>,
    /// The inputs that change with time.
    pub motions: Vec<Motion>,
    /// Whether the emission depends on the surface's normal, as that of a material that does its
    /// own lighting.
    pub is_shaded: bool,
    pub has_layers: bool,
}

/// One period of an input that has no texture.
pub(super) struct Motion {
    pub pin: &'static str,
    pub times: Vec<f32>,
    pub values: Vec<Vec4>,
}

impl Inputs {
    /// `pins` are the material's properties, or those that only the editor needs.
    pub fn of_graph(graph: &mut Graph, pins: &Properties, is_bundled: bool) -> Self {
        let is_wired = |name| pins.value(name).and_then(Wire::read).is_some();
        let bundle = match is_bundled {
            true => Some("MaterialAttributes"),
            false => {
                (is_wired("FrontMaterial") && !is_wired("BaseColor")).then_some("FrontMaterial")
            }
        };
        let mut inputs = Self::default();
        for pin in PINS {
            let mut at = |graph: &mut Graph, time| {
                let scope = graph.start(pin, time);
                let wire = bundle.filter(|_| is_bundled || !is_wired(pin)).unwrap_or(pin);
                graph.input(if wire == pin { scope } else { scope.in_bundle(pin) }, pins, wire)
            };
            let Some(mut value) = at(graph, 0.0).or_else(|| constant_input(pins, pin)) else {
                continue;
            };
            inputs.has_layers |= graph.trace.has_layers;
            inputs.is_shaded |= pin == "EmissiveColor" && graph.trace.reads_normal;
            if graph.trace.reads_time {
                match motion(graph, pin, &value, &mut at) {
                    Some(motion) => inputs.motions.push(motion),
                    None => value = value.at_most(Quality::Close),
                }
            }
            inputs.values.insert(pin, value);
        }
        inputs
    }

    /// Goes by the usual names of parameters.
    pub fn by_names(graph: &mut Graph) -> Self {
        let parameters = graph.parameters;
        let mut find = |pin, input, wants_texture: bool| {
            graph.start(pin, 0.0);
            let all = parameters.values().map(|(name, value)| (name.as_str(), value));
            let all = all.filter(|(_, it)| matches!(it, Parameter::Texture(_)) == wants_texture);
            Some(match find_parameter(input, all)?.1 {
                Parameter::Number(number) => GraphValue::number(*number),
                Parameter::Color(color) => GraphValue::vector(*color, 3),
                Parameter::Texture(it) => graph.sample(it, Mapping::default(), pin == "Normal"),
            })
        };
        let mut inputs = Self::default();
        let all = [
            ("BaseColor", Input::BaseColor, None),
            ("Normal", Input::Normal, None),
            ("AmbientOcclusion", Input::Occlusion, Some(0)),
            ("Roughness", Input::Roughness, Some(1)),
            ("Metallic", Input::Metallic, Some(2)),
            ("Opacity", Input::Opacity, None),
            ("OpacityMask", Input::Opacity, None),
        ];
        for (pin, input, channel) in all {
            let value = find(pin, input, true)
                .or_else(|| Some(find(pin, Input::Packed, true)?.picked(&[channel?])))
                .or_else(|| find(pin, input, false).filter(|_| pin != "Normal"));
            inputs.values.extend(value.map(|value| (pin, value)));
        }
        if let Some(emission) = find("EmissiveColor", Input::Emission, true) {
            let strength = find("EmissiveColor", Input::EmissionStrength, false)
                .unwrap_or(GraphValue::number(1.0));
            inputs.values.insert("EmissiveColor", emission.with(Operator::Multiply, &strength));
        }
        inputs
    }
}

/// Samples an input whose value at time 0 is `first`, if it repeats. `at` gives it at any time.
fn motion(
    graph: &mut Graph,
    pin: &'static str,
    first: &GraphValue,
    at: &mut dyn FnMut(&mut Graph, f32) -> Option<GraphValue>,
) -> Option<Motion> {
    let start = first.as_constant().filter(|_| first.quality == Quality::Exact)?;
    if matches!(pin, "Normal" | "AmbientOcclusion" | "WorldPositionOffset") {
        return None;
    }
    let phases = std::mem::take(&mut graph.trace.phases);
    at(graph, 1.0);
    let rates = graph.trace.phases.iter().zip(phases).map(|(after, before)| (after - before).abs());
    let rates: Vec<_> = rates.filter(|&rate| rate > 1e-4).collect();
    let fastest = rates.iter().copied().reduce(f32::max).unwrap_or(1.0);
    let is_whole = |turns: f32| (turns - turns.round()).abs() < 1e-3;
    let turns = (1..=MAX_TURNS)
        .find(|&it| rates.iter().all(|rate| is_whole(it as f32 * rate / fastest)))?;
    let times = (0..=turns * KEYS_IN_TURN).map(|key| key as f32 / KEYS_IN_TURN as f32 / fastest);
    let times: Vec<_> = times.collect();
    let mut sample = |time| at(graph, time)?.as_constant().filter(|it| it.is_finite());
    let values = times.iter().map(|&time| sample(time)).collect::<Option<Vec<_>>>()?;
    // A sawtooth jumps at the end of its period, so this compares the key after it.
    let again = sample(times[times.len() - 1] + times[1])?;
    let size = values.iter().fold(start.abs(), |most, it| most.max(it.abs())).max_element();
    again.abs_diff_eq(values[1], 1e-2 * size).then_some(Motion { pin, times, values })
}

/// The constant of an input that is not connected. It is stored last, after a flag.
fn constant_input(pins: &Properties, name: &str) -> Option<GraphValue> {
    let mut input = pins.value(name)?;
    input.take(INPUT_BYTES as u64).ok()?;
    match (input.bool().ok()?, input.rest().len()) {
        (true, 16) => Some(GraphValue::vector(input.read::<[f32; 4]>().ok()?, 3)),
        (true, 4) if name.ends_with("Color") => {
            Some(GraphValue::vector(linear_color(input.read().ok()?), 3))
        }
        (true, 4) => Some(GraphValue::number(input.read().ok()?)),
        _ => None,
    }
}
