//! scipy's archives of sparse matrices.

use crate::files::*;

type Part<'a> = (&'a str, &'a [u64], &'a [f64]);

/// A matrix of 2 rows and 4 columns.
pub fn archive(layout: &str, parts: &[Part]) -> Vec<u8> {
    let known =
        [("format", npy("|S3", &[], layout.as_bytes())), ("shape", floats(&[2], &[2., 4.]))];
    let parts = parts.iter().map(|&(name, shape, numbers)| (name, floats(shape, numbers)));
    npz(&known.into_iter().chain(parts).collect::<Vec<_>>())
}

const ONES: Part = ("data", &[3], &[1.; 3]);

#[test]
fn every_layout_gives_the_matrix() {
    let (repeated, blocks) = (&[0.5, 1., 1., 0.5], &[0., 1., 1., 0., 0., 1., 0., 0.]);
    let layouts: [(&str, &[Part]); 6] = [
        ("csr", &[ONES, ("indices", &[3], &[3., 1., 0.]), ("indptr", &[3], &[0., 2., 3.])]),
        ("csc", &[ONES, ("indices", &[3], &[1., 0., 0.]), ("indptr", &[5], &[0., 1., 2., 2., 3.])]),
        ("coo", &[ONES, ("coords", &[2, 3], &[0., 1., 0., 1., 0., 3.])]),
        (
            "coo",
            &[
                ("data", &[4], repeated),
                ("row", &[4], &[0., 1., 0., 0.]),
                ("col", &[4], &[1., 0., 3., 1.]),
            ],
        ),
        (
            "bsr",
            &[
                ("data", &[2, 2, 2], blocks),
                ("indices", &[2], &[0., 1.]),
                ("indptr", &[2], &[0., 2.]),
            ],
        ),
        (
            "dia",
            &[
                ("data", &[3, 4], &[1., 9., 9., 9., 9., 1., 0., 9., 9., 9., 9., 1.]),
                ("offsets", &[3], &[-1., 1., 3.]),
            ],
        ),
    ];
    for (layout, parts) in layouts {
        let table = table_in(archive(layout, parts)).unwrap().table;
        assert_eq!(glance(&table), "1,2,3,4: 0101 1000", "{layout}");
    }
}

#[test]
fn indices_must_fit_the_shape() {
    for (indices, starts) in
        [([4., 1., 0.], [0., 2., 3.]), ([-1., 1., 0.], [0., 2., 3.]), ([3., 1., 0.], [0., 4., 3.])]
    {
        let file = archive("csr", &[ONES, ("indices", &[3], &indices), ("indptr", &[3], &starts)]);
        assert_refused(table_in(file), &["data", "do not fit"]);
    }
}
