//! A home directory that other users can read.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use saytag_tests::*;

const USER_FILE: &str = "profile.jpg";
/// It holds no secret, and clients need a copy.
const PUBLIC_CERTIFICATE: &str = "certificate.pem";

fn create_shared_home(home: &Path) {
    fs::create_dir(home).unwrap();
    fs::write(home.join(USER_FILE), "").unwrap();
    open_to_all(home);
}

fn open_to_all(home: &Path) {
    Run::of(Command::new("chmod").args(["-R", "go+rX"]).arg(home)).succeeded();
}

#[track_caller]
fn assert_only_user_file_is_shared(home: &Path) {
    let is_shared = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o077 != 0;
    let paths = home.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut shared_names: Vec<String> =
        paths.filter(|path| is_shared(path)).map(|path| name(&path).to_owned()).collect();
    shared_names.retain(|name| name != PUBLIC_CERTIFICATE);
    assert_eq!(shared_names, [USER_FILE]);
    assert!(is_shared(home));
}

#[test]
fn device_files_are_private_in_a_shared_home_whether_new_or_existing() {
    let server = Server::default();
    let device = Card::with_one_shot();
    create_shared_home(&device.home());
    device.tag("");
    assert_only_user_file_is_shared(&device.home());

    server.login(&device, &server.user("ann")).succeeded();
    device.sync();
    device.watch("--ftp 127.0.0.1:0 --api 127.0.0.1:0 --phone 127.0.0.1:0").stop("TERM");
    device.run("settings --triage no").succeeded();
    assert_only_user_file_is_shared(&device.home());

    open_to_all(&device.home());
    device.run("profile").succeeded();
    assert_only_user_file_is_shared(&device.home());
}

#[test]
fn server_files_are_private_in_a_shared_home_whether_new_or_existing() {
    let mut server = Server::stopped("");
    let home = server.path("home");
    create_shared_home(&home);
    server.start();
    assert_only_user_file_is_shared(&home);

    server.stop("TERM");
    open_to_all(&home);
    server.user("ann");
    assert_only_user_file_is_shared(&home);
}
