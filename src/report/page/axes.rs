//! Scales with round ticks, and the frame of a chart.

use super::canvas::{GREY, HALF, Point, RULE, SOFT, ems, line, signed, text_at, turned_text_at};
use crate::formats::Markup;
use crate::report::words::grouped;

pub const CHART: Point = [HALF, 350.0];
/// Left, top, right and bottom.
const MARGINS: [f64; 4] = [68.0, 12.0, 14.0, 46.0];

/// A linear map from the values `low..high` to pixels.
#[derive(Clone, Copy)]
pub struct Scale {
    low: f64,
    high: f64,
    pixels: [f64; 2],
    /// The least distance between ticks.
    pub finest: f64,
    /// Whether a value is the exponent of a power of ten.
    pub exponents: bool,
}

impl Scale {
    /// With a little room at both ends.
    pub fn new([low, high]: [f64; 2], pixels: [f64; 2]) -> Self {
        let size = low.abs().max(high.abs());
        let room = (0.04 * (high - low)).max(if high > low { 1e-6 * size } else { 0.1 * size });
        let room = if room > 1e-300 { room } else { 1.0 };
        Self { low: low - room, high: high + room, pixels, finest: 0.0, exponents: false }
    }

    /// A value beyond the scale is put at its end.
    pub fn at(&self, value: f64) -> f64 {
        let share = ((value - self.low) / (self.high - self.low)).clamp(0.0, 1.0);
        self.pixels[0] + share * (self.pixels[1] - self.pixels[0])
    }

    /// The pixel and the text of each tick.
    pub fn ticks(&self) -> Vec<(f64, String)> {
        let most = ((self.pixels[1] - self.pixels[0]).abs() / 48.0).clamp(3.0, 8.0);
        let least = ((self.high - self.low) / most).max(self.finest);
        let power = 10f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|times| times * power >= least).unwrap_or(10.0)
            * power;
        let values = (0..10).map(|tick| ((self.low / step).ceil() + f64::from(tick)) * step);
        let text = |value: f64| match value {
            _ if self.exponents => signed(10f64.powf(value), 1),
            1e4..1e9 if step >= 1.0 => grouped(value),
            _ => signed(value, 7),
        };
        let values = values.filter(|&value| value <= self.high);
        values.map(|value| (self.at(value), text(value))).collect()
    }

    /// As a horizontal axis, with its grid from `top` down to it.
    pub fn draw_below(&self, svg: &mut Markup, [top, bottom]: [f64; 2], title: &str) {
        for (x, text) in self.ticks() {
            line(svg, [x, top], [x, bottom], RULE).end();
            text_at(svg, [x, bottom + 13.0], "middle").set("fill", SOFT).text(text);
        }
        let [left, right] = self.pixels;
        line(svg, [left, bottom], [right, bottom], GREY).end();
        let centre = [(left + right) / 2.0, bottom + 35.0];
        text_at(svg, centre, "middle").set("font-size", 14).text(title);
    }
}

pub struct Axes {
    pub x: Scale,
    pub y: Scale,
}

impl Axes {
    /// For a figure of the size [`CHART`].
    pub fn new(x: [f64; 2], y: [f64; 2]) -> Self {
        let [left, top, right, bottom] = MARGINS;
        let y = Scale::new(y, [CHART[1] - bottom, top]);
        let widest = y.ticks().iter().map(|tick| 13.0 * ems(&tick.1)).fold(0.0, f64::max);
        Self { x: Scale::new(x, [left.max(widest + 32.0), CHART[0] - right]), y }
    }

    pub fn at(&self, x: f64, y: f64) -> Point {
        [self.x.at(x), self.y.at(y)]
    }

    pub fn draw(&self, svg: &mut Markup, x_title: &str, y_title: &str) {
        let ([left, right], [bottom, top]) = (self.x.pixels, self.y.pixels);
        for (y, text) in self.y.ticks() {
            line(svg, [left, y], [right, y], RULE).end();
            text_at(svg, [left - 7.0, y], "end").set("fill", SOFT).text(text);
        }
        self.x.draw_below(svg, [top, bottom], x_title);
        line(svg, [left, top], [left, bottom], GREY).end();
        let centre = [9.0, (top + bottom) / 2.0];
        turned_text_at(svg, centre, "middle", 90).set("font-size", 14).text(y_title);
    }
}
