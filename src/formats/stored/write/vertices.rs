//! Geometry in the fewest bytes. What is read back equals what is written: any loss comes before,
//! from [`Geometry::quantize`].

use super::{
    codecs::Encoded,
    container::{BlobWriter, Effort},
    geometry::{plain_attribute, plain_indices, write_with},
};
use crate::base::hash::FastMap;
use crate::formats::stored::{
    geometry::{GeometryJson, Indices},
    vertices::{AttributeJson, Encoding, Lanes, on_grid, prediction, predictors},
};
use crate::geometry::grid::Grid;
use crate::scene::{
    Attribute, Geometry, Semantic, Topology, Values, decode_octahedral, encode_octahedral,
};

/// About what it takes to name one more array in the JSON.
const BYTES_OF_A_SPAN: usize = 16;

/// `geometry` must be valid. If it was quantised, `grids` are the grids that this gave.
pub(crate) fn write(
    geometry: &Geometry,
    grids: Option<&[(Semantic, Grid)]>,
    blob: &mut BlobWriter,
) -> GeometryJson {
    let is_small = blob.effort == Effort::Small;
    let triangles =
        geometry.indices.as_deref().filter(|_| geometry.topology == Topology::Triangles);
    let predictors =
        triangles.filter(|_| is_small).map(|it| predictors(it, geometry.positions().len()));
    let attribute = |attribute: &Attribute, is_morph: bool, blob: &mut BlobWriter| {
        let quantized = grids.filter(|_| !is_morph).and_then(|it| codes_of(attribute, it, blob));
        // Exact floats load fastest as they are.
        let Some((encoding, words)) =
            quantized.or_else(|| words_of(attribute).filter(|_| is_small))
        else {
            return plain_attribute(attribute, blob);
        };
        let width = words.len() / attribute.vertex_count();
        let lanes = Lanes::of(&encoding);
        let Form { data, repeats, predicted } = match is_small {
            true => smallest_form(&words, width, predictors.as_deref(), lanes),
            false => Form::new(&words, width, None, None, blob.effort),
        };
        AttributeJson {
            semantic: attribute.semantic.clone(),
            components: attribute.components,
            encoding,
            data: blob.add(data),
            repeats: repeats.map(|repeats| blob.add(repeats)),
            predicted,
        }
    };
    write_with(geometry, blob, attribute, write_indices)
}

fn write_indices(indices: &[u32], blob: &mut BlobWriter) -> Indices {
    let Some((triangles, turned)) = Encoded::triangles(indices, blob.effort) else {
        return plain_indices(indices, blob);
    };
    let turns = (turned != indices).then(|| {
        let pairs = turned.as_chunks::<3>().0.iter().zip(indices.as_chunks::<3>().0);
        let turn = |(&[a, b, c], own): (&[u32; 3], &[u32; 3])| match *own {
            own if own == [a, b, c] => 0,
            own if own == [b, c, a] => 1,
            _ => 2,
        };
        Encoded::bytes(&Vec::<u8>::from_iter(pairs.map(turn)), blob.effort)
    });
    let size = triangles.stored.len()
        + turns.as_ref().map_or(0, |turns| turns.stored.len() + BYTES_OF_A_SPAN);
    if blob.effort == Effort::Small {
        // Triangles in no useful order are smaller as plain numbers.
        let numbers = Encoded::rows(indices, 1, blob.effort);
        if numbers.stored.len() <= size {
            return Indices::U32(blob.add(numbers));
        }
    } else if turns.is_some() || size > indices.len() {
        return plain_indices(indices, blob);
    }
    match turns {
        Some(turns) => Indices::Turned(blob.add(triangles), blob.add(turns)),
        None => Indices::U32(blob.add(triangles)),
    }
}

/// The attribute's own bits, if it has vertices and they fit a row.
fn words_of(attribute: &Attribute) -> Option<(Encoding, Vec<u32>)> {
    let encoding = match (&attribute.values, attribute.components) {
        (Values::F32(values), 1..=4) if values.len().is_multiple_of(attribute.components) => {
            Encoding::F32
        }
        (Values::U16(values), 4) if values.len().is_multiple_of(4) => Encoding::U16,
        _ => return None,
    };
    let words = bytemuck::pod_collect_to_vec(attribute.as_bytes());
    (!words.is_empty()).then_some((encoding, words))
}

/// The codes of a quantised attribute; `None` if its floats do as well.
fn codes_of(
    attribute: &Attribute,
    grids: &[(Semantic, Grid)],
    blob: &mut BlobWriter,
) -> Option<(Encoding, Vec<u32>)> {
    let Values::F32(values) = &attribute.values else { return None };
    let rows = values.chunks_exact(attribute.components);
    if rows.len() == 0 || !rows.remainder().is_empty() {
        return None;
    }
    if matches!(attribute.semantic, Semantic::Normal | Semantic::Tangent) {
        let code = |row: &[f32]| {
            let [x, y] = encode_octahedral([row[0], row[1], row[2]]);
            let sign = row.get(3).map_or(0, |&sign| sign as i8);
            (decode_octahedral([x, y]) == row[..3]).then_some(bytemuck::cast([x, y, sign, 0]))
        };
        return Some((Encoding::Direction, rows.map(code).collect::<Option<_>>()?));
    }
    let grid = grids.iter().find(|(semantic, _)| *semantic == attribute.semantic)?.1;
    // Numbers that were quantised before may lie on a coarser grid.
    let step = Grid::holding(values.iter().map(|&value| grid.snap(value)))?.max(grid);
    let lowest = |axis: usize| rows.clone().map(|row| row[axis]).fold(f32::MAX, f32::min);
    let origin: Vec<_> = (0..attribute.components).map(|axis| step.snap(lowest(axis))).collect();
    let (mut codes, mut corrections, mut last) = (Vec::new(), Vec::new(), 0);
    for (place, (&value, &origin)) in values.iter().zip(origin.iter().cycle()).enumerate() {
        let steps = (f64::from(step.snap(value)) - f64::from(origin)) / f64::from(step.size());
        let code = steps as i32 as u32;
        let change = value.to_bits().wrapping_sub(on_grid(code, step.size(), origin).to_bits());
        if change != 0 {
            let zigzag = change << 1 ^ (change as i32 >> 31) as u32;
            corrections.extend([u32::try_from(place - last).ok()?, zigzag]);
            last = place;
        }
        codes.push(code);
    }
    if corrections.len() / 2 > values.len() / 2 {
        return None;
    }
    let corrections = (!corrections.is_empty()).then(|| blob.add(Encoded::planes(&corrections, 2)));
    Some((Encoding::Grid { step, origin, corrections }, codes))
}

/// One way to store the rows of an attribute.
struct Form {
    data: Encoded,
    repeats: Option<Encoded>,
    predicted: bool,
}

impl Form {
    fn new(
        words: &[u32],
        width: usize,
        repeats: Option<&[u32]>,
        predictors: Option<(&[[u32; 3]], Lanes)>,
        effort: Effort,
    ) -> Self {
        let mut stored = Vec::with_capacity(words.len());
        let mut sums = [0; 4];
        for (vertex, row) in words.chunks_exact(width).enumerate() {
            if repeats.is_some_and(|repeats| repeats[vertex] > 0) {
                continue;
            }
            let Some((predictors, lanes)) = predictors else {
                stored.extend_from_slice(row);
                continue;
            };
            for (word, (sum, &value)) in sums.iter_mut().zip(row).enumerate() {
                let predicted = prediction(words, width, predictors, lanes, [vertex, word]);
                *sum = lanes.add(*sum, lanes.subtract(value, predicted));
            }
            stored.extend_from_slice(&sums[..width]);
        }
        Self {
            data: Encoded::rows(&stored, width, effort),
            repeats: repeats.map(|repeats| Encoded::planes(repeats, 1)),
            predicted: predictors.is_some(),
        }
    }

    fn size(&self) -> usize {
        let repeats = self.repeats.as_ref().map_or(0, |it| it.stored.len() + BYTES_OF_A_SPAN);
        self.data.stored.len() + repeats
    }
}

fn smallest_form(
    words: &[u32],
    width: usize,
    predictors: Option<&[[u32; 3]]>,
    lanes: Lanes,
) -> Form {
    let mut latest = FastMap::default();
    let rows = (0_u32..).zip(words.chunks_exact(width));
    let repeats = rows.map(|(vertex, row)| latest.insert(row, vertex).map_or(0, |it| vertex - it));
    let repeats: Vec<_> = repeats.collect();
    let has_many_repeats = latest.len() < repeats.len() - repeats.len() / 10;
    let mut best = Form::new(words, width, None, None, Effort::Small);
    let mut try_form = |repeats, predictors| {
        let form = Form::new(words, width, repeats, predictors, Effort::Small);
        if form.size() < best.size() {
            best = form;
        }
    };
    let predictors = predictors.map(|predictors| (predictors, lanes));
    if predictors.is_some() {
        try_form(None, predictors);
    }
    if has_many_repeats {
        try_form(Some(&repeats), None);
    }
    if has_many_repeats && predictors.is_some() {
        try_form(Some(&repeats), predictors);
    }
    best
}
