//! Sizes up an OpenDocument workbook before it is read: a few bytes can repeat a cell a billion
//! times, and `calamine` holds every copy.

use super::{MOST_CELLS, MOST_TEXT, too_full, unreadable};
use crate::{Result, memory};
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};
use std::io::BufRead;

/// `calamine` holds a value and a formula for each cell, in lists that grow, and then copies them.
const BYTES_PER_CELL: f64 = 200.0;

fn repeats(tag: &BytesStart, attribute: &str) -> f64 {
    let given = tag.try_get_attribute(attribute).ok().flatten();
    given.and_then(|given| given.value.parse::<u64>().ok()).unwrap_or(1) as f64
}

/// Refuses sheets that together hold too many cells, from A1 to their last values, or too much text.
pub(super) fn check(content: impl BufRead) -> Result<()> {
    let (mut xml, mut buffer, mut inner) = (Reader::from_reader(content), Vec::new(), Vec::new());
    xml.config_mut().expand_empty_elements = true;
    let [mut rows, mut row_copies, mut columns, mut width] = [0.0; 4];
    let [mut earlier_cells, mut cells, mut text] = [0.0; 3];
    loop {
        buffer.clear();
        let tag = match xml.read_event_into(&mut buffer).map_err(unreadable)? {
            Event::Start(tag) => tag,
            Event::Eof => return memory::check_reading(BYTES_PER_CELL * cells + text),
            _ => continue,
        };
        match tag.name().0 {
            "table:table" => [earlier_cells, rows, width] = [cells, 0.0, 0.0],
            "table:table-row" => {
                row_copies = repeats(&tag, "table:number-rows-repeated");
                [rows, columns] = [rows + row_copies, 0.0];
            }
            "table:table-cell" | "table:covered-table-cell" => {
                let copies = repeats(&tag, "table:number-columns-repeated");
                columns += copies;
                let body = xml.read_to_end_into(tag.name(), &mut inner).map_err(unreadable)?;
                let attributes = tag.attributes_raw();
                if attributes.contains("value") || attributes.contains("formula") {
                    width = f64::max(width, columns);
                    cells = earlier_cells + rows * width;
                    let bytes = (body.end - body.start) as f64 + attributes.len() as f64;
                    text += (copies * row_copies - 1.0) * bytes;
                }
            }
            _ => {}
        }
        if cells > MOST_CELLS as f64 || text > 4.0 * MOST_TEXT as f64 {
            return Err(too_full());
        }
    }
}
