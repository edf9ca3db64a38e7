//! Each command's results and fields.

use crate::{Folder, PAIR, assert_near, ring_graph};
use serde_json::json;

fn agreeing_rows(off: &str, on: &str) -> String {
    let rows = [(off, off, 4), (on, on, 4), (off, on, 1), (on, off, 1)];
    format!("a,b\n{}", rows.map(|(a, b, count)| format!("{a},{b}\n").repeat(count)).concat())
}

#[test]
fn every_spelling_fits_scores_and_samples_alike() {
    for (off, on) in [("0", "1"), ("-1", "1"), ("n", "y"), ("false", "true")] {
        let folder = Folder::with(&[("data.csv", &agreeing_rows(off, on))]);
        let fit = folder.json("fit data.csv -o m.safetensors --l2 0");
        for (field, value) in [
            ("method", json!("exact")),
            ("rows", json!(10)),
            ("units", json!(2)),
            ("converged", json!(true)),
            ("l2", json!(0.0)),
            ("warnings", json!([])),
        ] {
            assert_eq!(fit[field], value, "{field}");
        }
        let score = folder.json("score m.safetensors data.csv -o rows.csv");
        assert_near(&score["log_likelihood"], 0.8 * 0.4f64.ln() + 0.2 * 0.1f64.ln(), 1e-9);
        assert!(score["exact"] == true && score["bound"] == false && score["log_z_error"] == 0.0);
        assert!(folder.read("rows.csv").starts_with("log_probability\n-0.91629"));
        assert_eq!(
            folder.json(&format!("sample m.safetensors -n 5000 -o s.csv --clamp a={on}"))["converged"],
            true
        );
        let agreeing =
            folder.read("s.csv").lines().filter(|line| *line == format!("{on},{on}")).count();
        assert!((3900..4100).contains(&agreeing), "{agreeing}");
        folder.json("show m.safetensors -o pairs.csv");
        assert!(folder.read("pairs.csv").starts_with("a,b,weight,error\na,b,0.69314"));
    }
}

#[test]
fn columns_are_dropped_chosen_and_weighted() {
    let folder =
        Folder::with(&[("data.csv", "a,note,b,count\n0,x,0,4\n1,y,1,4\n0,z,1,1\n1,w,0,1\n")]);
    for options in ["--drop note", "--columns a,b"] {
        let fit = folder.json(&format!("fit data.csv -o m.json --l2 0 --weights count {options}"));
        assert_near(&fit["log_likelihood"], 0.8 * 0.4f64.ln() + 0.2 * 0.1f64.ln(), 1e-9);
    }
}

#[test]
fn anneal_reports_the_cut_and_its_state() {
    // Every hop is odd, so all edges can be cut.
    let folder = Folder::with(&[("ring.txt", &ring_graph(200))]);
    let best = folder.json("anneal ring.txt --target 600");
    assert!(
        best["objective"] == 600.0 && best["energy"] == -600.0 && best["reached_target"] == true
    );
    let state: Vec<i64> = serde_json::from_value(best["state"].clone()).unwrap();
    assert!(state.len() == 200 && state.windows(2).all(|pair| pair[0] * pair[1] == -1));
}

#[test]
fn anneal_reads_a_convention_and_takes_a_start_clamps_and_a_count() {
    let folder = Folder::with(&[
        ("q.qubo", "p qubo 0 3 1 2\n2 2 0.5\n0 1 -1\n1 2 -2\n"),
        ("start.csv", "0,1,2\n0,1,0\n"),
    ]);
    for options in ["", "--start 0,1,0", "--start start.csv --sweeps 20"] {
        let best = folder.json(&format!("anneal q.qubo {options}"));
        assert!(best["objective"] == -2.5 && best["state"] == json!([1, 1, 1]), "{options}");
    }
    assert_eq!(folder.json("anneal q.qubo --maximize")["objective"], 0.5);
    let held = folder.json("anneal q.qubo --clamp 0=0 --best 3 -o best.csv");
    let objectives: Vec<_> =
        held["best"].as_array().unwrap().iter().map(|state| state["objective"].clone()).collect();
    assert_eq!(objectives, [-1.5, 0.0, 0.0]);
    assert!(folder.read("best.csv").starts_with("0,1,2\n0,1,1\n0,"));
}

#[test]
fn clauses_are_searched_and_scored() {
    let folder = Folder::with(&[
        ("f.wcnf", "h 1 2 3 0\n4 -1 0\n2 -2 0\n3 -3 0\n"),
        ("f.cnf", "p cnf 3 1\n1 2 3 0\n"),
    ]);
    let best = folder.json("anneal f.wcnf");
    assert!(best["objective"] == 2.0 && best["exact"] == true);
    assert_near(&folder.json("score f.cnf")["log_z"], (7.0 + (-1f64).exp()).ln(), 1e-12);
}

#[test]
fn a_seed_gives_one_result_in_any_process_and_on_any_threads() {
    let folder = Folder::with(&[("ring.txt", &ring_graph(101))]);
    let results = [(7, 1), (7, 3), (8, 1)].map(|(seed, threads)| {
        let options = format!("--seed {seed} --threads {threads}");
        folder.json(&format!("sample ring.txt -n 300 -o s.csv --temperature 3 {options}"));
        let score = folder.json(&format!("score ring.txt --sweeps 50 {options}"));
        let best = folder.json(&format!("anneal ring.txt --sweeps 20 --reads 200 {options}"));
        [folder.read("s.csv"), score["log_z"].to_string(), best["mean_objective"].to_string()]
    });
    assert_eq!(results[0], results[1]);
    assert!(results[0].iter().zip(&results[2]).all(|(own, other)| own != other));
}

#[test]
fn conversion_keeps_log_z() {
    let machine = r#"{"units": ["a", "b", "h"], "hidden": ["h"], "offset": 2,
        "terms": [[["a"], 0.2], [["a", "b"], -1.0], [["a", "b", "h"], 0.5]]}"#;
    let folder = Folder::with(&[("m.json", machine)]);
    folder.json("convert m.json m.safetensors");
    folder.json("convert m.safetensors back.json");
    let log_z = (8.0 * 0.2f64.cosh() * 1f64.cosh() * 0.5f64.cosh()).ln() - 2.0;
    assert_near(&folder.json("score back.json")["log_z"], log_z, 1e-12);
    let estimate = folder.json("score m.safetensors --method ais");
    assert_eq!(estimate["exact"], false);
    assert_near(&estimate["log_z"], log_z, 4.0 * estimate["log_z_error"].as_f64().unwrap());
}

#[test]
fn fill_completes_gaps_and_absent_columns_and_keeps_the_rest() {
    let folder = Folder::with(&[
        ("m.json", PAIR),
        ("gaps.csv", "id,a,b\nx,1,?\ny,NA,-1\nz,1,-1\n"),
        ("half.csv", "a\n1\n-1\n"),
    ]);
    assert_eq!(folder.json("fill m.json gaps.csv -o out.csv")["filled"], 2);
    assert_eq!(folder.read("out.csv"), "id,a,b\nx,1,1\ny,-1,-1\nz,1,-1\n");
    folder.json("fill m.json half.csv -o out.csv");
    assert_eq!(folder.read("out.csv"), "a,b\n1,1\n-1,-1\n");
}

#[test]
fn a_restricted_machine_gives_features_arrays_and_a_sheet() {
    let folder = Folder::with(&[
        ("data.csv", &"1,1,0,0\n0,0,1,1\n".repeat(20)),
        ("noisy.csv", "1,1,1,0\n0,0,1,0\n"),
    ]);
    assert_eq!(folder.json("fit data.csv --hidden 1 -o m.npz")["units"], 5);
    folder.json("features m.npz data.csv -o features.csv");
    let chances: Vec<f64> =
        folder.read("features.csv").lines().skip(1).map(|line| line.parse().unwrap()).collect();
    assert!(chances.len() == 40 && (chances[0] - chances[1]).abs() > 0.99);
    folder.json("fill m.npz noisy.csv --noise 0.2 -o clean.csv");
    assert!(folder.read("clean.csv").ends_with("\n1,1,0,0\n0,0,1,1\n"));
    folder.json("sample m.npz -n 9 -o sheet.png");
    assert!(std::fs::read(folder.path("sheet.png")).unwrap().starts_with(b"\x89PNG"));
}

#[test]
fn held_out_rows_are_matched_by_name_and_scored() {
    let folder = Folder::with(&[
        ("data.csv", "a,b\nn,y\nn,y\nn,n\ny,y\ny,n\nn,y\n"),
        ("valid.csv", "b,a\ny,n\n"),
    ]);
    assert_near(
        &folder.json("fit data.csv --valid valid.csv --l2 0 -o m.json")["held_out"],
        0.5f64.ln(),
        1e-5,
    );
}

#[test]
fn shells_get_completions() {
    let output = Folder::with(&[]).run("completions bash");
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stdout).contains("--bootstrap")
    );
}

#[test]
fn a_fit_has_errors_and_its_gaps_get_chances_and_draws() {
    let rows =
        ["y,y\n".repeat(40), "n,n\n".repeat(30), "y,n\n".repeat(10), "n,y\n".repeat(5)].concat();
    let folder = Folder::with(&[("rows.csv", &format!("a,b\n{rows}")), ("gaps.csv", "a,b\ny,?\n")]);
    let fit = folder.json("fit rows.csv -o m.json");
    assert!(fit["penalty"] == "evidence" && fit["errors"] == "curvature");
    folder.json("fit rows.csv --l2 0 -o m.json");
    folder.json("show m.json -o pairs.csv");
    let last_number =
        |name: &str| folder.read(name).trim().rsplit(',').next().unwrap().parse::<f64>().unwrap();
    assert_near(&last_number("pairs.csv").into(), 0.14965, 1e-4);
    folder.json("fill m.json gaps.csv --probabilities -o chances.csv");
    assert_near(&last_number("chances.csv").into(), 0.8, 1e-4);
    folder.json("fill m.json gaps.csv --imputations 1000 -o copies.csv");
    let copies = folder.read("copies.csv");
    assert!(copies.starts_with(".imp,.id,a,b\n1,1,y,"));
    assert_near(&copies.matches(",y,y").count().into(), 800.0, 45.0);
}
