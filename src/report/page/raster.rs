//! Pictures with too many cells for SVG shapes, as PNG inside the page.

use super::canvas::Point;
use crate::formats::Markup;
use base64::prelude::{BASE64_STANDARD, Engine};

/// Levels on each side of zero. Few enough to compress well, and too many to see the steps.
const SHADES: i16 = 31;
const WHITE: [f64; 3] = [255.0; 3];
const BLUES: [[f64; 3]; 3] = [WHITE, [104.0, 166.0, 214.0], [12.0, 66.0, 133.0]];
const ORANGES: [[f64; 3]; 3] = [WHITE, [240.0, 152.0, 90.0], [158.0, 54.0, 8.0]];

/// The level of cells that are no part of the picture.
pub const GUTTER: u8 = 2 * SHADES as u8 + 1;
const GUTTER_COLOUR: [u8; 3] = [223, 228, 234];

/// From orange at −1, through white, to blue at 1.
fn colour(share: f64) -> [u8; 3] {
    let (stops, along) = (if share < 0.0 { ORANGES } else { BLUES }, 2.0 * share.abs().min(1.0));
    let (from, to, part) = if along < 1.0 { (0, 1, along) } else { (1, 2, along - 1.0) };
    std::array::from_fn(|hue| (stops[from][hue] * (1.0 - part) + stops[to][hue] * part) as u8)
}

pub fn colour_text(share: f64) -> String {
    let [red, green, blue] = colour(share);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// The level that shows a share from −1 to 1.
pub fn level(share: f64) -> u8 {
    ((share.clamp(-1.0, 1.0) * f64::from(SHADES)).round() as i16 + SHADES) as u8
}

/// Stretches levels, given in rows of `across`, over a rectangle.
pub fn draw(svg: &mut Markup, levels: &[u8], across: usize, [x, y]: Point, [width, height]: Point) {
    let shades = (-SHADES..=SHADES).flat_map(|shade| colour(f64::from(shade) / f64::from(SHADES)));
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, across as u32, (levels.len() / across) as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_filter(png::Filter::NoFilter);
    encoder.set_palette(shades.chain(GUTTER_COLOUR).collect::<Vec<u8>>());
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(levels));
    written.expect("the levels fill their rows");
    (svg.tag("image").at([("x", x), ("y", y), ("width", width), ("height", height)]))
        .set("preserveAspectRatio", "none")
        .set("style", "image-rendering:pixelated")
        .set("href", format_args!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)))
        .end();
}
