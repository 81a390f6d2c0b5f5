//! One layer's state machine. Those inside it are flattened into it.

use super::{
    controller::{ControllerReader, UniqueNames},
    graph::{State, Transition},
};
use crate::base::{error::Result, hash::FastMap};
use crate::formats::unity::yaml::Yaml;
use crate::scene::OmissionKind;

const STATE_TRANSITION: u32 = 1101;
const STATE: u32 = 1102;
const MACHINE: u32 = 1107;
/// One from an entry or from a whole machine. It has only conditions.
const PLAIN_TRANSITION: u32 = 1109;
/// How many entries and exits one transition may lead through.
const MAX_HOPS: usize = 16;

#[derive(Default)]
pub(super) struct Machine {
    /// The first is the start.
    pub states: Vec<State>,
    pub transitions: Vec<Transition>,
    /// The index of the clip that the start plays.
    pub first_clip: Option<usize>,
}

/// Where a transition leads.
#[derive(Clone, Copy)]
enum Goal {
    State(i64),
    Entry(i64),
    /// That of the machine which the transition is in.
    Exit,
}

struct Edge {
    goal: Goal,
    when: Vec<String>,
    fields: Yaml,
}

/// One of the machines of a layer.
#[derive(Default)]
struct Group {
    parent: Option<i64>,
    default_state: i64,
    entries: Vec<Edge>,
    /// What follows its exit.
    exits: Vec<Edge>,
}

/// A state, with what its transitions need.
struct Source {
    group: i64,
    edges: Vec<Edge>,
    /// The length of its clip, in seconds.
    length: f32,
    first_clip: Option<usize>,
}

/// A layer's machines and states, by their ids.
#[derive(Default)]
struct Parts {
    groups: FastMap<i64, Group>,
    states: Vec<(State, Source)>,
    places: FastMap<i64, usize>,
    /// The transitions from any state, each with its machine.
    from_any: Vec<(i64, Edge)>,
}

impl ControllerReader<'_> {
    pub async fn machine(&mut self, root: i64) -> Result<Machine> {
        let parts = self.parts(root).await?;
        let mut transitions = Vec::new();
        let from_any = parts.from_any.iter().map(|(group, edge)| (None, *group, edge));
        let own = parts.states.iter().flat_map(|state| {
            state.1.edges.iter().map(move |edge| (Some(state), state.1.group, edge))
        });
        for (from, group, Edge { goal, when, fields }) in from_any.chain(own) {
            let has_exit_time = fields["m_HasExitTime"].flag() == Some(true);
            // Unity never takes one that has neither.
            if when.is_empty() && !has_exit_time {
                continue;
            }
            let from_name = from.map_or("Any State", |from| &from.0.name);
            if fields["m_TransitionOffset"].float(0.0) != 0.0 {
                self.lose("the offsets of transitions are left out", from_name);
            }
            let exit_time = Some(fields["m_ExitTime"].float(1.0).min(1e9));
            let is_in_seconds = fields["m_HasFixedDuration"].flag() == Some(true);
            let unit = from.filter(|_| !is_in_seconds).map_or(1.0, |from| from.1.length);
            // One from any state can always break in.
            let is_interrupted = fields["m_InterruptionSource"].flag() == Some(true);
            let transition = Transition {
                from: from.map(|from| from.0.name.clone()),
                exit_time: exit_time.filter(|&share| has_exit_time && share > 0.0),
                fade: (fields["m_TransitionDuration"].float(0.0) * unit).clamp(0.0, 1e9),
                interruptible: Some(is_interrupted || !parts.from_any.is_empty()),
                ..Transition::default()
            };
            for (state, when) in self.routes(&parts, group, *goal, when.clone())? {
                let to = parts.states[state].0.name.clone();
                self.importer
                    .budget()
                    .spend(1, to.len() + transition.from.as_ref().map_or(0, String::len))?;
                transitions.push(Transition { to, when: Some(when), ..transition.clone() });
            }
        }
        let start =
            parts.groups.get(&root).and_then(|group| parts.places.get(&group.default_state));
        let mut states = parts.states;
        if let Some(&start) = start {
            states[..=start].rotate_right(1);
        }
        let first_clip = states.first().and_then(|state| state.1.first_clip);
        Ok(Machine {
            states: states.into_iter().map(|state| state.0).collect(),
            transitions,
            first_clip,
        })
    }

    async fn parts(&mut self, root: i64) -> Result<Parts> {
        let mut parts = Parts::default();
        let mut names = UniqueNames::default();
        let mut waiting = vec![(root, Group::default())];
        while let Some((id, mut group)) = waiting.pop() {
            let Some(fields) = self.object(id, MACHINE).await? else { continue };
            if parts.groups.contains_key(&id) {
                continue;
            }
            group.default_state = fields["m_DefaultState"].id();
            group.entries = self.edges(&fields["m_EntryTransitions"], PLAIN_TRANSITION).await?;
            parts.groups.insert(id, group);
            let from_any = self.edges(&fields["m_AnyStateTransitions"], STATE_TRANSITION).await?;
            parts.from_any.extend(from_any.into_iter().map(|edge| (id, edge)));
            for child in fields["m_ChildStates"].items() {
                let own_id = child["m_State"].id();
                let Some(own) = self.object(own_id, STATE).await? else { continue };
                let name = own["m_Name"].text();
                let longer = format!("{:.256}.{name}", fields["m_Name"].text());
                let name = names.take(if names.contains(name) { &longer } else { name });
                parts.places.insert(own_id, parts.states.len());
                parts.states.push(self.state(name, &own, id).await?);
            }
            if !fields["m_States"].items().is_empty() {
                self.lose("state machines of Unity 4 are left out", fields["m_Name"].text());
            }
            // Old text files list the pairs under repeated keys.
            let pairs = &fields["m_StateMachineTransitions"];
            let pairs = pairs.items().iter().chain(pairs.members().iter().map(|member| &member.1));
            let exits: FastMap<_, _> =
                pairs.map(|pair| (pair["first"].id(), &pair["second"])).collect();
            for child in fields["m_ChildStateMachines"].items().iter().rev() {
                let child = child["m_StateMachine"].id();
                let exits = match exits.get(&child) {
                    Some(list) => self.edges(list, PLAIN_TRANSITION).await?,
                    None => Vec::new(),
                };
                waiting.push((child, Group { parent: Some(id), exits, ..Group::default() }));
            }
        }
        Ok(parts)
    }

    async fn state(&mut self, name: String, fields: &Yaml, group: i64) -> Result<(State, Source)> {
        let is_on = |key: &str| fields[key].flag() == Some(true);
        if is_on("m_Mirror") || is_on("m_MirrorParameterActive") {
            self.lose("clips are not mirrored", &name);
        }
        if fields["m_CycleOffset"].float(0.0) != 0.0 || is_on("m_CycleOffsetParameterActive") {
            self.lose("the cycle offsets of states are left out", &name);
        }
        if is_on("m_TimeParameterActive") {
            self.lose("states whose time is a parameter play by themselves", &name);
        }
        if !fields["m_StateMachineBehaviours"].items().is_empty() {
            let warnings = &mut self.importer.builder.warnings;
            warnings.unseen(OmissionKind::Script, "the scripts of states are left out", &name);
        }
        let speed = fields["m_Speed"].float(1.0);
        let mut state = State {
            name,
            speed: Some(speed),
            speed_by: self
                .parameter(&fields["m_SpeedParameter"])
                .filter(|_| is_on("m_SpeedParameterActive")),
            ..State::default()
        };
        let first_clip = self.set_motion(&mut state, &fields["m_Motion"]).await?;
        let length =
            first_clip.map_or(1.0, |index| self.controller.clips[index].motion.clip.duration);
        let edges = self.edges(&fields["m_Transitions"], STATE_TRANSITION).await?;
        Ok((state, Source { group, edges, length: length / speed.abs().max(1e-3), first_clip }))
    }

    /// The transitions in `list` that can be taken, in their order.
    async fn edges(&mut self, list: &Yaml, class: u32) -> Result<Vec<Edge>> {
        let mut edges = Vec::new();
        for reference in list.items() {
            let Some(fields) = self.object(reference.id(), class).await? else { continue };
            let goal = match (fields["m_DstState"].id(), fields["m_DstStateMachine"].id()) {
                (0, 0) if fields["m_IsExit"].flag() == Some(true) => Goal::Exit,
                (0, machine) => Goal::Entry(machine),
                (state, _) => Goal::State(state),
            };
            let when = fields["m_Conditions"].items().iter().map(|it| self.condition(it)).collect();
            if let (Some(when), false) = (when, fields["m_Mute"].flag() == Some(true)) {
                edges.push(Edge { goal, when, fields });
            }
        }
        let is_solo = |edge: &Edge| edge.fields["m_Solo"].flag() == Some(true);
        if edges.iter().any(is_solo) {
            edges.retain(is_solo);
        }
        Ok(edges)
    }

    /// `None` if its parameter is gone.
    fn condition(&self, fields: &Yaml) -> Option<String> {
        let name = self.parameter(&fields["m_ConditionEvent"])?;
        let sign = match fields["m_ConditionMode"].integer()? {
            1 => return Some(name),
            2 => return Some(format!("!{name}")),
            3 => ">",
            4 => "<",
            6 => "==",
            7 => "!=",
            _ => return None,
        };
        Some(format!("{name} {sign} {}", fields["m_EventTreshold"].float(0.0)))
    }

    /// The states that `goal` leads to from the machine `group`, each with all conditions on the way.
    /// The first whose conditions hold is the one.
    fn routes(
        &self,
        parts: &Parts,
        group: i64,
        goal: Goal,
        when: Vec<String>,
    ) -> Result<Vec<(usize, Vec<String>)>> {
        let mut routes = Vec::new();
        let mut waiting = vec![(group, goal, when, 0)];
        while let Some((group, goal, when, hops)) = waiting.pop() {
            let (within, edges, otherwise) = match goal {
                Goal::State(id) => {
                    routes.extend(parts.places.get(&id).map(|&place| (place, when)));
                    continue;
                }
                Goal::Entry(id) => {
                    let Some(own) = parts.groups.get(&id) else { continue };
                    (id, &own.entries, Goal::State(own.default_state))
                }
                Goal::Exit => {
                    let Some(own) = parts.groups.get(&group) else { continue };
                    let above = own.parent.unwrap_or(group);
                    (above, &own.exits, Goal::Entry(above))
                }
            };
            let next =
                edges.iter().map(|edge| (edge.goal, &edge.when[..])).chain([(otherwise, &[][..])]);
            for (goal, more) in next.rev().filter(|_| hops < MAX_HOPS) {
                let all = [&when[..], more].concat();
                self.importer
                    .budget()
                    .spend(1, 512 + all.iter().map(|it| 64 + it.len()).sum::<usize>())?;
                waiting.push((within, goal, all, hops + 1));
            }
        }
        Ok(routes)
    }
}
