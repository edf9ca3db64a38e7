//! Results as files that other programs open.

mod networks;
mod rows;
mod sheet;

pub use networks::{write_contacts, write_graphml, write_matrix, write_pairs};

pub(crate) use rows::write_records;
pub use rows::{write_numbers, write_states};
pub(crate) use sheet::TileGrid;
pub use sheet::write_sheet;
