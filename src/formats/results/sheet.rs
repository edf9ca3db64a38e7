//! Many small grey images side by side in one PNG.

use crate::formats::output::replace;
use crate::machine::Unit;
use crate::{Error, Result, States, UNKNOWN};
use std::path::Path;

/// Mid-grey, which stands apart from off and on.
const GUTTER_LEVEL: u8 = 128;
/// Smaller images are enlarged by a whole factor, towards this many pixels on their longer side.
const TILE_SIDE: usize = 64;
/// But a sheet is not enlarged past this many pixels a side.
const SHEET_SIDE: usize = 2048;

/// Images of one shape (height, width) in rows of `across`, with gutters around them.
pub(crate) struct TileGrid {
    pub shape: [usize; 2],
    pub across: usize,
    /// The whole factor by which each image is enlarged.
    pub scale: usize,
    pub gutter: usize,
}

impl TileGrid {
    /// The pixels of the whole picture, row after row, and its width and height.
    pub fn draw(
        &self,
        images: impl ExactSizeIterator<Item = Vec<u8>>,
        background: u8,
    ) -> (Vec<u8>, [usize; 2]) {
        let Self { shape: [height, width], across, scale, gutter } = *self;
        let (step_x, step_y) = (width * scale + gutter, height * scale + gutter);
        let size = [across * step_x + gutter, images.len().div_ceil(across) * step_y + gutter];
        let mut pixels = vec![background; size[0] * size[1]];
        for (index, image) in images.enumerate() {
            let (left, top) = (index % across * step_x + gutter, index / across * step_y + gutter);
            for y in 0..height * scale {
                let line = &mut pixels[(top + y) * size[0] + left..][..width * scale];
                for (block, &level) in line.chunks_mut(scale).zip(&image[y / scale * width..]) {
                    block.fill(level);
                }
            }
        }
        (pixels, size)
    }
}

/// Writes each row of `states` as an image of `shape` (height, width), in a near-square grid.
///
/// A unit's states are evenly spaced greys, from black for its first to white for its last. Numbers
/// run from black for the lowest to white for the highest. An [`UNKNOWN`] cell is mid-grey.
pub fn write_sheet(path: &Path, shape: [usize; 2], units: &[Unit], states: &States) -> Result<()> {
    let ([height, width], count, area) = (shape, states.len(), states.width());
    if states.cells().is_empty() || height.saturating_mul(width) != area || units.len() != area {
        let message = format!("{count} rows of {area} cells are not images of {height} × {width}");
        return Err(Error::invalid(message));
    }
    let grey = |(&state, unit): (&u8, &Unit)| match (usize::from(state), unit.state_count() - 1) {
        (state, last) if state > last => GUTTER_LEVEL,
        (state, last) => (255 * state / last.max(1)) as u8,
    };
    let across = (count - 1).isqrt() + 1;
    let down = count.div_ceil(across);
    let room = SHEET_SIDE / (across * width).max(down * height);
    let scale = (TILE_SIDE / height.max(width)).min(room).max(1);

    let numeric = states.numeric_columns();
    let numbers =
        (0..count).flat_map(|row| numeric.iter().map(move |&own| states.number(row, own)));
    let (low, high) = (numbers.clone().fold(f64::NAN, f64::min), numbers.fold(f64::NAN, f64::max));
    let images = states.rows().enumerate().map(|(row, cells)| {
        let mut image: Vec<u8> = cells.iter().zip(units).map(grey).collect();
        for &own in numeric.iter().filter(|&&own| cells[own] != UNKNOWN) {
            image[own] = (255.0 * (states.number(row, own) - low) / (high - low)).round() as u8;
        }
        image
    });
    let grid = TileGrid { shape, across, scale, gutter: scale.min(2) };
    let (sheet, size) = grid.draw(images, GUTTER_LEVEL);
    let [Ok(png_width), Ok(png_height)] = size.map(u32::try_from) else {
        return Err(Error::invalid("the images are too many for one PNG; draw fewer"));
    };
    replace(path, |out| {
        let mut encoder = png::Encoder::new(out, png_width, png_height);
        encoder.set_color(png::ColorType::Grayscale);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&sheet)?;
        Ok(writer.finish()?)
    })
}
