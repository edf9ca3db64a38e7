//! Pictures with too many cells for SVG shapes, as PNG inside the page.

use super::canvas::Point;
use crate::formats::Markup;
use base64::prelude::{BASE64_STANDARD, Engine};

/// Levels on each side of zero. Few enough to compress well, and too many to see the steps.
const SHADES: i16 = 31;
const WHITE: [f64; 3] = [255.0; 3];
const BLUES: [[f64; 3]; 3] = [WHITE, [104.0, 166.0, 214.0], [12.0, 66.0, 133.0]];
const ORANGES: [[f64; 3]; 3] = [WHITE, [240.0, 152.0, 90.0], [158.0, 54.0, 8.0]];
const GREYS: [[f64; 3]; 3] = [WHITE, [160.0, 162.0, 166.0], [52.0, 54.0, 58.0]];

/// The level of cells that are no part of the picture.
pub const GUTTER: u8 = 2 * SHADES as u8 + 1;
const GUTTER_COLOUR: [u8; 3] = [223, 228, 234];

/// The colour of each level: from orange through white to blue, the gutter's, and then greys.
fn colour(level: u8) -> [u8; 3] {
    let (stops, shade) = match i16::from(level) - SHADES {
        _ if level == GUTTER => return GUTTER_COLOUR,
        _ if level > GUTTER => (GREYS, i16::from(level - GUTTER - 1)),
        shade => (if shade < 0 { ORANGES } else { BLUES }, shade.abs()),
    };
    let along = 2.0 * f64::from(shade) / f64::from(SHADES);
    let (from, to, part) = if along < 1.0 { (0, 1, along) } else { (1, 2, along - 1.0) };
    std::array::from_fn(|hue| (stops[from][hue] * (1.0 - part) + stops[to][hue] * part) as u8)
}

pub fn colour_text(level: u8) -> String {
    let [red, green, blue] = colour(level);
    format!("#{red:02x}{green:02x}{blue:02x}")
}

/// The level that shows a share from 0 to 1 of something that has no sign.
pub fn grey_level(share: f64) -> u8 {
    GUTTER + 1 + level(share.abs()) - SHADES as u8
}

/// The level that shows a share from −1 to 1.
pub fn level(share: f64) -> u8 {
    ((share.clamp(-1.0, 1.0) * f64::from(SHADES)).round() as i16 + SHADES) as u8
}

/// Stretches levels, given in rows of `across`, over a rectangle.
pub fn draw(svg: &mut Markup, levels: &[u8], across: usize, [x, y]: Point, [width, height]: Point) {
    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, across as u32, (levels.len() / across) as u32);
    encoder.set_color(png::ColorType::Indexed);
    encoder.set_filter(png::Filter::NoFilter);
    encoder.set_palette((0..=grey_level(1.0)).flat_map(colour).collect::<Vec<u8>>());
    let written = encoder.write_header().and_then(|mut writer| writer.write_image_data(levels));
    written.expect("the levels fill their rows");
    (svg.tag("image").at([("x", x), ("y", y), ("width", width), ("height", height)]))
        .set("preserveAspectRatio", "none")
        .set("style", "image-rendering:pixelated")
        .set("href", format_args!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)))
        .end();
}
