//! A graph as it is written, and the checks on the way to one that can run.

use std::collections::BTreeMap;

use glam::DVec2;
use serde::{Deserialize, Deserializer, de};

use super::{
    AnimationGraph, ClipKey, Condition, Machine, Parameter, State, Transition,
    blend_space::{BlendSpace, Plane},
    character_text::{IkText, LayerText, RootMotionText},
};
use crate::base::{
    error::{Error, Result},
    format::check_version,
    hash::FastMap,
    near::near_names,
};
use crate::scene::{Clip, ClipEvent};
use crate::store::Handle;

#[derive(Deserialize)]
#[serde(rename = "AnimationGraph", deny_unknown_fields)]
pub(crate) struct GraphText {
    #[serde(default, rename = "version", deserialize_with = "known_version")]
    _version: (),
    #[serde(default)]
    parameters: BTreeMap<String, Number>,
    #[serde(default)]
    triggers: Vec<String>,
    states: Vec<StateText>,
    #[serde(default)]
    transitions: Vec<TransitionText>,
    #[serde(default)]
    layers: Vec<LayerText>,
    #[serde(default)]
    ik: Vec<IkText>,
    root_motion: Option<RootMotionText>,
    update_interval: Option<u32>,
}

/// Checks the version as it is read, and so before any key that only a newer one has.
fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> std::result::Result<(), D::Error> {
    check_version("graph", u32::deserialize(deserializer)?).map_err(de::Error::custom)
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, true or false")]
enum Number {
    Flag(bool),
    Value(f32),
}

#[derive(Deserialize)]
#[serde(rename = "State", deny_unknown_fields)]
pub(super) struct StateText {
    name: String,
    clip: Option<ClipText>,
    blend_by: Option<Strings>,
    #[serde(default)]
    clips: Vec<(PointText, ClipText)>,
    file: Option<String>,
    speed: Option<f32>,
    speed_by: Option<String>,
    #[serde(default)]
    once: bool,
    #[serde(default)]
    idle: bool,
    #[serde(default)]
    empty: bool,
    #[serde(default)]
    events: Vec<(f32, String)>,
    #[serde(default)]
    ragdoll: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number or a pair of numbers")]
enum PointText {
    OnLine(f32),
    InPlane(f32, f32),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a clip's name or index")]
pub(super) enum ClipText {
    Index(usize),
    Name(String),
}

#[derive(Deserialize)]
#[serde(rename = "Transition", deny_unknown_fields)]
pub(super) struct TransitionText {
    from: Option<Strings>,
    to: String,
    when: Option<Strings>,
    #[serde(default)]
    at_end: bool,
    exit_time: Option<f32>,
    #[serde(default)]
    fade: f32,
    interruptible: Option<bool>,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Strings {
    One(String),
    Many(Vec<String>),
}

fn each(strings: &Option<Strings>) -> impl Iterator<Item = &str> {
    let all = match strings {
        None => &[],
        Some(Strings::One(one)) => std::slice::from_ref(one),
        Some(Strings::Many(many)) => &many[..],
    };
    all.iter().map(String::as_str)
}

/// Requests the clip with a label in a file.
type Fetch<'a> = &'a dyn Fn(&str, &str) -> Result<Handle<Clip>>;

impl AnimationGraph {
    /// A graph from the text of an `.animgraph` file. Only one that is loaded from a source can
    /// take clips from other files.
    ///
    /// # Errors
    ///
    /// `Malformed` if the text is not a valid graph, and `Unsupported` if it names a clip of another file.
    pub fn from_ron(text: &str) -> Result<Self> {
        let graph = GraphText::from_ron(text)?.build(text, &|file, _| {
            Err(Error::unsupported(format_args!("only a loaded graph can take clips from {file}")))
        })?;
        Ok(Self { text: Some(text.into()), ..graph })
    }
}

impl GraphText {
    pub fn from_ron(text: &str) -> Result<Self> {
        let options = ron::Options::default();
        let options = options.with_default_extension(ron::extensions::Extensions::IMPLICIT_SOME);
        options.from_str(text).map_err(|error| {
            let at = error.span.start;
            Error::malformed(format_args!("{} at line {} column {}", error.code, at.line, at.col))
        })
    }

    /// `source` is the text that this was parsed from.
    pub fn build(&self, source: &str, fetch: Fetch) -> Result<AnimationGraph> {
        let values = self.parameters.iter().map(|(name, default)| {
            let default = match *default {
                Number::Flag(flag) => f32::from(flag),
                Number::Value(value) => value,
            };
            Parameter { name: name.as_str().into(), default, is_trigger: false }
        });
        let trigger = |name: &String| Parameter {
            name: name.as_str().into(),
            default: 0.0,
            is_trigger: true,
        };
        let parameters: Vec<_> = values.chain(self.triggers.iter().map(trigger)).collect();
        let names = Names::new("parameter", parameters.iter().map(|each| &*each.name))?;
        let builder = Builder { source, fetch, parameters: names };
        let mut machines = vec![builder.machine(&self.states, &self.transitions)?];

        Names::new("layer", self.layers.iter().map(|layer| &*layer.name))?;
        let layers = self.layers.iter().map(|layer| {
            let part = format_args!("layer {:?}", layer.name);
            layer.build(&builder, &mut machines).map_err(|error| error.context(part))
        });
        let layers = layers.collect::<Result<_>>()?;
        Names::new("IK chain", self.ik.iter().map(|ik| &*ik.name))?;
        let ik = self.ik.iter().map(|ik| {
            ik.build(&builder).map_err(|error| error.context(format_args!("IK {:?}", ik.name)))
        });
        let ik = ik.collect::<Result<_>>()?;
        let root_motion = self.root_motion.as_ref().map(RootMotionText::build).transpose();
        Ok(AnimationGraph {
            parameters,
            machines,
            layers,
            ik,
            root_motion: root_motion.map_err(|error| error.context("root motion"))?,
            update_interval: self.update_interval.unwrap_or(1).max(1),
            text: None,
        })
    }
}

/// What each part of a graph needs in order to be built.
pub(super) struct Builder<'a> {
    source: &'a str,
    fetch: Fetch<'a>,
    parameters: Names<'a>,
}

impl Builder<'_> {
    pub fn machine(&self, states: &[StateText], transitions: &[TransitionText]) -> Result<Machine> {
        let names = Names::new("state", states.iter().map(|state| &*state.name))?;
        if states.is_empty() {
            return Err(Error::malformed("the graph has no states"));
        }
        let states = states.iter().map(|state| {
            state.build(self).map_err(|error| error.context(format_args!("state {:?}", state.name)))
        });
        let transitions = transitions.iter().enumerate().map(|(i, transition)| {
            let part = format_args!("transition {i}");
            transition.build(self, &names).map_err(|error| error.context(part))
        });
        let states = states.collect::<Result<_>>()?;
        Ok(Machine { states, transitions: transitions.collect::<Result<_>>()? })
    }

    pub fn clip(&self, file: Option<&str>, clip: &ClipText) -> Result<ClipKey> {
        match (file, clip) {
            (None, ClipText::Index(index)) => Ok(ClipKey::Index(*index)),
            (None, ClipText::Name(name)) => Ok(ClipKey::Name(name.as_str().into())),
            (Some(file), ClipText::Index(index)) => {
                (self.fetch)(file, &format!("Clip{index}")).map(ClipKey::Handle)
            }
            (Some(file), ClipText::Name(name)) => {
                (self.fetch)(file, &format!("Clip/{name}")).map(ClipKey::Handle)
            }
        }
    }

    pub fn parameter(&self, name: Option<&str>) -> Result<Option<usize>> {
        name.map(|name| self.parameters.find(name)).transpose()
    }
}

impl StateText {
    fn build(&self, builder: &Builder) -> Result<State> {
        let key = |clip| builder.clip(self.file.as_deref(), clip);
        let clips = match (&self.clip, &self.blend_by, &*self.clips, self.idle, self.empty) {
            (Some(clip), None, [], false, false) => vec![key(clip)?],
            (None, Some(_), [_, ..], false, false) => {
                self.clips.iter().map(|(_, clip)| key(clip)).collect::<Result<_>>()?
            }
            (None, None, [], true, false) if self.file.is_none() => vec![ClipKey::Idle],
            (None, None, [], false, true) => Vec::new(),
            _ => {
                return Err(Error::malformed(
                    "give it one of `clip`, `blend_by` with `clips`, `idle: true` and `empty: true`",
                ));
            }
        };
        if !self.events.iter().all(|(share, _)| (0.0..=1.0).contains(share) && !self.empty) {
            return Err(Error::malformed(
                "its events must be from 0 to 1 of the way through a clip",
            ));
        }
        let mut events: Vec<_> =
            self.events.iter().map(|(share, name)| ClipEvent::new(&**name, *share)).collect();
        events.sort_by(|a, b| a.time.total_cmp(&b.time));
        let speed = Some(self.speed.unwrap_or(1.0)).filter(|speed| speed.is_finite());
        Ok(State {
            name: self.name.as_str().into(),
            clips,
            blend: self.blend_space(&builder.parameters)?,
            speed: speed.ok_or_else(|| Error::malformed("its speed is not finite"))?,
            speed_by: builder.parameter(self.speed_by.as_deref())?,
            looping: !self.once,
            events: events.into(),
            is_ragdoll: self.ragdoll,
        })
    }

    fn blend_space(&self, names: &Names) -> Result<BlendSpace> {
        let parameters = each(&self.blend_by).map(|name| names.find(name));
        let parameters: Vec<_> = parameters.collect::<Result<_>>()?;
        let (mut on_line, mut in_plane) = (Vec::new(), Vec::new());
        for (point, _) in &self.clips {
            match *point {
                PointText::OnLine(value) => on_line.push(value),
                PointText::InPlane(x, y) => in_plane.push(DVec2::new(x.into(), y.into())),
            }
        }
        match parameters[..] {
            [] if self.clips.is_empty() => Ok(BlendSpace::Single),
            [parameter] if in_plane.is_empty() => BlendSpace::line(parameter, on_line),
            [x, y] if on_line.is_empty() => {
                Ok(BlendSpace::Plane { parameters: [x, y], plane: Plane::new(in_plane)? })
            }
            _ => Err(Error::malformed(
                "blend by one parameter with a number for each clip, or by two with a pair for each",
            )),
        }
    }
}

impl TransitionText {
    fn build(&self, builder: &Builder, states: &Names) -> Result<Transition> {
        if !(0.0..f32::INFINITY).contains(&self.fade) {
            return Err(Error::malformed(format_args!("a fade cannot take {} seconds", self.fade)));
        }
        if !self.exit_time.is_none_or(|share| share > 0.0 && share.is_finite()) {
            return Err(Error::malformed("`exit_time` must be above 0, and finite"));
        }
        if self.exit_time.is_some() && self.at_end {
            return Err(Error::malformed("give it `exit_time` or `at_end`, and not both"));
        }
        Ok(Transition {
            from: each(&self.from).map(|name| states.find(name)).collect::<Result<_>>()?,
            to: states.find(&self.to)?,
            when: each(&self.when)
                .map(|text| condition(text, builder.source, &builder.parameters))
                .collect::<Result<_>>()?,
            at_end: self.at_end,
            exit_time: self.exit_time,
            fade: self.fade,
            interruptible: self.interruptible.unwrap_or(true),
        })
    }
}

/// `armed`, `!armed`, or a comparison such as `speed >= 0.5`.
fn condition(text: &str, source: &str, parameters: &Names) -> Result<Condition> {
    let unreadable = || {
        let forms = r#""name", "!name" or "name > 0.5", with <, <=, ==, !=, >= or >"#;
        let line = source.lines().position(|line| line.contains(&format!("\"{text}\"")));
        let place = line.map(|index| format!(", at line {}", index + 1)).unwrap_or_default();
        Error::malformed(format_args!("the condition {text:?} is not of the form {forms}{place}"))
    };
    let is_sign = |letter: char| "<>=!".contains(letter);
    let (name, rest) = text.split_at(text.find(is_sign).unwrap_or(text.len()));
    let (sign, rest) = rest.split_at(rest.find(|letter| !is_sign(letter)).unwrap_or(rest.len()));
    let (name, sign, value) = match (name.trim(), sign, rest.trim()) {
        (name, "", _) => (name, "!=", 0.0),
        ("", "!", name) => (name, "==", 0.0),
        (name, sign, flag @ ("true" | "false")) => (name, sign, f32::from(flag == "true")),
        (name, sign, number) => (name, sign, number.parse().map_err(|_| unreadable())?),
    };
    let test = match sign {
        "<" => f32::lt,
        "<=" => f32::le,
        "==" => f32::eq,
        "!=" => f32::ne,
        ">=" => f32::ge,
        ">" => f32::gt,
        _ => return Err(unreadable()),
    };
    Ok(Condition { parameter: parameters.find(name)?, test, value })
}

/// The indices of a graph's states, or of its parameters.
struct Names<'a> {
    kind: &'static str,
    indices: FastMap<&'a str, usize>,
}

impl<'a> Names<'a> {
    fn new(kind: &'static str, names: impl Iterator<Item = &'a str>) -> Result<Self> {
        let mut indices = FastMap::default();
        for (index, name) in names.enumerate() {
            if indices.insert(name, index).is_some() {
                return Err(Error::malformed(format_args!("two {kind}s are named {name:?}")));
            }
        }
        Ok(Self { kind, indices })
    }

    fn find(&self, name: &str) -> Result<usize> {
        self.indices.get(name).copied().ok_or_else(|| {
            let (kind, near) = (self.kind, near_names(name, self.indices.keys().copied()));
            Error::malformed(format_args!("the graph has no {kind} {name:?}{near}"))
        })
    }
}
