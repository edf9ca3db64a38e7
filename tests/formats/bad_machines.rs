//! A file that is not a sound machine gets one error, with the file, the line and the cause.

use crate::files::*;
use crate::stored::small_model_file;
use heatbath::formats::{read_machine, write_machine};

#[test]
fn missing_and_empty_files() {
    let folder = Folder::new();
    assert_refused(read_machine(&folder.path("none.json")), &["none.json"]);
    assert_refused(read_machine(&folder.path("")), &["folder"]);
    for name in ["m.json", "m.safetensors", "m.npz", "g.txt"] {
        assert_refused(machine_in(name, ""), &[name, "empty"]);
        assert_refused(machine_in(name, gzip("")), &[name, "empty"]);
        assert_refused(machine_in(name, " \n\n"), &[name, "empty"]);
    }
}

#[test]
fn graphs() {
    for (text, parts) in [
        ("3 2\n1 2 1\n", &["promises 2", "truncated"][..]),
        ("3 1\n1 2 1\n2 3 1\n", &["line 3", "correct the header"]),
        ("3 2\n1 2 1\n2 3", &["line 3", "three numbers"]),
        ("3 1\r\n\r\n1 4 1\r\n", &["line 3", "\"4\"", "1 to 3"]),
        ("3 1\n0 1 1\n", &["line 2", "\"0\"", "1 to 3"]),
        ("3 1\n1 2 nan\n", &["line 2", "nan", "finite"]),
        ("3 1\n1 2 1e999\n", &["line 2", "finite"]),
        ("3 1\n1 2 1,000\n", &["line 2", "1,000"]),
        ("1 2 1\n2 3 1\n", &["`vartype = spin`", "`n m`"]),
        ("a,b\n0,1\n1,1\n", &["line 1", "header"]),
        ("nodes 2 edges 1\n1 2 1\n", &["line 1", "a title needs a #"]),
        ("99999999999 1\n1 2 1\n", &["line 1", "memory"]),
        ("9 18446744073709551615\n", &["line 1", "memory"]),
        ("3 2\n1 2 1e308\n2 3 1e308\n", &["overflow"]),
    ] {
        assert_refused(machine_in("g.txt", text), &[&["g.txt"], parts].concat());
    }
}

#[test]
fn json_blames_the_line() {
    for (third_line, parts) in [
        (r#""terms": [[["a", "z"], 1]]}"#, &["unknown unit \"z\"", "add it"][..]),
        (r#""terms": [[["a"], NaN]]}"#, &["NaN", "finite"]),
        (r#""terms": [[["a"], -Infinity]]}"#, &["finite"]),
        (r#""terms": [[["a"], 1e999]]}"#, &["out of range"]),
        (r#""terms": [[["a"], null]]}"#, &["a term is"]),
        (r#""terms": [["a", "b", 1]]}"#, &["a term is"]),
        (r#""terms": [[["a", "a"], 1]]}"#, &["\"a\" twice"]),
        (r#""terms": [[["a"], 1],]}"#, &["not valid JSON", "comma"]),
        (r#""terms": [[["a"], 1]"#, &["truncated"]),
        (r#""terms": [], "offset": "2"}"#, &["expected a number"]),
        (r#""terms": [] // none yet"#, &["no comments"]),
        (r#""hidden": ["h"], "terms": []}"#, &["unknown unit \"h\""]),
        (r#""hiden": ["a"], "terms": []}"#, &["hiden", "hidden"]),
    ] {
        let text = format!("{{\n\"units\": [\"a\", \"b\"],\n{third_line}");
        assert_refused(machine_in("m.json", text), &[&["m.json, line 3"], parts].concat());
    }
}

#[test]
fn json_that_contradicts_itself() {
    for (text, part) in [
        (r#"{"units": ["a", "a"], "terms": []}"#, "rename"),
        (r#"{"units": ["a"]}"#, "\"terms\" is missing"),
        (r#"{"units": ["a"], "terms": [], "states": ["x", "x"]}"#, "two different"),
        (r#"{"units": ["a"], "terms": [], "origin": {"image": [2, 2]}}"#, "does not fit"),
        (r#"{"units": ["a"], "terms": [], "origin": {"base_rates": [2]}}"#, "probability"),
        (r#"{"version": 6, "units": ["a"], "terms": [], "tables": []}"#, "newer heatbath"),
        ("[[], [], []]", "object"),
    ] {
        assert_refused(machine_in("m.json", text), &["m.json", part]);
    }
}

#[test]
fn model_files() {
    let foreign = r#"{"w":{"dtype":"F64","shape":[1],"data_offsets":[0,8]}}"#;
    let vast = r#"{"w":{"dtype":"F64","shape":[1000000000000],"data_offsets":[0,8000000000000]}}"#;
    for (file, part) in [
        (small_model_file(6, 1, 0.0), "newer heatbath"),
        (small_model_file(1, 1, f64::NAN), "NaN"),
        (small_model_file(1, 2, 0.0), "shape"),
        (small_model_file(1, 1 << 50, 0.0), "memory"),
        (safetensors(foreign, &[0; 8]), "not saved by heatbath"),
        (safetensors(vast, &[0; 8]), "truncated"),
        (vec![0xff; 64], "damaged"),
    ] {
        assert_refused(machine_in("m.safetensors", file), &["m.safetensors", part]);
    }
}

#[test]
fn rbm_arrays() {
    let one = || floats(&[1], &[0.0]);
    let deep = ["weights", "weights2", "visible_bias", "hidden_bias"].map(|name| (name, one()));
    for (file, part) in [
        (rbm(floats(&[1, 1], &[f64::NAN]), &[0.0], &[0.0]), "weights holds NaN"),
        (rbm(floats(&[1, 2], &[0.0; 2]), &[0.0; 2], &[0.0]), "a row for each visible unit"),
        (rbm(floats(&[1 << 20, 1 << 20], &[]), &[0.0], &[0.0]), "memory"),
        (rbm(floats(&[9000, 9000], &[1.0]), &[0.0; 9000], &[0.0; 9000]), "truncated"),
        (rbm(npy("<c16", &[1, 1], &[0; 16]), &[0.0], &[0.0]), "float64"),
        (npz(&[("W", one())]), "visible_bias"),
        (npz(&deep), "weights2"),
    ] {
        assert_refused(machine_in("m.npz", file), &["m.npz", part]);
    }
}

#[test]
fn every_truncation_is_refused_and_no_damage_panics() {
    let folder = Folder::new();
    let machine = machine_in("m.npz", rbm(floats(&[2, 1], &[2.0, -1.0]), &[1.0; 2], &[0.5]));
    let machine = machine.unwrap();
    for name in ["m.safetensors", "m.json", "m.npz", "m.json.gz"] {
        write_machine(&folder.path(name), &machine).unwrap();
        let whole = std::fs::read(folder.path(name)).unwrap();
        // JSON is whole without its last line break.
        for end in 0..whole.len() - 1 {
            assert_refused(read_machine(&folder.file(name, &whole[..end])), &[name]);
            let mut damaged = whole.clone();
            damaged[end] ^= 0x11;
            if let Err(error) = read_machine(&folder.file(name, damaged)) {
                assert!(error.to_string().contains(name), "{error}");
            }
        }
    }
}

#[test]
fn a_name_or_a_comment_may_be_in_a_legacy_encoding() {
    let matrix = machine_in("q.csv", b"caf\xe9,gr\xf6\xdfe\n1,-2\n0,3\n").unwrap();
    assert_eq!(names(&matrix), ["café", "größe"]);
    let mixed =
        [format!("# é{}\n", " ".repeat(200_000)).as_bytes(), b"caf\xe9,b\n1,-2\n0,3\n"].concat();
    assert_refused(machine_in("q.csv", mixed), &["caf", "not UTF-8"]);
    let graph = machine_in("g.txt", b"# caf\xe9\n2 1\n1 2 3\n").unwrap();
    assert_eq!(energies(&graph), [0.0, -3.0, -3.0, 0.0]);
}

#[test]
fn a_qubo_as_python_prints_it_is_told_what_is_read() {
    for text in ["[[-1, 2], [0, -1]]", "{(0, 0): -1, (0, 1): 2}", r#"{"0,0": -1}"#] {
        assert_refused(machine_in("q.txt", text), &["a matrix in CSV", "`vartype = binary`"]);
    }
}
