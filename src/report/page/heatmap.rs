//! A network's weights as a heat map.

use super::canvas::{
    FULL, Figure, GREY, HALF, INK, Point, SOFT, ems, extent, label, rectangle, signed, text_at,
    turned_text_at,
};
use super::colours::Colours;
use super::{clusters, raster};
use crate::formats::Markup;
use crate::machine::Network;
use crate::statistics::quantile;
use itertools::Itertools;

/// A side with more nodes is max-pooled to at most this many cells.
const MOST_CELLS: usize = 500;
/// The least distance between two labels, and the least width of a cell that shows its number.
const LABEL_PITCH: f64 = 13.0;
const NUMBERED_CELL: f64 = 38.0;
const KEY_WIDTH: f64 = 78.0;
/// The most units that are all named, and the width of the strip that shows their groups.
const MOST_NAMED: usize = 120;
const STRIP: f64 = 9.0;

/// One side of the matrix.
struct HeatmapAxis {
    /// The name of each cell's last node, and its label.
    names: Vec<String>,
    labels: Vec<String>,
    /// Each node's cell, if it is on this side.
    cells: Vec<Option<usize>>,
    count: usize,
}

impl HeatmapAxis {
    fn new(network: &Network, members: &[usize]) -> Self {
        let (pool, mut cells) =
            (members.len().div_ceil(MOST_CELLS), vec![None; network.nodes.len()]);
        members.iter().enumerate().for_each(|(place, &node)| cells[node] = Some(place / pool));
        let last_name = |block: &[usize]| network.nodes[block[block.len() - 1]].name.clone();
        let names = members.chunks(pool.max(1)).map(last_name).collect_vec();
        let labels = names.iter().map(|name| label(name)).collect();
        Self { count: names.len(), names, labels, cells }
    }

    fn widest(&self) -> f64 {
        extent(self.labels.iter().map(|label| ems(label)))[1]
    }

    /// The labels that have room along a length, each with its middle.
    fn ticks(&self, length: f64, pitch: f64) -> impl Iterator<Item = (f64, &String)> {
        let cell = length / self.count as f64;
        let pitch = if cell >= pitch { pitch } else { 1.8 * pitch };
        let has_room = |step: &usize| *step as f64 * cell >= pitch;
        let step = [1, 2, 5, 10, 20, 50].into_iter().find(has_room).unwrap_or(100);
        let shown = self.labels.iter().enumerate().skip(step - 1).step_by(step);
        shown.map(move |(place, label)| ((place as f64 + 0.5) * cell, label))
    }
}

pub struct Heatmap {
    rows: HeatmapAxis,
    columns: HeatmapAxis,
    values: Vec<f64>,
    /// Whether each value has no sign.
    unsigned: Vec<bool>,
    /// The size of weight that takes the deepest colour.
    limit: f64,
    symmetric: bool,
    is_clustered: bool,
}

impl Heatmap {
    /// In the nodes' own order.
    pub fn of(network: &Network) -> Self {
        Self::new(network, None)
    }

    /// In the order of the clusters of another network on the same nodes, unless they are too many.
    pub fn ordered_by(network: &Network, other: &Network) -> Self {
        let is_small = network.nodes.len() <= clusters::MOST_NODES;
        Self::new(network, is_small.then(|| clusters::order(other)))
    }

    /// Visible by hidden nodes where every link joins the two, and else all by all.
    fn new(network: &Network, order: Option<Vec<usize>>) -> Self {
        let is_clustered = order.is_some();
        let order = order.unwrap_or_else(|| (0..network.nodes.len()).collect());
        let is_hidden = |end: u32| network.nodes[end as usize].hidden;
        let symmetric = network.links.iter().any(|&[a, b]| is_hidden(a) == is_hidden(b));
        let [rows, columns] = [false, true].map(|side| {
            let is_member = |&node: &usize| symmetric || network.nodes[node].hidden == side;
            HeatmapAxis::new(network, &order.iter().copied().filter(is_member).collect_vec())
        });
        let mut values = vec![0f64; rows.count * columns.count];
        let mut unsigned = vec![false; values.len()];
        for (link, (&[a, b], &weight)) in network.links.iter().zip(&network.weights).enumerate() {
            for (a, b) in [(a, b), (b, a)] {
                let cell = rows.cells[a as usize].zip(columns.cells[b as usize]);
                let Some(place) = cell.map(|(row, column)| row * columns.count + column) else {
                    continue;
                };
                if weight.abs() > values[place].abs() {
                    (values[place], unsigned[place]) = (weight, !network.is_signed(link));
                }
            }
        }
        let sizes = values.iter().map(|value| value.abs()).filter(|&size| size > 0.0).collect_vec();
        // A large picture's scale ends at a high quantile, so that outliers do not wash it out.
        let share = if sizes.len() > 2000 { 0.997 } else { 1.0 };
        let limit = if sizes.is_empty() { 1.0 } else { quantile(&sizes, share) };
        Self { rows, columns, values, unsigned, limit, symmetric, is_clustered }
    }

    /// Leaves out negative scores, and shows only the `marked` links below the diagonal.
    pub fn with_marks(mut self, marked: impl Iterator<Item = [u32; 2]>) -> Self {
        for (place, value) in self.values.iter_mut().enumerate() {
            let below = place / self.columns.count > place % self.columns.count;
            *value = if below { 0.0 } else { value.max(0.0) };
        }
        for [a, b] in marked {
            let cell = self.rows.cells[b as usize].zip(self.columns.cells[a as usize]);
            if let Some((row, column)) = cell {
                self.values[row * self.columns.count + column] = self.limit;
            }
        }
        self
    }

    /// Returns whether the figure leaves half the page's width free beside it.
    pub fn draw(&self, html: &mut Markup, title: &str, caption: &str, colours: &Colours) -> bool {
        let Self { rows, columns, .. } = self;
        let are_named = rows.labels.iter().any(|label| label.parse::<f64>().is_err());
        let is_long = rows.count > 12 && rows.widest() > 10.0;
        let is_large = are_named && (24..=MOST_NAMED).contains(&rows.count) && columns.count >= 24;
        let is_wide =
            is_large && (rows.count > 32 || rows.widest() > 4.0) || is_long && self.symmetric;
        let (width, font) = match is_wide {
            true => (FULL, (860.0 / rows.count.min(MOST_NAMED) as f64).min(12.0).floor()),
            false => (HALF, if rows.count > 12 { 11.0 } else { 13.0 }),
        };
        let strip = if colours.is_empty() { 0.0 } else { STRIP + 2.0 };
        let left = 10.0 + strip + font * rows.widest();
        let most = if is_wide {
            (30.0 * columns.count as f64).min(880.0)
        } else {
            72.0 * columns.count as f64
        };
        let across = (width - left - KEY_WIDTH).min(most);
        let down = if self.symmetric { across } else { (40.0 * rows.count as f64).min(440.0) };
        let upright = font * columns.widest() < across / columns.count as f64 - 4.0
            || !are_named && columns.widest() < 3.0;
        let bottom = 10.0 + strip + font * if upright { 1.2 } else { columns.widest() };
        let corner = [left + (width - left - KEY_WIDTH - across) / 2.0, 8.0];
        let pooled = rows.cells.iter().flatten().count() > rows.count
            || columns.cells.iter().flatten().count() > columns.count;
        let pooling = if pooled { " Each cell is the strongest weight of a block." } else { "" };
        let is_clipped = self.values.iter().any(|value| value.abs() > self.limit);
        let clipping =
            if is_clipped { " The largest few are beyond the colour scale." } else { "" };
        let sides = if self.symmetric { "" } else { " Rows are visible, and columns hidden." };
        let order = if self.is_clustered { " Units are ordered by clusters." } else { "" };
        let greys = if self.unsigned.contains(&true) { " Grey cells have no sign." } else { "" };
        let caption = format!("{caption}{order}{greys}{sides}{pooling}{clipping}");
        Figure::new(title, [width, corner[1] + down + bottom], &caption).draw(html, |svg| {
            self.draw_cells(svg, corner, [across, down]);
            self.draw_strips(svg, corner, [across, down], colours);
            svg.tag("g").set("font-size", font).with(|svg| {
                for (y, label) in rows.ticks(down, LABEL_PITCH.min(font)) {
                    text_at(svg, [corner[0] - strip - 6.0, corner[1] + y], "end").text(label);
                }
                let pitch = if upright { font * columns.widest() + 4.0 } else { font };
                for (x, label) in columns.ticks(across, pitch) {
                    let [x, y] = [corner[0] + x, corner[1] + down + strip + 6.0];
                    match upright {
                        true => text_at(svg, [x, y + font / 2.0], "middle").text(label),
                        false => turned_text_at(svg, [x, y], "end", 90).text(label),
                    }
                }
            });
            self.draw_key(svg, [corner[0] + across + 12.0, corner[1]], down.min(200.0));
        });
        !is_wide
    }

    /// The groups' colours, to the left of the cells and below them.
    fn draw_strips(
        &self,
        svg: &mut Markup,
        [x, y]: Point,
        [across, down]: Point,
        colours: &Colours,
    ) {
        for (side, is_rows) in [(&self.rows, true), (&self.columns, false)] {
            let cell = if is_rows { down } else { across } / side.count as f64;
            let mut start = 0.0;
            for (count, colour) in side.names.iter().map(|name| colours.of(name)).dedup_with_count()
            {
                let length = cell * count as f64;
                let (corner, size) = match is_rows {
                    true => ([x - STRIP - 2.0, y + start], [STRIP, length]),
                    false => ([x + start, y + down + 2.0], [length, STRIP]),
                };
                colour
                    .into_iter()
                    .for_each(|own| rectangle(svg, corner, size).set("fill", own).end());
                start += length;
            }
        }
    }

    fn level(&self, place: usize) -> u8 {
        let across = self.columns.count;
        match self.values[place] / self.limit {
            0.0 if self.symmetric && place / across == place % across => raster::GUTTER,
            share if self.unsigned[place] => raster::grey_level(share),
            share => raster::level(share),
        }
    }

    fn draw_cells(&self, svg: &mut Markup, corner: Point, size: Point) {
        let across = self.columns.count;
        let cell = [size[0] / across as f64, size[1] / self.rows.count as f64];
        if cell[0] < NUMBERED_CELL || cell[1] < 2.0 * LABEL_PITCH {
            let levels = (0..self.values.len()).map(|place| self.level(place)).collect_vec();
            raster::draw(svg, &levels, across, corner, size);
        } else {
            for (place, &value) in self.values.iter().enumerate() {
                let index = [place % across, place / across];
                let at = [0, 1].map(|axis| corner[axis] + cell[axis] * index[axis] as f64);
                let fill = raster::colour_text(self.level(place));
                rectangle(svg, at, cell).set("fill", fill).set("stroke", "#fff").end();
                if value != 0.0 {
                    self.draw_number(svg, [at[0] + cell[0] / 2.0, at[1] + cell[1] / 2.0], value);
                }
            }
        }
        rectangle(svg, corner, size).set("fill", "none").set("stroke", GREY).end();
    }

    fn draw_number(&self, svg: &mut Markup, centre: Point, value: f64) {
        let text = match self.limit {
            0.1..10.0 => format!("{value:.2}").replace("-0.00", "0.00").replace('-', "−"),
            _ => signed(value, 2),
        };
        let ink = if value.abs() > 0.62 * self.limit { "#fff" } else { INK };
        text_at(svg, centre, "middle").set("font-size", 12).set("fill", ink).text(text);
    }

    fn draw_key(&self, svg: &mut Markup, [x, y]: Point, height: f64) {
        let lowest = if self.values.iter().any(|&value| value < 0.0) { -1.0 } else { 0.0 };
        let share = |along: f64| 1.0 - along * (1.0 - lowest);
        let is_signed = |(value, unsigned): (&f64, &bool)| *value != 0.0 && !unsigned;
        let has_signs = self.values.iter().zip(&self.unsigned).any(is_signed);
        let level = if has_signs { raster::level } else { raster::grey_level };
        let levels = (0..=62).map(|step| level(share(f64::from(step) / 62.0))).collect_vec();
        raster::draw(svg, &levels, 1, [x, y], [10.0, height]);
        rectangle(svg, [x, y], [10.0, height]).set("fill", "none").set("stroke", GREY).end();
        for along in [0.0, 0.5, 1.0] {
            let tick = text_at(svg, [x + 14.0, y + along * height], "start").set("font-size", 11);
            tick.set("fill", SOFT).text(signed(share(along) * self.limit, 2));
        }
    }
}
