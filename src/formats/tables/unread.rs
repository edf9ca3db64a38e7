//! Formats that are recognised only to name them, and to say how to convert them.

use crate::Result;
use crate::formats::input::{InputFile, extension};
use Sign::{Extension, Part, Start};

/// What a format is known by.
enum Sign {
    Start(&'static [u8]),
    /// The end of the name of a part of a zip archive.
    Part(&'static str),
    Extension(&'static str),
}

const EXPORT: &str = "export the table as CSV";
const PASTE: &str = "paste the table into a spreadsheet, and save that as .xlsx or CSV";
const RESAVE: &str = "open it in a spreadsheet, and save it as .xlsx or CSV";
const SAVE_V7: &str = "in MATLAB, load it and save('x.mat', 'x', '-v7')";
const SAVE_ARRAY: &str = "load the data in Python, and write it with numpy.save or to_csv";

#[rustfmt::skip]
const UNREAD: &[(&str, &[Sign], &str)] = &[
    ("a MATLAB file of version 7.3", &[Start(b"MATLAB 7.3")], SAVE_V7),
    ("an HDF5 file", &[Start(b"\x89HDF")], "read the array with h5py, and write it with numpy.save"),
    ("a NetCDF file", &[Start(b"CDF\x01"), Start(b"CDF\x02")], SAVE_ARRAY),
    ("a Feather or Arrow file", &[Start(b"ARROW1\0"), Start(b"FEA1\0")],
        "convert it with pandas.read_feather(path).to_parquet('x.parquet')"),
    ("a Stata file", &[Start(b"<stata_dta>"), Extension("dta")],
        "in Stata, export delimited x.csv; or use pandas.read_stata(path).to_csv('x.csv')"),
    ("a SAS file", &[Start(b"\0\0\0\0\0\0\0\0\0\0\0\0\xc2\xea\x81\x60"), Start(b"HEADER RECORD***")],
        "in SAS, use proc export with dbms=csv; or pandas.read_sas(path).to_csv('x.csv')"),
    ("an SPSS portable file", &[Extension("por")], "save it in SPSS as .sav"),
    ("an SPSS file with a password", &[Start(b"\x1c\0\0\0\0\0\0\0ENCRYPTE")], "save it without one"),
    ("an RData file", &[Start(b"RDX2\n"), Start(b"RDX3\n"), Extension("rdata"), Extension("rda")],
        "in R, load(path) and then write.csv(x, 'x.csv')"),
    ("an R file (rds)", &[Start(b"X\n\0\0\0"), Extension("rds")],
        "in R, write.csv(readRDS(path), 'x.csv')"),
    ("a Python pickle", &[Start(b"\x80\x02"), Start(b"\x80\x03"), Start(b"\x80\x04"), Start(b"\x80\x05"),
        Extension("pkl"), Extension("pickle")], SAVE_ARRAY),
    ("a PyTorch file", &[Part("/data.pkl")], "use numpy.save('x.npy', torch.load(path).numpy())"),
    ("an SQLite database", &[Start(b"SQLite format 3\0")],
        "use sqlite3 -header -csv FILE 'select * from NAME' > x.csv"),
    ("an Access database", &[Start(b"\0\x01\0\0Standard")], EXPORT),
    ("an Avro file", &[Start(b"Obj\x01")], EXPORT),
    ("an ORC file", &[Extension("orc")], "use pandas.read_orc(path).to_parquet('x.parquet')"),
    ("a jamovi or JASP file", &[Extension("omv"), Extension("jasp")], EXPORT),
    ("a Matrix Market file", &[Start(b"%%MatrixMarket")],
        "use scipy.sparse.save_npz('x.npz', scipy.sparse.csr_array(scipy.io.mmread(path)))"),
    ("a Numbers or Pages document", &[Part("Index/Document.iwa")], EXPORT),
    ("a binary workbook (.xlsb)", &[Part("xl/workbook.bin")], RESAVE),
    ("a Word document", &[Part("word/document.xml"), Start(b"{\\rtf"), Extension("doc")], PASTE),
    ("an OpenDocument text", &[Extension("odt")], PASTE),
    ("a PDF file", &[Start(b"%PDF-")], PASTE),
    ("a web page", &[Start(b"<!DOCTYPE "), Start(b"<!doctype "), Start(b"<html"), Start(b"<table")], RESAVE),
    ("an XML file", &[Start(b"<?xml")], RESAVE),
    ("a picture", &[Start(b"\x89PNG"), Start(b"\xff\xd8\xff"), Start(b"II*\0"), Start(b"MM\0*")],
        "stack the pictures in an array of images × height × width, and write it with numpy.save"),
    ("a 7z or RAR archive", &[Start(b"7z\xbc\xaf"), Start(b"Rar!\x1a")], "unpack it"),
    ("a NEXUS or MSF alignment", &[Start(b"#NEXUS"), Start(b"#nexus"), Start(b"!!AA_MULTIPLE"),
        Start(b"!!NA_MULTIPLE"), Start(b"PileUp\n")], "save it as aligned FASTA"),
    ("a VCF or PLINK file", &[Start(b"##fileformat=VCF"), Start(b"\x6c\x1b\x01")],
        "write the genotypes as a table, with plink --recode A"),
];

/// Refuses a file of one of these formats. `parts` are the names in it, if it is a zip archive.
pub(super) fn refuse(input: &InputFile, parts: &[String]) -> Result<()> {
    let (magic, extension) = (input.magic(), extension(input.path()));
    let fits = |sign: &Sign| match *sign {
        Start(start) => magic.starts_with(start),
        Part(end) => parts.iter().any(|part| part.ends_with(end)),
        Extension(own) => own == extension,
    };
    let (name, remedy) = match UNREAD.iter().find(|(_, signs, _)| signs.iter().any(fits)) {
        Some(&(name, _, remedy)) => (name, remedy),
        None if extension == "mat" && magic.starts_with(&[0; 4]) => {
            ("a MATLAB file of version 4", SAVE_V7)
        }
        None if is_json(magic) => {
            return Err(input.error(
                "this is a machine or other JSON, not a table; give data as CSV, which \
                 pandas.read_json(path).to_csv('x.csv') writes (with lines=True for JSON Lines)",
            ));
        }
        None => return Ok(()),
    };
    Err(input.error(format!("this is {name}, which is not read; {remedy}")))
}

/// An object, a list of objects, or the header of a safetensors file.
fn is_json(magic: &[u8]) -> bool {
    let text = magic.strip_prefix("\u{feff}".as_bytes()).unwrap_or(magic).trim_ascii_start();
    text.strip_prefix(b"[").unwrap_or(text).trim_ascii_start().starts_with(b"{")
        || matches!(magic, [_, _, _, _, 0, 0, 0, 0, b'{', b'"', ..])
}
