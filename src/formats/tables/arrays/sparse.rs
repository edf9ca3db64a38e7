//! Sparse matrices, and the archives that `scipy.sparse.save_npz` writes them to.

use crate::formats::contain::damaged;
use crate::formats::input::InputFile;
use crate::formats::numpy::{Archive, Array};
use crate::formats::tables::{check_cells, check_shape, quoted};
use crate::{Error, Result, memory};
use itertools::Itertools;

/// An array that is 0 but for its entries.
pub(super) struct Sparse {
    shape: Vec<usize>,
    /// The place in row-major order, and the number there.
    entries: Vec<(usize, f64)>,
}

fn misfit() -> Error {
    damaged("sparse matrix", "its indices do not fit its shape")
}

impl Sparse {
    pub fn new(shape: Vec<usize>) -> Result<Self> {
        check_shape(&shape.iter().map(|&size| size as u64).collect_vec())?;
        Ok(Self { shape, entries: Vec::new() })
    }

    /// Numbers at one place add up.
    pub fn add(&mut self, indices: &[usize], number: f64) -> Result<()> {
        let step = |place: usize, (&index, &size): (&usize, &usize)| {
            (index < size).then(|| place * size + index)
        };
        let place = indices.iter().zip(&self.shape).try_fold(0, step);
        let place = place.filter(|_| indices.len() == self.shape.len()).ok_or_else(misfit)?;
        memory::reserve(&mut self.entries, 1).map(|()| self.entries.push((place, number)))
    }

    /// The array, whose zeros are made as they are read. `dtype` is how its numbers were stored.
    pub fn into_array<'a>(mut self, input: &'a InputFile, dtype: &str) -> Result<Array<'a>> {
        self.entries.sort_unstable_by_key(|&(place, _)| place);
        let most = if dtype == "|b1" { 1.0 } else { f64::INFINITY };
        self.entries.dedup_by(|next, kept| {
            (next.0 == kept.0).then(|| kept.1 = (kept.1 + next.1).clamp(f64::MIN, most)).is_some()
        });
        let are_bits = self.entries.iter().all(|&(_, number)| number == 0.0 || number == 1.0);
        let mut entries = self.entries.into_iter().peekable();
        let numbers = (0..self.shape.iter().product())
            .map(move |place| entries.next_if(|entry| entry.0 == place).map_or(0.0, |at| at.1));
        Array::listed(input, numbers, if are_bits { "|u1" } else { dtype }, &self.shape, false)
    }
}

/// The major index of each of `count` entries, from where the entries of each index start.
pub(super) fn majors(starts: &[usize], count: usize) -> Result<impl Iterator<Item = usize>> {
    if starts.first() != Some(&0) || !starts.is_sorted() || starts.last() > Some(&count) {
        return Err(misfit());
    }
    let runs = starts.windows(2).enumerate();
    Ok(runs.flat_map(|(major, run)| std::iter::repeat_n(major, run[1] - run[0])))
}

/// A number that is no index becomes one that fits no shape.
pub(super) fn indices(numbers: Vec<f64>) -> Vec<usize> {
    let index = |number: f64| if number >= 0.0 { number as usize } else { usize::MAX };
    numbers.into_iter().map(index).collect()
}

pub(super) fn is_in(archive: &Archive) -> bool {
    ["format", "shape", "data"].iter().all(|name| archive.has(name))
}

pub(super) fn open<'a>(input: &'a InputFile, archive: &mut Archive) -> Result<Array<'a>> {
    let layout = archive.array("format")?.into_text()?;
    let (stored, dtype) = archive.array("data").map(|data| (data.shape(), data.dtype()))?;
    let has_coords = archive.has("coords");
    let mut numbers = |name: &str| {
        let array = archive.array(name)?;
        check_cells(array.count()).and_then(|()| array.into_numbers())
    };
    let (mut matrix, data) = (Sparse::new(indices(numbers("shape")?))?, numbers("data")?);
    match (&*layout, &matrix.shape.clone()[..], &stored[..]) {
        ("csr" | "csc" | "bsr", shape, &[count, ref block @ ..]) => {
            let (starts, minors) = (indices(numbers("indptr")?), indices(numbers("indices")?));
            let [height, width] = block.try_into().unwrap_or([1, 1]);
            if minors.len() != count || data.is_empty() && count > 0 {
                return Err(misfit());
            }
            let blocks = data.chunks(height.saturating_mul(width).max(1));
            for ((major, minor), block) in majors(&starts, count)?.zip(minors).zip(blocks) {
                let [row, column] = if layout == "csc" { [minor, major] } else { [major, minor] };
                for (inside, &number) in block.iter().enumerate() {
                    let row = row.saturating_mul(height).saturating_add(inside / width);
                    let column = column.saturating_mul(width).saturating_add(inside % width);
                    // A vector is stored as one row.
                    matrix.add(&[row, column][usize::from(shape.len() == 1)..], number)?;
                }
            }
        }
        ("coo", shape, _) => {
            let axes = indices(match has_coords {
                true => numbers("coords")?,
                false => {
                    let (mut rows, columns) = (numbers("row")?, numbers("col")?);
                    memory::reserve(&mut rows, columns.len())?;
                    rows.extend(columns);
                    rows
                }
            });
            if axes.len() != shape.len() * data.len() {
                return Err(misfit());
            }
            for (entry, &number) in data.iter().enumerate() {
                let along = axes.iter().skip(entry).step_by(data.len());
                matrix.add(&along.copied().collect_vec(), number)?;
            }
        }
        ("dia", &[rows, columns], &[_, length]) => {
            for (diagonal, offset) in data.chunks(length.max(1)).zip(numbers("offsets")?) {
                for (column, &number) in diagonal.iter().enumerate().take(columns) {
                    // A diagonal is padded where it leaves the matrix.
                    let row = column as f64 - offset;
                    if (0.0..rows as f64).contains(&row) {
                        matrix.add(&[row as usize, column], number)?;
                    }
                }
            }
        }
        _ => return Err(damaged("sparse matrix", format!("its layout is {}", quoted(&layout)))),
    }
    matrix.into_array(input, &dtype)
}
