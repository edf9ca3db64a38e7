//! Files: machines and tables in, machines and results out.
//!
//! Readers tell formats apart by content and accept gzip and xz. Writers replace a file atomically,
//! and compress it when its name ends in `.gz`. `docs/formats.md` describes each format.

mod bounds;
mod formula_guard;
mod input;
mod machines;
mod number;
mod numpy;
mod output;
mod results;
mod tables;

pub use machines::{
    Convention, Format, Loaded, ProblemOptions, Vartype, Written, check_machine_path,
    machine_from_bytes, machine_to_bytes, obey, read_machine, read_problem, write_machine,
    write_problem,
};
pub use output::check_writable;
pub use results::{write_numbers, write_pairs, write_records, write_sheet, write_states};
pub use tables::{
    Facts, MAX_CELLS, Reading, TableOptions, check_sequence_units, is_sequence_path, read_array,
    read_columns, read_sequences, read_table, read_table_for, write_filled, write_sequences,
};
