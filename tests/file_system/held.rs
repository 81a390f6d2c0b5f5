//! Files that another program holds, which only Windows allows.

use std::{io::Write, os::windows::fs::OpenOptionsExt, thread};

use super::*;

/// Opens a file as an editor does, and lets nobody else open it.
fn hold(path: &Path) -> fs::File {
    fs::OpenOptions::new().read(true).write(true).share_mode(0).open(path).unwrap()
}

/// Runs `work` while `file` is held at first. Nothing tells when `work` has met the obstacle, so the
/// holder lets go after a moment.
fn while_held<T>(file: fs::File, work: impl FnOnce() -> T) -> T {
    thread::scope(|scope| {
        scope.spawn(move || {
            thread::sleep(Duration::from_millis(400));
            drop(file);
        });
        work()
    })
}

#[test]
fn a_save_waits_for_a_file_that_is_held_for_a_moment() {
    let disk = Disk::new();
    disk.write("slot", "old");
    let slot = disk.path("slot");
    while_held(hold(&slot), || save_scene(&slot)).unwrap();
    assert_eq!(disk.read("slot"), saved_scene());
    assert_eq!(disk.names_in(""), ["slot"]);
}

#[test]
fn a_file_that_stays_held_gives_a_clear_error_and_is_left_whole() {
    let disk = Disk::new();
    disk.write("a.txt", "old");
    let held = hold(&disk.path("a.txt"));
    let error = save_scene(&disk.path("a.txt")).unwrap_err().to_string();
    assert!(error.contains("a.txt: another program has it open"), "{error}");
    let error = fetch::<String>(&mut disk.assets(""), "a.txt").unwrap_err();
    assert!(error.to_string().starts_with("a.txt: another program has it open"), "{error}");
    assert!(error.is_transient());
    drop(held);
    assert_eq!(disk.read("a.txt"), b"old");
    assert_eq!(disk.names_in(""), ["a.txt"]);
}

#[test]
fn a_load_waits_for_a_held_file_sidecar_pack_or_project() {
    let disk = Disk::new();
    disk.write("assets/a.txt", "hello");
    let id = StableId::from_u128(7);
    save(disk.path("assets/a.txt.hecs"), &Sidecar::new(id)).unwrap();
    for file in ["assets/a.txt", "assets/a.txt.hecs"] {
        let load = || text(&mut disk.assets("assets"), &format!("id://{id}"));
        assert_eq!(while_held(hold(&disk.path(file)), load), "hello");
    }
    let [pack, project] = ["game.pack", "game.project"].map(|name| disk.path(name));
    disk.pack("assets", "game.pack").unwrap();
    let opened = while_held(hold(&pack), || Pack::open(&pack)).unwrap();
    assert_eq!(text(&mut over(opened), "a.txt"), "hello");
    Project::new().save(&project).unwrap();
    assert_eq!(while_held(hold(&project), || Project::open(&project)).unwrap(), Project::new());
}

#[test]
fn the_command_waits_for_its_inputs_and_its_output() {
    let disk = Disk::new();
    disk.write("assets/a.txt", "hello");
    disk.run(&["import", "assets"]);
    let pack = || disk.run(&["pack", "assets", "-o", "game.pack"]);
    pack();
    let expected = disk.read("game.pack");
    for file in ["assets/a.txt", "assets/a.txt.hecs", "game.pack"] {
        while_held(hold(&disk.path(file)), pack);
        assert!(disk.read("game.pack") == expected, "{file}");
    }
    let import = || disk.run(&["import", "assets"]);
    assert_eq!(while_held(hold(&disk.path("assets/a.txt.hecs")), import), "new ids: 0\n");
}

#[test]
fn an_edit_arrives_though_the_editor_holds_the_file_after_its_last_write() {
    let disk = Disk::new();
    disk.write("a.txt", "old");
    let mut assets = disk.assets("");
    assets.set_watching(true).unwrap();
    let a = assets.load::<String>("a.txt");
    wait_for(&mut assets, &a, "old");
    let mut file = hold(&disk.path("a.txt"));
    file.write_all(b"new").unwrap();
    while_held(file, || wait_for(&mut assets, &a, "new"));
}
