//! `show` and `scan`.

use super::*;

const SITES: &str = r#"{"units": [11, 12, 13, 20], "states": ["-", "A", "C", "G", "U"],
"terms": [[["11=G", "20=C"], 2], [["12=A"], 0.5], [["12=A", "13=A"], 0.25]]}"#;

#[test]
fn checks_tell_the_true_machine_from_another() {
    let folder = Folder::with(&[("pair.json", PAIR), ("weak.json", &PAIR.replace('1', "0.8"))]);
    folder.json("sample pair.json -n 3000 -o s.csv");
    let checks = &folder.json("show pair.json s.csv --threads 1")["checks"];
    assert_eq!(*checks, folder.json("show pair.json s.csv --threads 2")["checks"]);
    assert!(checks["covariances"]["passes"] == true && checks["triplets"].is_null());
    assert_near(&checks["entropy"]["value"], (4.0 * 1f64.cosh()).ln() - 1f64.tanh(), 1e-12);
    assert_near(&checks["independent_log_likelihood"], 0.25f64.ln(), 0.002);
    let summary = String::from_utf8(folder.run("show weak.json s.csv").stdout).unwrap();
    assert!(summary.lines().any(|line| line.starts_with("covariances") && line.contains("beyond")));
}

#[test]
fn sequences_give_contacts_and_mutations() {
    let folder = Folder::with(&[("m.json", SITES), ("s.fasta", ">one\nAAAA\n>two\nGAAC\n")]);
    folder.json("show m.json -o c.csv");
    assert!(folder.read("c.csv").starts_with("i,j,score\n11,20,"));
    folder.json("show m.json -o p.csv --pairs");
    assert!(folder.read("p.csv").starts_with("a,b,weight,error\n11=G,20=C,2.0,\n"));
    for sequence in ["GAAC", "g,a,a,c", "s.fasta --row 2"] {
        assert_eq!(folder.json(&format!("scan m.json {sequence} -o scan.csv"))["mutations"], 16);
        let scan = folder.read("scan.csv");
        assert!(
            scan.starts_with("unit,from,to,change\n11,G,-,-2.0\n")
                && scan.contains("\n12,A,U,-0.75\n")
        );
    }
    assert_eq!(folder.json("scan m.json s.fasta -o scan.csv")["row"], "one");
    assert_eq!(folder.json("scan m.json -o scan.csv -AAN")["mutations"], 12);
}

#[test]
fn categorical_units_have_one_strength_a_pair() {
    let terms = r#"[[["a=1", "b=1"], 1], [["a=2", "b=2"], 1], [["a=3", "b=3"], 1]]"#;
    let machine =
        format!(r#"{{"units": ["a", "b"], "states": ["1", "2", "3"], "terms": {terms}}}"#);
    let folder = Folder::with(&[("m.json", &machine)]);
    folder.json("show m.json --strengths -o s.csv");
    // The centred identity of size 3 has the root mean square √2/3.
    assert!(folder.read("s.csv").starts_with("a,b,weight,error\na,b,0.47140"));
}

#[test]
fn a_square_of_unnamed_columns_gets_filters() {
    let rows = |width: usize| format!("{}1\n{}0\n", "0,".repeat(width - 1), "1,".repeat(width - 1));
    for (width, is_image) in [(64, true), (65, false)] {
        let folder = Folder::with(&[("rows.csv", &rows(width))]);
        folder.json("fit rows.csv --hidden 2 --epochs 1 -o m.json");
        folder.json("show m.json -o r.html");
        assert_eq!(folder.read("r.html").contains("Filters"), is_image);
    }
}

#[test]
fn slips_are_refused_before_anything_is_written() {
    let folder = Folder::with(&[("m.json", SITES), ("s.fasta", ">one\nAAAA\n")]);
    for (line, cause) in [
        ("scan m.json GAA -o x.csv", "3 states"),
        ("scan m.json GAAZ -o x.csv", "no state \"Z\""),
        ("scan m.json s.fasta --row 2 -o x.csv", "1 row"),
        ("show m.json -o x.xlsx", ".graphml"),
        ("show m.json -o x.html --matrix", "--matrix"),
        ("show m.json s.fasta -n 5 -o x.csv", "at least 2048"),
    ] {
        let output = folder.run(line);
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(cause), "{line}: {message}");
    }
    assert_eq!(std::fs::read_dir(folder.path("")).unwrap().count(), 2);
}

#[test]
fn every_kind_of_machine_has_a_report_of_modest_size() {
    let image = r#"{"units": [1, 2, 3, 4, "h"], "hidden": ["h"], "terms": [[[1, "h"], 1], [[4, "h"], -1]],
        "origin": {"image": [2, 2], "curve": [[0, 3], [5, 1]], "notes": {"method": "pcd", "l2": "0.5"}}}"#;
    for (name, text, shown) in [
        ("m.json", r#"{"offset": 3}"#, &["Method"][..]),
        ("m.json", r#"{"units": ["a"], "terms": [[["a"], 1e300]]}"#, &["Biases"]),
        ("m.json", r#"{"units": [1, 2], "terms": [[[1, 2], 0], [[1], 1e-300]]}"#, &["Biases"]),
        ("m.json", r#"{"units": [1, 2, 3], "terms": [[[1, 2, 3], 1]]}"#, &["Higher orders"]),
        (
            "m.json",
            r#"{"units": [1], "states": ["-", "A", "C", "G", "T"], "terms": []}"#,
            &["1 site"],
        ),
        ("m.json", image, &["Filters", "Samples", "Learning curve", "persistent", "0.5/2"]),
        ("m.json", SITES, &["Contact map", "11 – 20"]),
        ("f.cnf", "p cnf 3 2\n1 2 3 0\n-1 2 0\n", &["1 long clause", "Network"]),
        ("g.txt", &ring_graph(1000), &["Network", "Coupling matrix", "of 3,000"]),
    ] {
        let folder = Folder::with(&[(name, text)]);
        folder.json(&format!("show {name} -o r.html"));
        let page = folder.read("r.html");
        assert!(shown.iter().all(|part| page.contains(part)), "{shown:?}");
        assert!(
            page.len() < 400_000 && !page.contains("\"NaN") && !page.contains("inf\""),
            "{shown:?}"
        );
    }
}
