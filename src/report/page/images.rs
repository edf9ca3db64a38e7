//! The filters and the samples of a machine whose visible units form an image.

use super::canvas::{Figure, HALF, extent};
use super::raster;
use crate::formats::{Markup, TileGrid};
use crate::statistics::quantile;
use crate::{Machine, States};
use itertools::Itertools;

const MOST_TILES: usize = 100;
/// The most pixels of one sheet, which bounds the page's size.
const MOST_PIXELS: usize = 250_000;
/// A square number of unnamed columns is taken as an image from this size up.
const FEWEST_GUESSED: usize = 64;

/// The height and width of the image that the visible units form. Flat rows do not say, so a
/// square of unnamed columns under hidden units is taken as one.
pub fn shape(machine: &Machine) -> Option<[usize; 2]> {
    let (graph, visible) = (machine.graph(), machine.graph().visible());
    let is_unnamed = |&unit: &usize| graph.units()[unit].name.parse() == Ok(unit + 1);
    let is_flat = (FEWEST_GUESSED..graph.units().len()).contains(&visible.len())
        && visible.iter().all(is_unnamed);
    let shape = machine.origin.image.or(is_flat.then(|| [visible.len().isqrt(); 2]))?;
    let fits = !visible.is_empty() && shape[0].checked_mul(shape[1]) == Some(visible.len());
    (fits && graph.slot_count() == graph.units().len()).then_some(shape)
}

/// How many images of this shape a sheet shows.
pub fn tile_count([height, width]: [usize; 2]) -> usize {
    (MOST_PIXELS / (height * width)).min(MOST_TILES)
}

/// Each tile has values from −1 to 1, row after row.
fn sheet(html: &mut Markup, title: &str, caption: &str, shape: [usize; 2], tiles: &[Vec<f64>]) {
    if tiles.is_empty() {
        return;
    }
    // Enlarging small images keeps the gutters thin.
    let scale = (16 / shape[0].max(shape[1])).max(1);
    let [step_y, step_x] = shape.map(|side| scale * side + 1);
    let square = ((tiles.len() * step_y) as f64 / step_x as f64).sqrt().ceil() as usize;
    let grid = TileGrid { shape, across: square.clamp(1, tiles.len()), scale, gutter: 1 };
    let tiles = tiles.iter().map(|tile| tile.iter().copied().map(raster::level).collect());
    let (levels, pixels) = grid.draw(tiles, raster::GUTTER);
    let size = pixels.map(|side| HALF / pixels[0].max(pixels[1]) as f64 * side as f64);
    Figure::new(title, [HALF, size[1].max(1.0)], caption)
        .draw(html, |svg| raster::draw(svg, &levels, pixels[0], [0.0; 2], size));
}

pub fn draw_filters(html: &mut Markup, machine: &Machine, shape: [usize; 2]) {
    let (graph, visible) = (machine.graph(), machine.graph().visible());
    let mut pixels = vec![None; graph.units().len()];
    visible.iter().enumerate().for_each(|(pixel, &unit)| pixels[unit] = Some(pixel));
    let spreads = visible.iter().map(|&unit| machine.spread(unit)).collect_vec();
    let for_each_link = |visit: &mut dyn FnMut(usize, usize, f64)| {
        graph.for_each_term(|term, slots| {
            let &[a, b] = slots else { return };
            let (unit, pixel) = match [a, b].map(|unit| pixels[unit as usize]) {
                [Some(pixel), None] => (b, pixel),
                [None, Some(pixel)] => (a, pixel),
                _ => return,
            };
            visit(unit as usize, pixel, spreads[pixel] * machine.weights()[term]);
        });
    };
    let mut squares = vec![0.0; pixels.len()];
    for_each_link(&mut |unit, _, weight| squares[unit] += weight * weight);
    let linked = (0..squares.len()).filter(|&unit| squares[unit] > 0.0).collect_vec();
    let by_norm = |a: &usize, b: &usize| squares[*a].total_cmp(&squares[*b]);
    let shown = linked.iter().copied().k_largest_by(tile_count(shape), by_norm).collect_vec();
    let (mut tiles, mut places) =
        (vec![vec![0.0; visible.len()]; shown.len()], vec![None; pixels.len()]);
    shown.iter().enumerate().for_each(|(place, &unit)| places[unit] = Some(place));
    for_each_link(&mut |unit, pixel, weight| {
        places[unit].into_iter().for_each(|place| tiles[place][pixel] += weight)
    });
    for tile in &mut tiles {
        let largest = extent(tile.iter().map(|weight| weight.abs()))[1];
        tile.iter_mut().for_each(|weight| *weight /= largest);
    }
    let which = match shown.len() < linked.len() {
        true => format!("The {} strongest of {}", shown.len(), linked.len()),
        false => "All".into(),
    };
    let caption = format!(
        "{which} hidden units that see the image, each on its own scale: blue weights are \
         positive, and orange ones negative."
    );
    sheet(html, "Filters", &caption, shape, &tiles);
}

pub fn draw_samples(html: &mut Markup, states: &States, converged: bool, shape: [usize; 2]) {
    let rows = (0..states.len().min(tile_count(shape))).map(|row| states.numbers(row));
    let (mut tiles, mut dark) = (rows.collect_vec(), "on");
    if states.has_numbers() {
        let [low, high] = [0.01, 0.99].map(|share| quantile(&tiles.concat(), share));
        tiles.iter_mut().flatten().for_each(|own| *own = ((*own - low) / (high - low)).max(0.0));
        dark = "high";
    }
    let mut caption = format!("Fresh states of the visible units, dark where {dark}.");
    if !converged {
        caption +=
            " The chains had not mixed, so the kinds of image may be in the wrong proportions.";
    }
    sheet(html, "Samples", &caption, shape, &tiles);
}
