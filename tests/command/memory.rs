//! A job that memory cannot hold is refused with both sizes, and none aborts.

use crate::{Folder, PAIR, ring_graph};
use std::process::Command;

/// Runs a command with so many megabytes of address space, and says whether it was refused.
fn is_refused(folder: &Folder, line: &str, megabytes: usize) -> bool {
    let script = format!("ulimit -v {}; exec \"$0\" {line} --threads 1", megabytes * 1000);
    let mut shell = Command::new("sh");
    shell.current_dir(folder.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_heatbath")]);
    let output = shell.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    let refused = output.status.code() == Some(1) && message.contains("MB is available");
    assert!(refused || output.status.success(), "{line} in {megabytes} MB: {output:?}");
    refused
}

#[test]
fn a_job_beyond_the_limit_is_refused_and_one_within_it_runs() {
    let wide = ["0,1,".repeat(800) + "0\n", "1,0,".repeat(800) + "1\n"].concat().repeat(100);
    let files = [("pair.json", PAIR), ("wide.csv", &wide), ("ring.txt", &ring_graph(400_000))];
    let folder = Folder::with(&files);
    for line in [
        "fit wide.csv -o m.json",
        "fit wide.csv --hidden 5000 -o m.json",
        "sample pair.json -n 200000000 -o out.csv",
        "score ring.txt",
        "anneal ring.txt",
        "run pair.json --steps 100000000",
    ] {
        assert!(is_refused(&folder, line, 300), "{line}");
    }
    assert!(!is_refused(&folder, "sample pair.json -n 1000000 -o out.csv", 300));
    for megabytes in [200, 300, 400, 500, 600] {
        is_refused(&folder, "show ring.txt", megabytes);
    }
}
