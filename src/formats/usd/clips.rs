//! The size of value clips, worked out before openusd expands their templates without a limit.

use std::collections::HashMap;

use openusd::sdf::{AbstractData, FieldKey, Value};

use super::{
    arcs::too_many,
    prim::{numbers, text},
};
use crate::base::{
    budget::Budget,
    error::{Error, Result},
    hash::FastMap,
};

/// The most clips in one set. openusd lists them all again for each sample that it reads.
const MAX_CLIPS: u64 = 4096;
/// About what openusd keeps for each clip, apart from its path.
const CLIP_BYTES: usize = 128;

/// For each name of a set, the extremes of all the sets of that name in the layers so far.
#[derive(Default)]
pub(super) struct Clips(FastMap<String, Template>);

#[derive(Clone, Copy, Default)]
struct Template {
    start: Option<f64>,
    end: Option<f64>,
    stride: Option<f64>,
    path_bytes: usize,
    /// Whether it gives only some of the three numbers, so that another opinion gives the rest.
    is_partial: bool,
}

impl Template {
    fn read(set: &HashMap<String, Value>) -> Result<Self> {
        let number = |key| match set.get(key)? {
            Value::TimeCode(time) => Some(time.0),
            other => numbers(other.clone()).pop(),
        };
        let all = ["templateStartTime", "templateEndTime", "templateStride"].map(number);
        let [start, end, stride] = all;
        if stride.is_some_and(|stride| stride <= 0.0) || all.iter().flatten().any(|it| it.is_nan())
        {
            return Err(Error::mistyped("a template needs times, and a templateStride above 0"));
        }
        let path_bytes = match set.get("templateAssetPath") {
            Some(Value::AssetPath(path)) => path.asset_path().len(),
            other => other.cloned().and_then(text).map_or(0, |path| path.len()),
        };
        let is_partial = matches!(all.iter().flatten().count(), 1 | 2);
        Ok(Self { start, end, stride, path_bytes, is_partial })
    }

    fn widen(&mut self, other: &Self) {
        self.start = self.start.into_iter().chain(other.start).reduce(f64::min);
        self.end = self.end.into_iter().chain(other.end).reduce(f64::max);
        self.stride = self.stride.into_iter().chain(other.stride).reduce(f64::min);
        self.path_bytes = self.path_bytes.max(other.path_bytes);
        self.is_partial |= other.is_partial;
    }

    /// How many clips openusd makes of it.
    fn count(&self) -> u64 {
        let (Some(start), Some(end), Some(stride)) = (self.start, self.end, self.stride) else {
            return 0;
        };
        let largest = start.abs().max(end.abs());
        if end < start {
            0
        } else if largest + stride / 4.0 == largest {
            // The stride is lost in rounding, so the end is never reached.
            u64::MAX
        } else {
            // openusd goes on for half a ten-thousandth past the end.
            ((end - start + 0.00005) / stride + 1.0) as u64
        }
    }
}

impl Clips {
    /// Refuses a layer whose clips, in any prim or variant, are past a limit.
    pub fn insert(&mut self, data: &dyn AbstractData, budget: &Budget) -> Result<()> {
        for path in data.spec_paths() {
            let Ok(Some(sets)) = data.try_field(&path, FieldKey::Clips.as_str()) else { continue };
            let Value::Dictionary(sets) = &*sets else { continue };
            for (name, set) in sets {
                let Value::Dictionary(set) = set else { continue };
                let part = format_args!("{path}: value clips {name:?}");
                self.insert_set(name, set, budget).map_err(|error| error.context(part))?;
            }
        }
        Ok(())
    }

    fn insert_set(
        &mut self,
        name: &str,
        set: &HashMap<String, Value>,
        budget: &Budget,
    ) -> Result<()> {
        let own = Template::read(set)?;
        let widest = self.0.entry(name.to_owned()).or_default();
        widest.widen(&own);
        let listed = set.get("active").map_or(0, |active| numbers(active.clone()).len() / 2);
        let count = if widest.is_partial { widest.count() } else { own.count() };
        let count = count.max(listed as u64);
        // They are listed for one set at a time, with paths that another opinion may give.
        budget.afford(count, CLIP_BYTES + widest.path_bytes)?;
        budget.afford(widest.count().min(MAX_CLIPS), own.path_bytes)?;
        if count > MAX_CLIPS { Err(too_many(MAX_CLIPS, "clips are in one set")) } else { Ok(()) }
    }
}
