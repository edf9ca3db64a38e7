//! Ctrl-C keeps the best result so far, and a save that is cut short loses nothing.

use crate::{Folder, PAIR, ring_graph};
use heatbath::formats;
use serde_json::Value;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};
use std::time::Duration;

/// Interrupts a long command. One that is still reading has no result, so it gets longer each time.
fn interrupted(folder: &Folder, line: &str) -> Value {
    for wait in [300, 2000, 15_000] {
        let child =
            folder.command(&format!("{line} --json")).stdout(Stdio::piped()).spawn().unwrap();
        std::thread::sleep(Duration::from_millis(wait));
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        let output = child.wait_with_output().unwrap();
        if !output.stdout.is_empty() {
            assert_eq!(output.status.code(), Some(130));
            return serde_json::from_slice(&output.stdout).unwrap();
        }
    }
    panic!("{line} kept nothing");
}

#[test]
fn an_interrupted_search_reports_its_best() {
    let folder = Folder::with(&[("ring.txt", &ring_graph(301))]);
    assert!(
        interrupted(&folder, "anneal ring.txt --time 3600")["objective"].as_f64().unwrap() > 700.0
    );
}

const ROWS: &str = "1,1,0,0\n0,0,1,1\n1,0,1,1\n";
const CHECKPOINT: &str = "m.json.checkpoint.safetensors";

#[test]
fn an_interrupted_fit_is_saved_and_resumed_with_the_same_data_and_options() {
    let folder = Folder::with(&[("data.csv", &ROWS.repeat(50)), ("more.csv", &ROWS.repeat(51))]);
    let line = "fit data.csv --hidden 3 --method pcd --l2 1 -o m.json";
    assert_eq!(interrupted(&folder, &format!("{line} --time 3600"))["converged"], false);
    assert!(folder.json("score m.json data.csv")["log_likelihood"].is_f64());
    for (old, new, cause) in [
        ("data.csv", "more.csv", "other data"),
        ("--hidden 3", "--hidden 4", "with --hidden 3"),
        ("--l2 1", "", "with --l2 1"),
        ("--l2 1", "--l2 1 --no-biases", "without --no-biases"),
    ] {
        let refused = folder.command(&(line.replace(old, new) + " --resume")).output().unwrap();
        let message = String::from_utf8_lossy(&refused.stderr);
        assert!(refused.status.code() == Some(1) && message.contains(cause), "{message}");
    }
    assert!(folder.path(CHECKPOINT).exists());
    assert_eq!(folder.json(&format!("{line} --resume --time 0.3"))["units"], 7);
    assert!(!folder.path(CHECKPOINT).exists());
}

#[test]
fn an_interrupted_fit_spares_a_finished_machine_and_better_checkpoints() {
    let folder = Folder::with(&[("data.csv", &ROWS.repeat(50))]);
    folder.json("fit data.csv -o m.json");
    let finished = folder.read("m.json");
    let line = "fit data.csv --hidden 30 --method pcd --l2 1 -o m.json --time 3600";
    interrupted(&folder, line);
    let mut further = formats::read_machine(&folder.path(CHECKPOINT)).unwrap().machine;
    further.origin.checkpoint.as_mut().unwrap().spent = 0.5;
    formats::write_machine(&folder.path(CHECKPOINT), &further).unwrap();

    interrupted(&folder, line);
    let other = line.replace("--hidden 30", "--hidden 31");
    interrupted(&folder, &other);
    assert_eq!(folder.read("m.json"), finished);
    assert_eq!(folder.json(&(other.replace("3600", "0.3") + " --resume"))["hidden"], 31);
    assert_eq!(formats::read_machine(&folder.path(CHECKPOINT)).unwrap().machine, further);
}

const SAVES: [(&str, &str); 6] = [
    ("convert ring.txt", "old.safetensors"),
    ("convert ring.txt", "old.json.gz"),
    ("convert ring.txt", "old.qubo"),
    ("show ring.txt -o", "old.html"),
    ("show ring.txt -o", "old.graphml"),
    ("sample pair.json -n 5000 -o", "old.csv"),
];

/// Runs each save where no file may pass one block. The old file must stay.
fn cut_short(setup: &str, check: impl Fn(&str, Output, usize)) {
    for (line, name) in SAVES {
        let ring = ring_graph(301);
        let folder = Folder::with(&[("ring.txt", &ring), ("pair.json", PAIR), (name, "kept")]);
        let script = format!("{setup}; ulimit -f 1; exec \"$0\" {line} {name}");
        let mut shell = Command::new("sh");
        shell.current_dir(folder.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_heatbath")]);
        let output = shell.output().unwrap();
        assert_eq!(folder.read(name), "kept");
        check(name, output, std::fs::read_dir(folder.path("")).unwrap().count() - 3);
    }
}

/// The signal for too large a file ends the process in mid-write, as a kill would.
#[test]
fn a_kill_during_a_save_leaves_the_old_file() {
    cut_short("ulimit -c 0", |name, output, litter| {
        assert!(output.status.signal().is_some(), "{name}: {output:?}");
        assert!(litter == 0 || !cfg!(target_os = "linux"), "{name}");
    });
}

/// With that signal ignored, the write fails as it would on a full disk.
#[test]
fn a_full_disk_is_an_error_and_leaves_the_old_file() {
    cut_short("trap '' XFSZ", |name, output, litter| {
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), litter), (Some(1), 0), "{message}");
        assert!(message.contains(&format!("error: {name}: ")), "{message}");
    });
}

#[test]
fn a_closed_pipe_is_no_panic() {
    let folder = Folder::with(&[("pair.json", PAIR), ("ring.txt", &ring_graph(50_000))]);
    for line in ["sample pair.json -n 200000 -o /dev/stdout", "anneal ring.txt --sweeps 1 --json"] {
        let mut command = folder.command(line);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert!(matches!(output.status.code(), Some(0 | 1)), "{line}: {output:?}");
    }
}
