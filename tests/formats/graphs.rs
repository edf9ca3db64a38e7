//! One graph as each program saves it, and the files that only look like graphs.

use crate::files::*;
use heatbath::formats::{Format, ProblemOptions, Vartype};
use heatbath::machine::Sense;

/// Minus the cut of each state of a triangle 1, 2, 3 with the tail 3, 4.
fn minus_cuts(weights: [f64; 4]) -> Vec<f64> {
    let edges = [(0, 1), (0, 2), (1, 2), (2, 3)].into_iter().zip(weights);
    let cut = |state: Vec<u8>| {
        edges.clone().filter(|&((a, b), _)| state[a] != state[b]).map(|edge| -edge.1).sum()
    };
    all_states(4).map(cut).collect()
}

pub const WEIGHTED: [(&str, &str); 12] = [
    ("g", "c a graph\np edge 4 4\nn 1 7\ne 1 2 1.5\ne 1 3 -2\ne 2 3 1\ne 3 4 3\n"),
    (
        "g",
        "p sp 4 8\na 1 2 1.5\na 1 3 -2\na 2 3 1\na 3 4 3\na 2 1 1.5\na 3 1 -2\na 3 2 1\na 4 3 3\n",
    ),
    (
        "g",
        "%%MatrixMarket matrix coordinate real symmetric\n%\n4 4 4\n2 1 1.5\n3 1 -2\n3 2 1\n4 3 3\n",
    ),
    ("g.mtx", "4 4 8\n1 2 1.5\n1 3 -2\n2 3 1\n3 4 3\n2 1 1.5\n3 1 -2\n3 2 1\n4 3 3\n"),
    ("g.edgelist", "7 9 3\n0 2 1.5\n0 7 -2\n2 7 1\n"),
    ("g.edges", "4 4\n1 2 1.5\n1 3 -2\n2 3 1\n3 4 3\n"),
    (
        "g",
        "a b {'weight': 1.5}\na c {'kind': 'x', 'weight': np.int64(-2)}\nb c {}\nc d {'weight': 3}\n",
    ),
    (
        "g",
        "(0, 0) (0, 1) {'weight': 1.5}\n(0, 0) (1, 1) {'weight': -2}\n(0, 1) (1, 1) {}\n(1, 1) (2, 1) {'weight': 3}",
    ),
    ("g.csv", ",source,target,weight\n0,0,1,1.5\n1,0,2.0,-2\n2,1,2,1\n3,2,3,3\n"),
    ("g.csv", "Weight;Id;Source;Target;Year\n1,5;0;a;b;1\n-2;1;a;c;1\n1;2;b;c;1\n3;3;c;d;1\n"),
    (
        "g.tsv",
        "from\tto\tmiles\nNew York\tRome\t1.5\nNew York\tOslo\t-2\nRome\tOslo\t1\nOslo\tLos Angeles\t3\n",
    ),
    (
        "g.csv",
        "\"\",\"from\",\"to\",\"w\"\n\"1\",\"a, x\",\"b\",1.5\n\"2\",\"a, x\",\"c\",-2\n\"3\",\"b\",\"c\",1\n\"4\",\"c\",\"d\",3\n",
    ),
];

#[test]
fn a_graph_is_cut_however_it_is_saved() {
    let unweighted = [
        ("g.graph", "% METIS\n4 4\n2 3\n1 3\n1 2 4\n3\n"),
        ("g.graph", "4 4 011\n9 2 1 3 1\n9 1 1 3 1\n9 1 1 2 1 4 1\n9 3 1\n"),
        ("g.graph", "4 4\n1 2 1\n1 3 1\n2 3 1\n3 4 1\n"),
        ("g.col", "p edge 4 8\ne 1 2\ne 1 3\ne 2 3\ne 3 4\n"),
        ("g.col", "p col 4 6\ne 1 2\ne 2 1\ne 1 3\ne 2 3\ne 3 4\ne 4 4\n"),
        ("g.txt", "4 4\n1 2\n1 3\n2 3\n3 4\n"),
        ("g.edges", "4 4\n1 2\n1 3\n2 3\n3 4\n"),
        (
            "g",
            "%MatrixMarket matrix coordinate pattern symmetric\n4 4 5\n1 1\n2 1\n3 1\n3 2\n4 3\n",
        ),
        ("g", "4 4 4\n2 1\n3 1\n3 2\n4 3\n"),
        ("g.txt", "# Nodes: 4\n0\t1\n0\t2\n1\t2\n2\t3\n1\t0\n"),
        ("g.txt", "ann bob\nann cy\nbob cy\ncy di\n"),
        ("g.csv", "A title,\nsource,target\nC#,R&amp;D\nC#,c\nR&amp;D,c\nc,d\n"),
        ("g.txt", "\"from\" \"to\"\n\"1\" é b\n\"2\" e\u{301} c\n\"3\" b c\n\"4\" c \"d e\"\n"),
        ("g.csv", "first,second\n1,2\n1,3\n2,3\n3,4\n"),
        ("g.csv", "source,target,kind\na,b,x\na,c,y\nb,c,x\nc,d,x\n"),
    ];
    for (files, weights) in [(&WEIGHTED[..], [1.5, -2.0, 1.0, 3.0]), (&unweighted, [1.0; 4])] {
        for (name, text) in files {
            let loaded = problem_in(name, text, plain()).unwrap();
            assert_eq!(
                (energies(&loaded.machine), loaded.format.sense),
                (minus_cuts(weights), Sense::Maximise),
                "{text}"
            );
            assert!(loaded.format.to_string().contains("maximise the cut"));
        }
    }
    assert_eq!(
        names(&machine_in("g", WEIGHTED[10].1).unwrap()),
        ["New York", "Rome", "Oslo", "Los Angeles"]
    );
}

#[test]
fn a_metis_ring_is_no_list_of_edges_and_a_blank_line_is_a_node() {
    let ring = machine_in("g.txt", "4 4\n1 2\n2 3\n3 4\n4 1\n").unwrap();
    assert_eq!(machine_in("g.graph", "4 4\n2 4\n1 3\n2 4\n1 3\n").unwrap(), ring);
    let lone = machine_in("g.gset", "3 1\n1 3\n").unwrap();
    assert_eq!(machine_in("g.graph", "3 1\n3\n\n1\n").unwrap(), lone);
}

#[test]
fn given_values_a_list_or_a_matrix_is_an_energy() {
    let binary = ProblemOptions { vartype: Some(Vartype::Binary), ..plain() };
    let dense = "%%MatrixMarket matrix array real general\n2 2\n3\n-1\n-4\n1\n";
    for text in [
        "%%MatrixMarket matrix coordinate real symmetric\n2 2 3\n1 1 3\n2 1 -2.5\n2 2 1\n",
        "%%MatrixMarket matrix array real symmetric\n2 2\n3\n-2.5\n1\n",
        dense,
        "a a 3\na b -5\nb b 1\n",
        "source,target,weight\n0,0,3\n0,1,-5\n1,1,1\n",
        ",i,j,w\n0,0,0,3\n1,0,1,-5\n2,1,1,1\n",
    ] {
        assert_eq!(
            energies(&problem_in("q", text, binary).unwrap().machine),
            [0.0, 3.0, 1.0, -1.0],
            "{text}"
        );
        if !text.contains("array") {
            assert_refused(machine_in("q", text), &["`vartype = binary`"]);
        }
    }
    assert_eq!(energies(&machine_in("q", dense).unwrap()), [0.0, 3.0, 1.0, -1.0]);
    assert_eq!(
        names(&machine_in("q.csv", ",from,to\nfrom,1,2\nto,3,4\n").unwrap()),
        ["from", "to"]
    );
}

#[test]
fn doubtful_and_malformed_graphs() {
    for (name, text, parts) in [
        ("g", "3 3 2\n2 1 1\n3 2 1\n", &["`format = coo`"][..]),
        ("g", "3 3 3\n2 1 1\n3 2 1\n3 1 1\n", &["line 1", "`format = mtx`", "`format = coo`"]),
        ("g", "4 4\n1 2\n1 3\n2 3\n", &["line 1", "promises 4", "`format = edgelist`"]),
        ("g.csv", "boss,clerk\na,b\nb,c\nc,a\n", &["line 1", "header or an edge"]),
        ("g.csv", "source,target,age,miles\na,b,1,2\n", &["line 1", "name one of them weight"]),
        ("g.csv", "source,target,weight\na,b,1\nb,c,\n", &["line 3", "weight"]),
        ("g.edgelist", "a b knows\nb c likes\n", &["line 1", "header or an edge"]),
        ("g.txt", "source target\nNew York Rome\n", &["line 2", "quotes"]),
        ("g.edgelist", "a b 1\nb c\n", &["line 2", "two nodes"]),
        ("g", "p edge 3 3\ne 1 2\ne 2 3\n", &["promises 3", "only 2"]),
        ("g", "p edge 3 1\ne 1 4\n", &["line 2", "1 to 3"]),
        ("g.graph", "4 4\n2 3\n1 3\n1 2 4\n", &["promises 4", "only 3"]),
        ("g.graph", "3 2\n2\n1 4\n2\n", &["line 3", "1 to 3"]),
        ("g.mtx", "2 3 1\n1 2 1\n", &["line 1", "square"]),
        ("g", "%%MatrixMarket matrix coordinate complex general\n1 1 0\n", &["line 1", "complex"]),
    ] {
        assert_refused(machine_in(name, text), &[&[name], parts].concat());
    }
}

#[test]
fn look_alikes_of_biq_mac_keep_their_own_conventions() {
    let text = "2 3\n1 1 3\n1 2 -5\n2 2 1\n";
    let most =
        problem_in("q", format!("# offset : 1\n{text}"), format(Format::MqLib)).unwrap().machine;
    assert_eq!(
        (energies(&most), most.origin.sense),
        (vec![-1.0, -4.0, -2.0, 5.0], Sense::Maximise)
    );
    assert_eq!(energies(&machine_in("q.qh", text).unwrap()), [-9.0, 7.0, 3.0, -1.0]);
    for (text, wanted) in [
        ("# ObjectiveOffset 10\n# Vars Non-zeros\n2 1\n1 2 -5\n", [10.0, 10.0, 10.0, 0.0]),
        ("c scale : 2.0\nc offset : 5.0\np qubo 0 2 1 1\n0 0 -1\n0 1 2\n", [10.0, 8.0, 10.0, 12.0]),
        ("# scale: 20\n# the offset : 3\n2 1\n1 2 1\n", [0.0, -1.0, -1.0, 0.0]),
    ] {
        assert_eq!(energies(&machine_in("q", text).unwrap()), wanted, "{text}");
    }
}
