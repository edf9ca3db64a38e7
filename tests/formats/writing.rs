//! A file is replaced whole, or left as it was.

use crate::files::*;
use heatbath::formats::*;
use heatbath::machine::{Graph, Spelling, Unit};
use heatbath::{Machine, States};

fn pair() -> Machine {
    Machine::blank(Graph::complete(Unit::numbered(2, &Spelling::bits())).unwrap())
}

#[test]
fn a_refusal_leaves_the_old_file_and_no_draft() {
    let folder = Folder::new();
    let path = folder.file("out.npz", "old");
    assert_refused(write_machine(&path, &pair()), &["out.npz", "restricted", ".safetensors"]);
    let states = States::from_rows(2, [[0, 1], [0, 7]]);
    assert_refused(write_states(&path, pair().units(), &states), &["state 7"]);
    assert_refused(write_numbers(&path, &strings(&["a", "b"]), &[1.0]), &["rows of 2"]);
    assert_refused(write_sheet(&path, [2, 2], pair().units(), &states), &["2 × 2"]);
    assert_eq!((folder.text("out.npz").as_str(), folder.count()), ("old", 1));
}

#[test]
fn a_path_is_checked_without_touching_it() {
    let folder = Folder::new();
    check_writable(&folder.file("old.json", "old")).unwrap();
    check_writable(&folder.path("new.json")).unwrap();
    assert_refused(check_writable(&folder.path("none/m.json")), &["none", "create it"]);
    assert_refused(check_writable(&folder.path("")), &["folder"]);
    assert_refused(check_machine_path(&folder.path("m.txt"), true), &["m.txt", ".safetensors"]);
    assert_eq!((folder.text("old.json").as_str(), folder.count()), ("old", 1));
}

#[test]
fn equal_machines_give_equal_files() {
    let folder = Folder::new();
    let layered = Machine::blank(Graph::layered(pair().units().into(), &[2]).unwrap());
    for name in ["m.safetensors", "m.json.gz", "m.npz"] {
        let [first, second] = [(); 2].map(|()| {
            write_machine(&folder.path(name), &layered).unwrap();
            std::fs::read(folder.path(name)).unwrap()
        });
        assert_eq!(first, second, "{name}");
    }
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new();
    let (real, link) = (folder.file("real.json", "old"), folder.path("link.json"));
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    symlink("real.json", &link).unwrap();
    write_machine(&link, &pair()).unwrap();
    assert!(link.is_symlink());
    assert_eq!(read_machine(&real).unwrap().machine.units(), pair().units());
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);

    fs::set_permissions(&real, Permissions::from_mode(0o440)).unwrap();
    assert_refused(write_machine(&link, &pair()), &["read-only"]);
}
