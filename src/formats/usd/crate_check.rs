//! What must hold before openusd reads a crate file. It allocates by the counts that it finds,
//! indexes its tables unchecked and follows offsets without a limit; a failed allocation or a stack
//! overflow would end the process. So every count, index and offset is tried here first.

use super::{
    arcs::KEYWORDS,
    default_prim,
    spline::binary as spline,
    text_check::{check_expression, check_path},
    walk::MAX_DEPTH,
};
use crate::base::{
    budget::Budget,
    error::{Error, ErrorKind, Result},
    hash::FastMap,
};
use crate::import::reader::Reader;
use crate::source::bytes::Bytes;

const ARRAY: u64 = 1 << 63;
const INLINE: u64 = 1 << 62;
const COMPRESSED: u64 = 1 << 61;
/// No LZ4 block grows by more than this.
const LZ4_RATIO: usize = 255;
/// About what openusd keeps for each entry of a table.
const ENTRY_BYTES: usize = 64;

struct Crate<'a> {
    bytes: &'a [u8],
    budget: &'a Budget,
    minor_version: u8,
    has_arcs: bool,
    /// The length of each token.
    tokens: Vec<usize>,
    /// Why a token cannot be a name in a path, for the few that cannot.
    bad_names: FastMap<u64, Error>,
    /// The length of each string.
    strings: Vec<usize>,
    /// The length of each path.
    paths: Vec<usize>,
    /// The decoded size of each value that is checked already.
    sizes: FastMap<u64, u64>,
    /// Words to write at these positions, where openusd would misread an older file.
    patches: Vec<(u64, u64)>,
    /// The tokens, each ended by a 0.
    token_text: Vec<u8>,
    /// The name and the value of each field, if any is a spline or has been mended.
    changed_fields: Option<Vec<(i32, u64)>>,
}

/// Returns the bytes for openusd to read, and whether they may have arcs.
pub(super) fn check(bytes: &Bytes, budget: &Budget) -> Result<(Bytes, bool)> {
    let mut header = Reader::at(bytes, 8);
    let [major, minor_version, patch, ..] = header.read::<[u8; 8]>()?;
    if major != 0 || !(4..=13).contains(&minor_version) {
        let cause =
            format_args!("crate version {major}.{minor_version}.{patch} (0.4 to 0.13 are read)");
        return Err(Error::unsupported(cause));
    }

    let mut file = Crate {
        bytes,
        budget,
        minor_version,
        has_arcs: false,
        tokens: Vec::new(),
        bad_names: FastMap::default(),
        strings: Vec::new(),
        paths: Vec::new(),
        sizes: FastMap::default(),
        patches: Vec::new(),
        token_text: Vec::new(),
        changed_fields: None,
    };
    let contents = Reader::at(bytes, header.u64()?);
    let section = |name: &str| {
        let mut contents = contents.clone();
        for _ in 0..contents.u64()? {
            let found = contents.read::<[u8; 16]>()?;
            let start = contents.u64()?;
            contents.u64()?;
            if found.strip_prefix(name.as_bytes()).is_some_and(|rest| rest[0] == 0) {
                return Ok(Reader::at(bytes, start));
            }
        }
        Err(Error::malformed("it is missing"))
    };
    type Check<'a> = fn(&mut Crate<'a>, Reader) -> Result<()>;
    let checks: [(&str, Check); 6] = [
        ("TOKENS", Crate::tokens),
        ("STRINGS", Crate::strings),
        ("PATHS", Crate::paths),
        ("FIELDS", Crate::fields),
        ("FIELDSETS", |file, at| file.columns(at, 1)),
        ("SPECS", |file, at| file.columns(at, 3)),
    ];
    checks.into_iter().try_for_each(|(name, check)| {
        let checked = section(name).and_then(|at| check(&mut file, at));
        checked.map_err(|error| error.context(format_args!("crate section {name}")))
    })?;
    if file.patches.is_empty() && file.changed_fields.is_none() && minor_version <= 12 {
        return Ok((bytes.clone(), file.has_arcs));
    }
    let mut patched = bytes.to_vec();
    for (position, word) in file.patches {
        patched[position as usize..][..8].copy_from_slice(&word.to_le_bytes());
    }
    // 0.13 differs only in its splines.
    patched[9] = minor_version.min(12);
    if let Some(fields) = file.changed_fields {
        // This writes the tokens and all fields anew.
        spline::as_time_samples(&mut patched, file.token_text, fields, budget)?;
    }
    Ok((patched.into(), file.has_arcs))
}

fn lookup(table: &[usize], index: u64) -> Result<usize> {
    let count = table.len();
    let cause = || format!("index {index} is out of range (there are {count})");
    table.get(index as usize).copied().ok_or_else(|| Error::malformed(cause()))
}

/// Checks `count` indices into `table`, and returns the size of what they stand for.
fn lookup_all(table: &[usize], at: &mut Reader, count: u64) -> Result<u64> {
    (0..count).try_fold(0, |sum, _| Ok(sum + 32 + lookup(table, at.u32()?.into())? as u64))
}

impl Crate<'_> {
    fn tokens(&mut self, mut at: Reader) -> Result<()> {
        at.u64()?;
        let size = at.u64()?;
        let text = self.decompress(&mut at, size, size)?;
        self.budget.spend(text.len() + ENTRY_BYTES * memchr::memchr_iter(0, &text).count(), 1)?;
        for token in text.split(|&byte| byte == 0) {
            check_expression(token)?;
            self.has_arcs |= KEYWORDS.iter().any(|keyword| keyword.as_bytes() == token);
            self.bad_names.extend(check_path(token).err().map(|it| (self.tokens.len() as u64, it)));
            self.tokens.push(token.len());
        }
        self.tokens.pop();
        self.token_text = text;
        Ok(())
    }

    fn strings(&mut self, mut at: Reader) -> Result<()> {
        for _ in 0..at.u64()? {
            self.strings.push(lookup(&self.tokens, at.u32()?.into())?);
        }
        Ok(())
    }

    /// The paths are a tree in depth-first order, with a jump from each entry to its sibling.
    fn paths(&mut self, mut at: Reader) -> Result<()> {
        let paths = at.u64()?;
        let count = at.u64()?;
        self.budget.spend(count, ENTRY_BYTES)?;
        let [slots, names, jumps] = [(); 3].map(|()| self.integers(&mut at, count));
        let slots = slots?;
        let names = names?;
        let jumps = jumps?;
        // Besides the entries, there may be the empty path.
        if paths > count + 1 || paths < count {
            return Err(Error::malformed(format_args!("{paths} paths have {count} entries")));
        }
        self.paths = vec![0; paths as usize];
        let mut pending = vec![(0, 0, 0); count.min(1) as usize];
        let mut visits = 0;
        let mut bytes = 0;
        while let Some((entry, above, depth)) = pending.pop() {
            visits += 1;
            let Some(&jump) = jumps.get(entry).filter(|_| visits <= count) else {
                return Err(Error::malformed("the paths do not form a tree"));
            };
            if depth > 2 * MAX_DEPTH {
                let cause = format_args!("prims are nested more than {MAX_DEPTH} deep");
                return Err(Error::new(ErrorKind::TooLarge, cause));
            }
            let name = names[entry].unsigned_abs().into();
            if let Some(error) = self.bad_names.get(&name).filter(|_| depth > 0) {
                return Err(error.clone());
            }
            let length = if depth == 0 { 1 } else { above + 1 + lookup(&self.tokens, name)? };
            lookup(&self.paths, slots[entry] as u64)?;
            self.paths[slots[entry] as usize] = length;
            bytes += 24 + length as u64;
            if jump >= 0 {
                pending.push((entry + (jump as usize).max(1), above, depth));
            }
            if jump > 0 || jump == -1 {
                pending.push((entry + 1, length, depth + 1));
            }
        }
        self.budget.spend(bytes, 2)
    }

    fn fields(&mut self, mut at: Reader) -> Result<()> {
        let count = at.u64()?;
        self.budget.spend(count, ENTRY_BYTES)?;
        let names = self.integers(&mut at, count)?;
        let values = self.decompress(&mut at, 8 * count, 8 * count)?;
        let mut values = values.as_chunks().0.iter().map(|&value| u64::from_le_bytes(value));
        let mut fields = Vec::from_iter(names.into_iter().zip(values.clone()));
        let is_mended = default_prim::mend_fields(&mut self.token_text, &mut fields);
        if is_mended || self.minor_version >= 12 && values.clone().any(spline::is_spline_field) {
            self.changed_fields = Some(fields);
        }
        values.try_for_each(|value| self.value(value, 0).map(drop))
    }

    /// Lists of one length, whose entries openusd checks itself.
    fn columns(&mut self, mut at: Reader, columns: usize) -> Result<()> {
        let count = at.u64()?;
        self.budget.spend(count, if columns > 1 { 2 * ENTRY_BYTES } else { ENTRY_BYTES / 4 })?;
        (0..columns).try_for_each(|_| self.coded(&mut at, count, 4).map(drop))
    }

    /// An LZ4 block that must give between `least` and `most` bytes.
    fn decompress(&self, at: &mut Reader, least: u64, most: u64) -> Result<Vec<u8>> {
        let size = at.u64()?;
        let block = match at.take(size)? {
            [0, block @ ..] => block,
            [] => return Err(Error::malformed("a compressed block is empty")),
            _ => return Err(Error::unsupported("a block that is compressed in several chunks")),
        };
        let too_short = || Error::malformed("a compressed block is too short for its count");
        let possible = (block.len() * LZ4_RATIO) as u64;
        if least > possible {
            return Err(too_short());
        }
        self.budget.afford(most, 2)?;
        let mut output = vec![0; most.min(possible) as usize];
        let size = lz4_flex::decompress_into(block, &mut output).map_err(Error::malformed)?;
        output.truncate(size);
        if (size as u64) < least { Err(too_short()) } else { Ok(output) }
    }

    /// The coded form of `count` integers: the commonest step, two bits each, then the other steps.
    fn coded(&self, at: &mut Reader, count: u64, width: u64) -> Result<Vec<u8>> {
        let least = count.min(1) * width + count.div_ceil(4);
        self.decompress(at, least, least.saturating_add(count.saturating_mul(width)))
    }

    fn integers(&self, at: &mut Reader, count: u64) -> Result<Vec<i32>> {
        let coded = self.coded(at, count, 4)?;
        if count == 0 {
            return Ok(Vec::new());
        }
        let mut steps = Reader::at(&coded, 0);
        let common = steps.u32()? as i32;
        let codes = steps.take(count.div_ceil(4))?;
        let mut value = 0_i32;
        let integers = (0..count as usize).map(|i| {
            value = value.wrapping_add(match codes[i / 4] >> (i % 4 * 2) & 3 {
                0 => common,
                1 => steps.read::<i8>()?.into(),
                2 => steps.read::<i16>()?.into(),
                _ => steps.read()?,
            });
            Ok(value)
        });
        integers.collect()
    }

    /// Checks a value, and returns about how many bytes it decodes to.
    fn value(&mut self, value: u64, depth: usize) -> Result<u64> {
        if let Some(&size) = self.sizes.get(&value) {
            return Ok(size);
        }
        if depth > 32 {
            return Err(Error::malformed("a value holds itself, or is nested too deep"));
        }
        let kind = (value >> 48) as u8;
        let payload = value & ((1 << 48) - 1);
        let mut at = Reader::at(self.bytes, payload);
        let size = match kind {
            1..=30 | 56 | 57 if value & ARRAY != 0 => self.array(value, kind, at)?,
            48 if self.minor_version < 7 => {
                // Its count has 64 bits in every version; openusd looks for it in the upper half.
                let count = at.u64()?;
                at.take(count.saturating_mul(8))?;
                self.patches.push((payload, count << 32 | count));
                8 * count
            }
            48 => self.array(value, 9, at)?,
            10..=12 | 53 | 57 => {
                let inline = value & INLINE != 0;
                let index = match kind {
                    _ if inline => payload & u64::from(u32::MAX),
                    11 => at.u64()?,
                    // Unregistered metadata is never asked for.
                    53 => return Ok(0),
                    _ => at.u32()?.into(),
                };
                let in_strings = kind == 10 || (kind != 11 && !inline);
                return Ok(
                    lookup(if in_strings { &self.strings } else { &self.tokens }, index)? as u64
                );
            }
            31 if value & INLINE == 0 => self.dictionary(&mut at, depth)?,
            32..=39 | 54 | 55 => {
                let lists = (at.read::<u8>()? & 0x7e).count_ones();
                (0..lists).try_fold(0, |sum, _| self.list(kind, &mut at, depth).map(|n| sum + n))?
            }
            40 | 41 | 45 | 49 | 50 | 58 => self.list(kind, &mut at, depth)?,
            46 => self.time_samples(at, depth)?,
            47 => self.arc(&mut at, false, depth)?,
            _ => return Ok(0),
        };
        // A value is decoded only when it is asked for, and then copied and widened.
        let copies = if size > self.bytes.len() as u64 { 4 } else { 1 };
        self.budget.limits.check_decoded_bytes(size.saturating_mul(copies))?;
        self.sizes.insert(value, size);
        Ok(size)
    }

    fn array(&mut self, value: u64, kind: u8, mut at: Reader) -> Result<u64> {
        const WIDTHS: [u8; 31] = [
            0, 1, 1, 4, 4, 8, 8, 2, 4, 8, 4, 4, 4, 32, 72, 128, 32, 16, 8, 16, 8, 4, 8, 24, 12, 6,
            12, 32, 16, 8, 16,
        ];
        let width = WIDTHS.get(usize::from(kind)).map_or(8, |&width| u64::from(width));
        let packed = value & COMPRESSED != 0;
        if value & INLINE != 0 || (packed && !matches!(kind, 3..=9 | 56)) {
            return Err(Error::malformed("an array has flags that its type cannot have"));
        }
        if at.position() == 0 {
            return Ok(0);
        }
        let start = at.position();
        at.take(if self.minor_version < 5 { 4 } else { 0 })?;
        let count = if self.minor_version < 7 { at.u32()?.into() } else { at.u64()? };
        let size = count.saturating_mul(width);
        let packed = packed && count >= 4 && self.minor_version >= if kind < 7 { 5 } else { 6 };
        match kind {
            11 => return lookup_all(&self.tokens, &mut at, count),
            // openusd takes these counts to have 64 bits in every version.
            10 | 12 | 57 if matches!(self.minor_version, 5 | 6) => {
                return Err(Error::unsupported("arrays of strings in crate versions 0.5 and 0.6"));
            }
            10 | 12 | 57 => {
                self.patches.extend((self.minor_version < 5).then_some((start, count)));
                return lookup_all(&self.strings, &mut at, count);
            }
            _ if !packed => drop(at.take(size)?),
            3..=6 => drop(self.coded(&mut at, count, width)?),
            _ if at.read::<u8>()? != b't' => drop(self.coded(&mut at, count, 4)?),
            _ => {
                let entries = at.u32()?;
                at.take(u64::from(entries) * width)?;
                if self.integers(&mut at, count)?.iter().any(|&index| index as u32 >= entries) {
                    return Err(Error::malformed("an array points past its table of values"));
                }
            }
        }
        Ok(size)
    }

    fn list(&mut self, kind: u8, at: &mut Reader, depth: usize) -> Result<u64> {
        let count = at.u64()?;
        let mut plain = |width| at.take(count.saturating_mul(width)).map(|all| all.len() as u64);
        match kind {
            36 | 38 => plain(4),
            37 | 39 => plain(8),
            49 => plain(16),
            32 | 41 => lookup_all(&self.tokens, at, count),
            34 | 40 => lookup_all(&self.paths, at, count),
            45 => lookup_all(&self.strings, at, count.saturating_mul(2)),
            58 => lookup_all(&self.paths, at, count.saturating_mul(2)),
            35 | 55 => (0..count).try_fold(0, |sum, _| Ok(sum + self.arc(at, kind == 35, depth)?)),
            _ => lookup_all(&self.strings, at, count),
        }
    }

    /// A reference or a payload.
    fn arc(&mut self, at: &mut Reader, reference: bool, depth: usize) -> Result<u64> {
        let size = lookup_all(&self.strings, at, 1)? + lookup_all(&self.paths, at, 1)?;
        at.take(if reference || self.minor_version >= 8 { 16 } else { 0 })?;
        Ok(size + if reference { self.dictionary(at, depth)? } else { 0 })
    }

    /// Moves to where the offset at the reader points, counted from its own start.
    fn follow(at: &mut Reader) -> Result<()> {
        let offset = at.u64()?;
        let ahead =
            offset.checked_sub(8).ok_or_else(|| Error::malformed("an offset points at itself"));
        at.take(ahead?).map(drop)
    }

    fn dictionary(&mut self, at: &mut Reader, depth: usize) -> Result<u64> {
        (0..at.u64()?).try_fold(0, |sum, _| {
            let key = lookup_all(&self.strings, at, 1)?;
            Self::follow(at)?;
            Ok(sum + 64 + key + self.value(at.u64()?, depth + 1)?)
        })
    }

    fn time_samples(&mut self, mut at: Reader, depth: usize) -> Result<u64> {
        Self::follow(&mut at)?;
        let position = at.position();
        let times = at.u64()?;
        if (times >> 48) as u8 == 48 && matches!(self.minor_version, 5 | 6) {
            // In these versions it reads the count first, so it must start at that half.
            self.patches.push((position, times.wrapping_add(4)));
        }
        let times = self.value(times, depth + 1)?;
        Self::follow(&mut at)?;
        (0..at.u64()?).try_fold(times, |sum, _| Ok(sum + 64 + self.value(at.u64()?, depth + 1)?))
    }
}
