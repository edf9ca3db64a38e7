//! The colours of the user's groups of units, and their key.

use super::canvas::{FONT, GREY, Point, ems, label, rectangle, text_at};
use crate::formats::Markup;
use crate::report::Group;
use std::collections::HashMap;

/// Paul Tol's light scheme, which the colour-blind tell apart and dark text can be read on.
const LIGHT: [&str; 8] =
    ["#77aadd", "#ee8866", "#eedd88", "#44bb99", "#ffaabb", "#99ddff", "#bbcc33", "#aaaa00"];
/// Further hues are this many degrees apart, so that none comes again.
const GOLDEN_ANGLE: usize = 137;
const KEY_ROW: f64 = 22.0;
const SWATCH: f64 = 13.0;

pub struct Colours<'a> {
    groups: &'a [Group],
    of_units: HashMap<&'a str, usize>,
}

fn colour(group: usize) -> String {
    match LIGHT.get(group) {
        Some(&colour) => colour.into(),
        None => format!("hsl({},55%,{}%)", group * GOLDEN_ANGLE % 360, 68 + 8 * (group % 3)),
    }
}

impl<'a> Colours<'a> {
    pub fn new(groups: &'a [Group]) -> Self {
        let members = |(number, group): (usize, &'a Group)| {
            group.units.iter().map(move |unit| (unit.as_str(), number))
        };
        Self { groups, of_units: groups.iter().enumerate().flat_map(members).collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.groups.is_empty()
    }

    /// The colour of a unit that is in a group.
    pub fn of(&self, unit: &str) -> Option<String> {
        self.of_units.get(unit).copied().map(colour)
    }

    /// Where each group's entry begins, in a key of this width.
    fn entries(&self, width: f64) -> impl Iterator<Item = (Point, String)> {
        self.groups.iter().scan([0.0; 2], move |next, group| {
            let name = label(&group.name);
            let length = SWATCH + 22.0 + FONT * ems(&name);
            let at = if next[0] + length > width { [0.0, next[1] + KEY_ROW] } else { *next };
            *next = [at[0] + length, at[1]];
            Some((at, name))
        })
    }

    pub fn key_height(&self, width: f64) -> f64 {
        self.entries(width).last().map_or(0.0, |([_, top], _)| top + KEY_ROW + 8.0)
    }

    pub fn draw_key(&self, svg: &mut Markup, top: f64, width: f64) {
        for (group, ([x, y], name)) in self.entries(width).enumerate() {
            let y = top + y + 12.0;
            let swatch = rectangle(svg, [x + 1.0, y], [SWATCH; 2]).set("rx", 3);
            swatch.set("fill", colour(group)).set("stroke", GREY).end();
            text_at(svg, [x + SWATCH + 6.0, y + SWATCH / 2.0], "start").text(name);
        }
    }
}
