//! An array that remembers which of its rows have changed.

use std::{
    fmt,
    ops::{Deref, Range},
};

use bytemuck::Pod;

use super::row_set::{RowSet, words_of};

/// Changed rows with no more than this many others between them are reported as one run: a call
/// to a graphics API costs more than copying those few.
const BRIDGED: usize = 8;

/// Rows that upload as they are. It derefs to a slice of them.
pub struct Table<T> {
    rows: Vec<T>,
    /// A bit for each row that has changed since it was last taken. It never shrinks.
    marks: Vec<u64>,
    /// The rows outside this are not marked.
    marked: Range<usize>,
    /// `None` until the spatial index reads the changes too.
    unread: Option<Box<Unread>>,
}

/// The marks that one of the two readers has taken, and the other has yet to.
#[derive(Default)]
struct Unread {
    by_renderer: RowSet,
    by_index: RowSet,
}

impl<T: Pod> Table<T> {
    /// The runs of rows that are new or have changed since they were last taken, in rising order,
    /// each with the index of its first row. A run may span a few unchanged rows, or those between
    /// the changed joints of one skin. Changes add up
    /// until they are taken, so a renderer may skip frames.
    pub fn take_changes(&mut self) -> impl Iterator<Item = (usize, &[T])> {
        let Self { rows, marks, marked, unread } = self;
        if let Some(unread) = unread {
            unread.by_index.add_marks(marks, marked.clone());
            unread.by_renderer.move_to_marks(marks, marked);
        }
        let rows = &rows[..];
        marked.end = marked.end.min(rows.len());
        std::iter::from_fn(move || {
            let Some(mut run) = take_marks(marks, marked.clone(), marked.end) else {
                marked.start = marked.end;
                return None;
            };
            while let Some(next) =
                take_marks(marks, run.end..marked.end.min(run.end + BRIDGED + 1), marked.end)
            {
                run.end = next.end;
            }
            marked.start = run.end;
            Some((run.start, &rows[run]))
        })
    }

    /// The rows as a buffer holds them.
    pub fn as_bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.rows)
    }

    pub(super) fn new() -> Self {
        Self { rows: Vec::new(), marks: Vec::new(), marked: 0..0, unread: None }
    }

    /// Replaces `changed` with the rows that have changed since the last call, and keeps them for
    /// [`take_changes`](Self::take_changes). It may hold rows past the table's end.
    pub(super) fn take_changes_for_index(&mut self, changed: &mut RowSet) {
        let unread = self.unread.get_or_insert_default();
        changed.clear();
        std::mem::swap(changed, &mut unread.by_index);
        let marked = std::mem::take(&mut self.marked);
        changed.add_marks(&self.marks, marked.clone());
        unread.by_renderer.add_marks(&self.marks, marked.clone());
        let words = words_of(marked, self.marks.len());
        self.marks[words].fill(0);
    }

    /// Returns whether the row was different.
    #[inline]
    pub(super) fn set(&mut self, index: u32, row: T) -> bool {
        let place = &mut self.rows[index as usize];
        let differs = bits_differ(place, &row);
        if differs {
            *place = row;
            self.mark(index as usize);
        }
        differs
    }

    /// The caller marks the rows that it changes.
    #[inline(always)]
    pub(super) fn unmarked_mut(&mut self) -> &mut [T] {
        &mut self.rows
    }

    #[inline]
    pub(super) fn mark_all(&mut self, mut rows: Range<usize>) {
        while !rows.is_empty() {
            let count = rows.len().min(64 - rows.start % 64);
            self.mark_word(rows.start, u64::MAX >> (64 - count) << (rows.start % 64));
            rows.start += count;
        }
    }

    #[inline(always)]
    pub(super) fn push(&mut self, row: T) {
        let index = self.rows.len();
        self.rows.push(row);
        if index / 64 == self.marks.len() {
            self.marks.push(0);
        }
        self.mark(index);
    }

    #[inline(always)]
    pub(super) fn extend(&mut self, rows: impl Iterator<Item = T>) {
        let first = self.rows.len();
        self.rows.extend(rows);
        self.marks.resize(self.marks.len().max(self.rows.len().div_ceil(64)), 0);
        self.mark_all(first..self.rows.len());
    }

    #[inline]
    pub(super) fn copy_row(&mut self, from: usize, to: usize) {
        self.rows[to] = self.rows[from];
        self.mark(to);
    }

    #[inline]
    pub(super) fn truncate(&mut self, len: usize) {
        self.rows.truncate(len);
    }

    /// New rows are zeroed, and count as changed.
    #[inline]
    pub(super) fn resize(&mut self, len: u32) {
        self.rows.truncate(len as usize);
        (self.rows.len()..len as usize).for_each(|_| self.push(T::zeroed()));
    }

    #[inline(always)]
    pub(super) fn mark(&mut self, index: usize) {
        self.mark_word(index, 1 << (index % 64));
    }

    /// Adds `bits` to the word of marks that has this row's.
    #[inline(always)]
    fn mark_word(&mut self, index: usize, bits: u64) {
        self.marks[index / 64] |= bits;
        let word = index / 64 * 64;
        if word < self.marked.start || word + 64 > self.marked.end {
            self.widen_marked(index);
        }
    }

    /// To whole words of marks, so that it is seldom called.
    #[inline(never)]
    fn widen_marked(&mut self, index: usize) {
        let word = index / 64 * 64..index / 64 * 64 + 64;
        self.marked = match self.marked.is_empty() {
            true => word,
            false => self.marked.start.min(word.start)..self.marked.end.max(word.end),
        };
    }
}

/// Makes each of `rows` from one of `sources`. Returns those from the first that differed to the last,
/// which spares comparing the ones between.
#[inline(always)]
pub(super) fn write_each<T: Pod, S>(
    rows: &mut [T],
    sources: &[S],
    row: impl Fn(&S) -> T,
) -> Range<usize> {
    let differs = |(old, source): (&T, &S)| bits_differ(old, &row(source));
    let Some(first) = rows.iter().zip(sources).position(differs) else { return 0..0 };
    let last = rows.iter().zip(sources).rposition(differs).unwrap_or(first);
    for (place, source) in rows[first..=last].iter_mut().zip(&sources[first..=last]) {
        *place = row(source);
    }
    first..last + 1
}

/// By bits, so that a NaN does not count as changing for ever; and by words, since comparing bytes
/// is a call of `memcmp` for each row.
#[inline]
pub(super) fn bits_differ<T: Pod>(a: &T, b: &T) -> bool {
    let words = |row| bytemuck::cast_slice::<T, u32>(std::slice::from_ref(row));
    words(a).iter().zip(words(b)).fold(0, |bits, (a, b)| bits | (a ^ b)) != 0
}

/// Clears the first mark within `rows` and those that follow it in its word, and returns their
/// rows, up to `limit`.
#[inline]
fn take_marks(marks: &mut [u64], mut rows: Range<usize>, limit: usize) -> Option<Range<usize>> {
    while !rows.is_empty() {
        let (word, bit) = (rows.start / 64, rows.start % 64);
        let rest = marks[word] >> bit;
        if rest != 0 {
            let row =
                Some(rows.start + rest.trailing_zeros() as usize).filter(|row| *row < rows.end)?;
            let count = (marks[word] >> (row % 64)).trailing_ones() as usize;
            marks[word] &= !(u64::MAX >> (64 - count) << (row % 64));
            return Some(row..limit.min(row + count));
        }
        rows.start += 64 - bit;
    }
    None
}

impl<T> Deref for Table<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.rows
    }
}

impl<T> fmt::Debug for Table<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Table").field("len", &self.rows.len()).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(table: &mut Table<u32>) -> Vec<(usize, usize)> {
        table.take_changes().map(|(start, rows)| (start, rows.len())).collect()
    }

    #[test]
    fn near_changes_are_one_run_and_what_is_not_taken_stays() {
        let mut table = Table::new();
        table.resize(200);
        assert_eq!(runs(&mut table), [(0, 200)]);
        for row in [199, 60, 69, 79, 3] {
            table.set(row, 1);
        }
        table.set(130, 0);
        assert_eq!(table.take_changes().next(), Some((3, &[1][..])));
        table.resize(190);
        assert_eq!(runs(&mut table), [(60, 10), (79, 1)]);
        assert_eq!(runs(&mut table), []);
    }

    #[test]
    fn setting_many_rows_marks_from_the_first_that_differs_to_the_last() {
        let mut table = Table::new();
        table.resize(200);
        runs(&mut table);
        let rows: Vec<_> =
            (50..190).map(|row| u32::from([53, 64, 127, 180].contains(&row))).collect();
        let mut write = || write_each(&mut table.unmarked_mut()[50..190], &rows, |&row| row);
        assert_eq!([write(), write()], [3..131, 0..0]);
        assert_eq!(table[50..190], rows);
        table.mark_all(53..181);
        assert_eq!(runs(&mut table), [(53, 128)]);
        [199, 0, 1, 70, 63].into_iter().for_each(|row| table.mark(row));
        assert_eq!(runs(&mut table), [(0, 2), (63, 8), (199, 1)]);
    }
}
