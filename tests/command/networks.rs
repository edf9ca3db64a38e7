//! `show`'s edges, node measures, groups and drawings.

use super::*;

/// A ring of so many units, with couplings of unlike sizes and signs.
fn ring(count: usize) -> String {
    let units: Vec<String> =
        (0..count).map(|unit| format!("{}{unit}", ["a", "b"][unit % 2])).collect();
    let term = |unit: usize| {
        let weight = [0.3, -0.45, 0.6, 0.7][unit % 4];
        serde_json::json!([[units[unit], units[(unit + 1) % count]], weight])
    };
    serde_json::json!({"units": units, "terms": Vec::from_iter((0..count).map(term))}).to_string()
}

/// The drawing that has this title.
fn figure<'a>(page: &'a str, title: &str) -> &'a str {
    let start = page.find(&format!("aria-label=\"{title}\"")).expect(title);
    page[start..].split("</figure>").next().unwrap()
}

fn refusal(folder: &Folder, line: &str) -> String {
    let output = folder.run(line);
    assert!(!output.status.success(), "{line}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn nodes_have_their_measures_with_errors_and_with_data_their_predictability() {
    let folder = Folder::with(&[("true.json", &ring(8))]);
    folder.json("show true.json --nodes -o true.csv");
    let header = "unit,strength,strength_error,expected_influence,expected_influence_error";
    assert!(
        folder.read("true.csv").starts_with(&format!("{header}\na0,1.0,,1.0,\nb1,0.75,,-0.15"))
    );

    folder.json("sample true.json -n 2000 -o rows.csv");
    folder.json("fit rows.csv -o m.safetensors");
    let shown = folder.json("show m.safetensors rows.csv --nodes -o nodes.csv");
    assert!(folder.read("nodes.csv").starts_with(&format!("{header},predictability,")));
    assert!(shown["training_rows"] == true && shown["checks"].is_null());
    let node = &shown["nodes"][1];
    assert_near(&node["expected_influence"], -0.15, 0.1);
    assert_near(&node["expected_influence_error"], 0.04, 0.025);
    // Its stronger neighbour is right with the chance (1 + tanh 0.45)/2.
    assert_near(&node["predictability"], 0.45f64.tanh(), 0.08);
    let stability = &folder.json("show m.safetensors rows.csv --nodes --threads 1")["stability"];
    assert!(*stability == shown["stability"] && stability["curves"][1]["coefficient"] == 0.75);
    assert!(refusal(&folder, "show m.safetensors --nodes -o nodes.graphml").contains("as CSV"));
}

#[test]
fn the_order_of_units_that_are_all_alike_is_not_stable() {
    let folder = Folder::with(&[("m.json", r#"{"units": [1, 2, 3, 4, 5, 6, 7, 8], "terms": []}"#)]);
    folder.json("sample m.json -n 300 -o rows.csv");
    let curve = &folder.json("show m.json rows.csv --nodes")["stability"]["curves"][0];
    assert!(curve["measure"] == "strength" && curve["coefficient"].as_f64().unwrap() < 0.25);
}

#[test]
fn a_report_draws_every_selected_edge_and_says_which_of_a_dense_fit() {
    let folder = Folder::with(&[("true.json", &ring(14))]);
    folder.json("sample true.json -n 1500 -o rows.csv");
    for (options, words) in [("--l1 2", "that the fit selected"), ("--l2 1", "exclude zero")] {
        folder.json(&format!("fit rows.csv {options} -o m.json"));
        folder.json("show m.json --strengths -o edges.csv");
        let is_drawn = |line: &&str| {
            let cells: Vec<f64> = line.split(',').skip(2).flat_map(str::parse).collect();
            cells[0].abs() > if options == "--l1 2" { 0.0 } else { 1.96 * cells[1] }
        };
        let wanted = folder.read("edges.csv").lines().skip(1).filter(is_drawn).count();
        assert!(wanted > if options == "--l1 2" { 50 } else { 13 });
        folder.json("show m.json -o r.html");
        let page = folder.read("r.html");
        let network = figure(&page, "Network");
        assert!(network.matches("<line").count() == wanted && network.contains(words), "{options}");
    }
}

#[test]
fn groups_are_read_as_users_give_them() {
    let folder = Folder::with(&[
        ("m.json", &ring(4)),
        ("plain.csv", "a0,<A>\nb1,B\na2,<A>\nb3,B\n"),
        ("excel.csv", "\u{feff}Scale;Item\r\n<A>;A0\r\nB;b1\r\n<A>;a2\r\nB;b3\r\nC;c4\r\n"),
        ("r.csv", ",item,text,group\n1,a0,x,<A>\n2,b1,y,B\n3,a2,z,<A>\n4,b3,w,B\n"),
        ("wide.csv", "item,text,scale\na0,x,A\n"),
        ("other.csv", "x,A\ny,B\n"),
    ]);
    let page = |groups: &str| {
        folder.json(&format!("show m.json -o r.html --groups {groups}"));
        folder.read("r.html")
    };
    let wanted = page("<A>=a0,a2 --groups B=b1,b3");
    let network = figure(&wanted, "Network");
    // Two nodes and a swatch in the key.
    assert!(network.matches("#77aadd").count() == 3 && network.contains("&lt;A&gt;"));
    for groups in ["<A>=a* --groups B=*", "plain.csv", "excel.csv", "r.csv"] {
        assert!(page(groups) == wanted, "{groups}");
    }
    for (options, cause) in [
        ("-o r.html --groups A=a0,a7", "\"a7\""),
        ("-o r.html --groups A=a0 --groups B=a0", "both"),
        ("-o r.html --groups wide.csv", "\"group\""),
        ("-o r.html --groups other.csv", "other.csv"),
        ("-o r.html --groups absent.csv", "absent.csv"),
        ("-o r.csv --groups plain.csv", ".html"),
    ] {
        let message = refusal(&folder, &format!("show m.json {options}"));
        assert!(message.contains(cause), "{options}: {message}");
    }
}
