//! Making clips from their stored tables of channels and keys.

use std::sync::Arc;

use futures::future::try_join_all;

use super::{
    clip::{ChannelRow, ClipJson, ClipsJson, RunLayout},
    container::Blob,
    item_at,
};
use crate::base::error::{Error, Result};
use crate::geometry::grid::Grid;
use crate::load::context::LoadContext;
use crate::platform::simd::prefetch;
use crate::scene::{Channel, ChannelWeight, Clip, ValueChannel};
use crate::source::bytes::Bytes;

impl ClipsJson {
    /// The result is not validated.
    pub fn read(mut self, blob: &Blob) -> Result<Vec<Clip>> {
        let clips = std::mem::take(&mut self.clips);
        ClipTables::new(self, blob)?.read(clips, 0, blob)
    }

    /// Like [`read`](Self::read), on the workers, among which a character's many channels are divided.
    pub fn start_reading(
        mut self,
        blob: &Arc<Blob>,
        context: &LoadContext,
    ) -> Result<impl Future<Output = Result<Vec<Clip>>> + use<>> {
        /// A part with fewer channels is not worth a task.
        const CHANNELS_PER_PART: usize = 2048;
        /// Each part has its own copy of the runs that it shares with others.
        const MOST_PARTS: usize = 4;

        let mut clips = std::mem::take(&mut self.clips).into_iter().peekable();
        let tables = Arc::new(ClipTables::new(self, blob)?);
        let part_size = tables.rows.len().div_ceil(MOST_PARTS).max(CHANNELS_PER_PART);
        let (mut parts, mut next_row) = (Vec::new(), 0_usize);
        while clips.peek().is_some() {
            let (first_row, mut part) = (next_row, Vec::new());
            while let Some(clip) = clips.next_if(|_| next_row - first_row < part_size) {
                next_row = next_row.checked_add(clip.channels).ok_or_else(too_short)?;
                part.push(clip);
            }
            if next_row > tables.rows.len() {
                return Err(too_short());
            }
            let (tables, blob) = (tables.clone(), blob.clone());
            parts.push(context.spawn_steps(async move { tables.read(part, first_row, &blob) }));
        }
        Ok(async { Ok(try_join_all(parts).await?.into_iter().flatten().collect()) })
    }
}

fn too_short() -> Error {
    Error::malformed("the clips count more than their arrays hold")
}

/// The decoded arrays of a [`ClipsJson`].
struct ClipTables {
    json: ClipsJson,
    rows: Vec<ChannelRow>,
    floats: Bytes,
    /// Where each run starts in `floats`, counted in floats, and then where the last ends.
    starts: Vec<usize>,
    layouts: Option<Vec<RunLayout>>,
}

impl ClipTables {
    fn new(json: ClipsJson, blob: &Blob) -> Result<Self> {
        let (floats, rows) = (blob.bytes(json.floats)?, blob.array::<ChannelRow>(json.channels)?);
        let lengths = blob.array::<u32>(json.runs)?;
        blob.budget.spend(rows.len() * size_of::<Channel>() + lengths.len() * 32, 1)?;
        let mut starts = Vec::with_capacity(lengths.len() + 1);
        let mut end = 0_usize;
        starts.push(end);
        for length in lengths {
            end = end.saturating_add(length as usize);
            starts.push(end);
        }
        if end > floats.len() / size_of::<f32>() {
            return Err(too_short());
        }
        let layouts = json.layouts.map(|span| blob.transient(span)).transpose()?;
        Ok(Self { json, rows, floats, starts, layouts })
    }

    fn run(&self, index: usize) -> Option<Arc<[f32]>> {
        let run = &self.floats.as_chunks().0[self.starts[index]..self.starts[index + 1]];
        match &self.layouts {
            Some(layouts) => layouts.get(index)?.read(run),
            None => Some(run.iter().copied().map(f32::from_le_bytes).collect()),
        }
    }

    /// Makes `clips`, whose channels are the rows from `first_row` on.
    fn read(&self, clips: Vec<ClipJson>, first_row: usize, blob: &Blob) -> Result<Vec<Clip>> {
        let count = clips.iter().try_fold(0_usize, |sum, clip| sum.checked_add(clip.channels));
        let rows = count.and_then(|count| self.rows.get(first_row..)?.get(..count));
        let mut rows = rows.ok_or_else(too_short)?;
        let of_values = clips.iter().flat_map(|clip| &clip.value_channels);
        let used = rows.iter().map(|row| [row.times, row.values]);
        let mut runs =
            Runs::new(self, used.chain(of_values.map(|it| [it.times, it.values])), blob)?;
        // Copies, so that no two workers write the same counts.
        let names = Vec::from_iter(self.json.node_names.iter().map(|it| Arc::<str>::from(&**it)));
        let no_weights = Arc::<[ChannelWeight]>::from([]);
        let read_clip = |json: ClipJson| {
            let ClipJson { name, duration, events, looping, autoplay, extras, .. } = json;
            let own = rows.split_off(..json.channels).ok_or_else(too_short)?;
            let mut channels = Vec::with_capacity(own.len());
            // Each atomic count waits for the writes before it, so those must not wait on memory.
            prefetch(channels.spare_capacity_mut());
            for row in own {
                let &(property, interpolation) =
                    item_at("curve", &self.json.curves, row.curve as usize)?;
                channels.push(Channel {
                    node: row.node as usize,
                    node_name: item_at("name", &names, row.node_name as usize)?.clone(),
                    property,
                    interpolation,
                    times: runs.take(row.times).ok_or_else(too_short)?,
                    values: runs.take(row.values).ok_or_else(too_short)?,
                    weights: no_weights.clone(),
                });
            }
            for (channel, list) in json.weights {
                let list = item_at("list of weights", &self.json.weight_lists, list as usize)?;
                channels.get_mut(channel).ok_or_else(too_short)?.weights = list.clone();
            }
            let value_channels = json.value_channels.into_iter().map(|json| {
                Ok(ValueChannel {
                    target: json.target,
                    target_name: item_at("name", &names, json.target_name as usize)?.clone(),
                    property: json.property,
                    interpolation: json.interpolation,
                    times: runs.take(json.times).ok_or_else(too_short)?,
                    values: runs.take(json.values).ok_or_else(too_short)?,
                })
            });
            let value_channels = value_channels.collect::<Result<_>>()?;
            Ok(Clip { name, duration, channels, value_channels, events, looping, autoplay, extras })
        };
        clips.into_iter().map(read_clip).collect()
    }
}

/// Makes each run at its first use, and hands it over at its last, which spares two atomic counts.
struct Runs<'a> {
    tables: &'a ClipTables,
    uses_left: Vec<usize>,
    kept: Vec<Option<Arc<[f32]>>>,
}

impl<'a> Runs<'a> {
    fn new(
        tables: &'a ClipTables,
        used: impl Iterator<Item = [u32; 2]>,
        blob: &Blob,
    ) -> Result<Self> {
        let (mut uses_left, mut floats) = (vec![0; tables.starts.len() - 1], 0);
        for index in used.flatten().map(|index| index as usize) {
            if *item_at("run", &uses_left, index)? == 0 {
                floats += tables.starts[index + 1] - tables.starts[index];
            }
            uses_left[index] += 1;
        }
        blob.budget.spend(floats, size_of::<f32>())?;
        Ok(Self { tables, kept: vec![None; uses_left.len()], uses_left })
    }

    /// `index` must be one of the uses that were counted.
    #[inline]
    fn take(&mut self, index: u32) -> Option<Arc<[f32]>> {
        let index = index as usize;
        let run = self.kept[index].take().or_else(|| self.tables.run(index))?;
        self.uses_left[index] -= 1;
        if self.uses_left[index] > 0 {
            self.kept[index] = Some(run.clone());
        }
        Some(run)
    }
}

impl RunLayout {
    fn read(self, columns: &[[u8; 4]]) -> Option<Arc<[f32]>> {
        let width = usize::from(self.width);
        if width == 0 || !columns.len().is_multiple_of(width) {
            return None;
        }
        let step = Grid(self.step).size();
        let number = |&bytes: &[u8; 4]| match self.is_on_grid {
            0 => f32::from_le_bytes(bytes),
            _ => i32::from_le_bytes(bytes) as f32 * step,
        };
        let mut run: Arc<[f32]> = std::iter::repeat_n(0.0, columns.len()).collect();
        let keys = Arc::get_mut(&mut run)?;
        for (place, column) in columns.chunks_exact((columns.len() / width).max(1)).enumerate() {
            for (key, bytes) in keys.chunks_exact_mut(width).zip(column) {
                key[place] = number(bytes);
            }
        }
        Some(run)
    }
}
