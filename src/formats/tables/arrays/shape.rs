//! Which of an array's axes are rows and columns, and in what order its numbers are stored.

use crate::formats::numpy::Array;
use crate::formats::tables::{TableOptions, check_cells, check_width};
use crate::formats::wording::leave_out;
use crate::{Error, Machine, Result, Setting, message};
use itertools::Itertools;

/// The map from an array's storage order to a table's rows and columns.
pub(super) struct ArrayShape {
    rows: usize,
    pub width: usize,
    pub image: Option<[usize; 2]>,
    /// The size of each axis, fastest first, and its stride in the table.
    axes: Vec<(usize, usize)>,
}

impl ArrayShape {
    pub fn of(array: &Array, options: &TableOptions, machine: Option<&Machine>) -> Result<Self> {
        check_cells(array.count())?;
        if array.count() == 0 {
            return Err(Error::invalid("the array is empty"));
        }
        let (sizes, unit_axes) = match &options.unit_axes[..] {
            [] => usual_axes(array.shape(), options.transpose, machine)?,
            _ => (array.shape(), given_axes(&array.shape(), options)?),
        };
        let width: usize = unit_axes.iter().map(|&axis| sizes[axis]).product();
        check_width(width)?;
        // Among the rows' axes the longest is likeliest to be time, whose steps must stay together.
        let row_axes = (0..sizes.len()).filter(|axis| !unit_axes.contains(axis));
        let slowest_first = row_axes.sorted_by_key(|&axis| sizes[axis]).chain(unit_axes.clone());
        let (mut axes, mut step) = (vec![(1, 1); sizes.len()], 1);
        for axis in slowest_first.rev() {
            axes[axis] = (sizes[axis], step);
            step *= sizes[axis];
        }
        axes.retain(|&(size, _)| size > 1);
        if !array.is_fortran() {
            axes.reverse();
        }
        let image = unit_axes.iter().map(|&axis| sizes[axis]).collect_array();
        Ok(Self { rows: array.count() / width, width, image, axes })
    }

    /// The place in the table, row after row, of the number stored at `index`.
    pub fn place(&self, mut index: usize) -> usize {
        let along = |&(size, step): &(usize, usize)| {
            let position = index % size;
            index /= size;
            position * step
        };
        self.axes.iter().map(along).sum()
    }

    /// Puts stored codes in row-major order.
    pub fn by_rows(&self, stored: Vec<u8>) -> Vec<u8> {
        if self.axes.is_sorted_by_key(|&(_, stride)| stride) {
            return stored;
        }
        let mut cells = vec![0; self.rows * self.width];
        stored.iter().enumerate().for_each(|(index, &code)| cells[self.place(index)] = code);
        cells
    }
}

/// The sizes of the axes, and those of them along which the units lie.
fn usual_axes(
    mut sizes: Vec<usize>,
    transpose: bool,
    machine: Option<&Machine>,
) -> Result<(Vec<usize>, Vec<usize>)> {
    // Grey images often come with an axis for their one channel.
    if let [count, 1, height, width] | [count, height, width, 1] = sizes[..] {
        sizes = vec![count, height, width];
    }
    let is_one_row = machine.is_some_and(|machine| match sizes[..] {
        [count] => count == machine.graph().visible().len() && !transpose,
        [height, width] => machine.origin.image == Some([height, width]) && height > 1,
        _ => false,
    });
    if is_one_row {
        sizes.insert(0, 1);
    } else if sizes.len() == 1 {
        sizes.push(1);
    }
    match (sizes.len(), transpose) {
        (2, _) => Ok((sizes, vec![usize::from(!transpose)])),
        (3, false) => Ok((sizes, vec![1, 2])),
        (0, _) => Err(Error::invalid("the array is a single number, not a table")),
        _ => Err(ambiguous(&sizes)),
    }
}

/// The error for an array of more axes than rows and columns.
pub(super) fn ambiguous(sizes: &[usize]) -> Error {
    let shape = sizes.iter().join(" × ");
    Error::invalid(message![
        format!("the array is {shape}, and its units may lie along any axis; say which, from 1: "),
        Setting::UnitAxes.with("2"),
        format!(" gives {} units, and a list of two axes gives images", sizes[1])
    ])
}

fn given_axes(sizes: &[usize], options: &TableOptions) -> Result<Vec<usize>> {
    let (axes, rank) = (&options.unit_axes, sizes.len());
    if options.transpose {
        let cause = message![Setting::UnitAxes, " says where the units are"];
        return Err(Error::invalid(leave_out(cause, Setting::Transpose)));
    }
    if !axes.iter().all(|axis| (1..=rank).contains(axis)) || !axes.iter().all_unique() {
        let shape = sizes.iter().join(" × ");
        let rule = format!(" takes different axes from 1 to {rank}, since the array is {shape}");
        return Err(Error::invalid(message![Setting::UnitAxes, rule]));
    }
    Ok(axes.iter().map(|axis| axis - 1).collect())
}
