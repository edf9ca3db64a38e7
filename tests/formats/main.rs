//! Files in and out, through the public API. Every test makes its own files.

mod alignments;
mod arrays;
mod bad_machines;
mod bad_tables;
mod categorical_machines;
mod clauses;
mod conventions;
mod converting;
mod files;
mod matching;
mod problems;
mod results;
mod round_trips;
mod stored;
mod text_tables;
mod writing;
