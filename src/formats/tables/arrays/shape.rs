//! Which of an array's axes are rows and columns, and in what order its numbers are stored.

use crate::formats::numpy::Array;
use crate::formats::tables::{check_cells, check_width};
use crate::{Error, Machine, Result, Setting, message};

/// The map from an array's storage order to a table's rows and columns.
pub(super) struct ArrayShape {
    rows: usize,
    pub width: usize,
    pub image: Option<[usize; 2]>,
    /// The size of each axis, fastest first, and its stride in the table.
    axes: Vec<(usize, usize)>,
}

impl ArrayShape {
    pub fn of(array: &Array, transpose: bool, machine: Option<&Machine>) -> Result<Self> {
        check_cells(array.count())?;
        let mut sizes = array.shape();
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
        let (rows, width, image, steps) = match (&sizes[..], transpose) {
            _ if array.count() == 0 => return Err(Error::invalid("the array is empty")),
            (&[rows, width], false) => (rows, width, None, vec![width, 1]),
            (&[width, rows], true) => (rows, width, None, vec![1, width]),
            (&[rows, h, w], false) => (rows, h * w, Some([h, w]), vec![h * w, w, 1]),
            ([_, _, _], true) => {
                return Err(Error::invalid(message![
                    Setting::Transpose,
                    " does not apply to images"
                ]));
            }
            _ => {
                return Err(Error::invalid(format!(
                    "an array of shape {sizes:?} is not a table; \
                     reshape it to rows × columns, or images × height × width"
                )));
            }
        };
        check_width(width)?;
        let mut axes: Vec<_> = sizes.into_iter().zip(steps).filter(|&(size, _)| size > 1).collect();
        if !array.is_fortran() {
            axes.reverse();
        }
        Ok(Self { rows, width, image, axes })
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
