//! Files in and out, through the public API. Every test makes its own files.

mod alignments;
mod arrays;
mod bad_machines;
mod bad_tables;
mod categorical_machines;
mod categories;
mod clauses;
mod conventions;
mod converting;
mod damage;
mod files;
mod limits;
mod matching;
mod meanings;
mod memory;
mod mutations;
mod networks;
mod problems;
mod results;
mod round_trips;
mod stored;
mod text_tables;
mod titles;
mod workbooks;
mod writing;
