//! Every command in a `sh` block of the documents, or at the end of a `--help`, runs on the
//! example files.

use crate::Folder;
use std::path::{Path, PathBuf};

fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    std::fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.is_file())
}

fn copy_examples(to: &Path) {
    std::fs::create_dir_all(to).unwrap();
    for example in files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("examples")) {
        std::fs::copy(&example, to.join(example.file_name().unwrap())).unwrap();
    }
}

#[test]
fn every_help_ends_with_examples_that_succeed() {
    let folder = Folder::with(&[]);
    copy_examples(&folder.path(""));
    let help = |command: &str| String::from_utf8(folder.run(&format!("help {command}")).stdout);
    let listing = help("").unwrap();
    let listing = listing.split("Commands:\n").nth(1).unwrap().split("  help ").next().unwrap();
    let commands = listing.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    // Other examples use the file that this one writes.
    for command in std::iter::once("data").chain(commands.filter(|name| !name.is_empty())) {
        let help = help(command).unwrap();
        let examples = help.split("Examples:\n").nth(1).expect(command);
        for line in examples.lines().map(|line| line.strip_prefix("  heatbath ").expect(line)) {
            let output = folder.run(line.split(" >").next().unwrap());
            assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        }
    }
}

#[test]
fn documented_commands_succeed() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let pages = files_in(&root.join("docs"))
        .filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    let mut count = 0;
    for page in pages.chain([root.join("README.md")]) {
        let folder = Folder::with(&[]);
        copy_examples(&folder.path("examples"));
        let text = std::fs::read_to_string(&page).unwrap();
        let blocks = text.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
        for line in blocks.flat_map(str::lines).filter_map(|line| line.strip_prefix("heatbath ")) {
            let output = folder.run(line.split(" #").next().unwrap());
            assert!(
                output.status.success(),
                "{}: {line}: {}",
                page.display(),
                String::from_utf8_lossy(&output.stderr)
            );
            count += 1;
        }
    }
    assert!(count >= 10);
}
