//! Animated lights, cameras, materials and visibility.
//!
//! Each is read once through a [`Playhead`], which notes the attributes that have time samples. If
//! there are any, it is read again with the playhead at each of their times.

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use bytemuck::pod_collect_to_vec;
use openusd::sdf::{Path, Value};

use super::{
    prim::{Prim, Samples, numbers, text},
    walk::Importer,
};
use crate::base::{error::Result, hash::FastMap};
use crate::import::value_changes::{changes, conversion_times, visibility};
use crate::scene::value_fields::ValueFields;

/// What something is at rising times, in seconds.
type States<T> = Vec<(f32, T)>;

/// The time at which the numbers of some prims are read.
#[derive(Default)]
pub(super) struct Playhead {
    /// `None` for their values at rest.
    time: Cell<Option<f64>>,
    /// The attributes that were read and have samples of numbers.
    curves: RefCell<FastMap<(Path, String), Curve>>,
}

struct Curve {
    /// Not empty.
    samples: Samples<Vec<f64>>,
    /// The name of their type, such as `Vec3fVec`.
    kind: &'static str,
    /// USD holds flags and whole numbers until their next sample.
    is_held: bool,
}

impl Playhead {
    /// The value of an attribute at this playhead's time, if it has one and the attribute is animated.
    pub fn value(&self, prim: &Prim, name: &str) -> Result<Option<Value>> {
        let key = || (prim.path().clone(), name.to_owned());
        if let Some(time) = self.time.get() {
            return Ok(self.curves.borrow().get(&key()).map(|curve| curve.at(time)));
        }
        if let Some(curve) = Curve::read(prim, name)? {
            self.curves.borrow_mut().insert(key(), curve);
        }
        Ok(None)
    }
}

impl Curve {
    /// `None` if the attribute has no samples of numbers.
    fn read(prim: &Prim, name: &str) -> Result<Option<Self>> {
        let samples = prim.samples(name)?;
        let Some(kind) = samples.first().map(|sample| (&sample.1).into()) else { return Ok(None) };
        // A text file's `1` is read as a whole number, whatever its attribute is declared as.
        let declared = prim.metadata(Some(name), "typeName")?.and_then(text).unwrap_or_default();
        let is_held = ["bool", "int", "uint"].iter().any(|kind| declared.starts_with(kind));
        let samples = samples.into_iter().map(|(time, value)| (time, numbers(value)));
        let samples: Samples<_> = samples.filter(|sample| !sample.1.is_empty()).collect();
        Ok((!samples.is_empty()).then_some(Self { samples, kind, is_held }))
    }

    fn at(&self, time: f64) -> Value {
        let next = self.samples.partition_point(|sample| sample.0 <= time);
        let (start, from) = &self.samples[next.saturating_sub(1)];
        let all: Vec<_> = match self.samples.get(next).filter(|_| *start < time && !self.is_held) {
            Some((end, to)) => {
                let share = (time - start) / (end - start);
                from.iter().zip(to).map(|(from, to)| from + (to - from) * share).collect()
            }
            None => from.clone(),
        };
        // A colour primvar is read by its rows.
        match self.kind.get(..4) {
            Some("Vec3") => Value::Vec3dVec(pod_collect_to_vec(&all)),
            Some("Vec4") => Value::Vec4dVec(pod_collect_to_vec(&all)),
            _ => Value::DoubleVec(all),
        }
    }
}

impl Importer<'_> {
    /// What `read` makes of `prim` at rest, and at each time at which it may differ, in seconds.
    pub fn read_over_time<T>(
        &mut self,
        prim: &Prim,
        mut read: impl FnMut(&mut Self, &Prim) -> Result<T>,
    ) -> Result<(T, States<T>)> {
        let playhead = Rc::new(Playhead::default());
        let prim = prim.following(playhead.clone());
        let rest = read(self, &prim)?;
        let times =
            playhead.curves.borrow().values().flat_map(|it| &it.samples).map(|it| it.0).collect();
        let mut states = Vec::new();
        for time in conversion_times(times, self.codes_per_second, self.context.budget())? {
            self.context.check_cancelled()?;
            // Reading takes far longer than its result is large, so it is counted at a flat rate.
            self.context.budget().spend(1, 1024)?;
            playhead.time.set(Some(time));
            let seconds = (time - self.start) / self.codes_per_second;
            states.push((seconds as f32, read(self, &prim)?));
        }
        Ok((rest, states))
    }

    /// The light or the camera that `read` makes of `prim`. Adds its channels for `node`.
    pub fn animated<T: ValueFields>(
        &mut self,
        prim: &Prim,
        node: usize,
        read: impl Fn(&Prim) -> Result<T>,
    ) -> Result<T> {
        let (rest, mut states) = self.read_over_time(prim, |_, prim| read(prim))?;
        let channels =
            changes((node, prim.name()), rest.clone(), &mut states, self.context.budget());
        self.node_values.extend(channels?);
        Ok(rest)
    }

    pub fn animate_visibility(&mut self, prim: &Prim, node: usize) -> Result<()> {
        let samples = prim.samples("visibility")?;
        if samples.is_empty() {
            return Ok(());
        }
        let times = self.seconds(&samples);
        let shown = samples.into_iter().map(|(_, it)| text(it).is_none_or(|it| it != "invisible"));
        let channel = visibility((node, prim.name()), times.iter().copied().zip(shown));
        let at_rest = prim.text("visibility")?.is_none_or(|it| it != "invisible");
        if channel.values.iter().any(|&shown| (shown == 1.0) != at_rest) {
            self.context.budget().spend(channel.times.len(), 8)?;
            self.node_values.push(channel);
        }
        Ok(())
    }
}
