//! Many small grey images side by side in one PNG.

use crate::formats::output::replace;
use crate::machine::Unit;
use crate::{Error, Result, States};
use std::path::Path;

/// Mid-grey, which stands apart from both states.
const GUTTER_LEVEL: u8 = 128;
/// Smaller images are enlarged by a whole factor, towards this many pixels on their longer side.
const TILE_SIDE: usize = 64;
/// But a sheet is not enlarged past this many pixels a side.
const SHEET_SIDE: usize = 2048;

/// Writes each row of `states` as an image of `shape` (height, width), in a near-square grid.
///
/// A unit's states are evenly spaced greys, from black for its first to white for its last. An
/// [`UNKNOWN`](crate::UNKNOWN) cell is mid-grey.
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
    let gutter = scale.min(2);
    let (step_x, step_y) = (width * scale + gutter, height * scale + gutter);
    let (sheet_width, sheet_height) = (across * step_x + gutter, down * step_y + gutter);
    let (Ok(png_width), Ok(png_height)) = (sheet_width.try_into(), sheet_height.try_into()) else {
        return Err(Error::invalid("the images are too many for one PNG; draw fewer"));
    };

    let mut sheet = vec![GUTTER_LEVEL; sheet_width * sheet_height];
    for (index, row) in states.rows().enumerate() {
        let image: Vec<u8> = row.iter().zip(units).map(grey).collect();
        let (left, top) = (index % across * step_x + gutter, index / across * step_y + gutter);
        for y in 0..height * scale {
            let line = &mut sheet[(top + y) * sheet_width + left..][..width * scale];
            for (block, &level) in line.chunks_mut(scale).zip(&image[y / scale * width..]) {
                block.fill(level);
            }
        }
    }
    replace(path, |out| {
        let mut encoder = png::Encoder::new(out, png_width, png_height);
        encoder.set_color(png::ColorType::Grayscale);
        let mut writer = encoder.write_header()?;
        writer.write_image_data(&sheet)?;
        Ok(writer.finish()?)
    })
}
