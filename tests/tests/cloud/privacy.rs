use saytag_net::client::Channel;
use saytag_tests::*;

use crate::*;

/// Returns once the model has all that was pushed.
fn settle(server: &Server) {
    server.run("import list").succeeded();
}

fn contribute(server: &Server, user: &str, photos: &[&str]) -> Channel {
    let channel = connect(&server.url, &server.user(user));
    let events =
        photos.iter().enumerate().flat_map(|(at, tags)| tags.split(',').map(move |tag| shot(&at.to_string(), tag)));
    push(&channel, new_log("d"), events.collect()).unwrap();
    channel
}

#[test]
fn a_tag_is_invisible_at_four_contributors_shared_at_five_and_leaves_with_an_account() {
    let server = Server::default();
    let spy = connect(&server.url, &server.user("spy"));
    let all_it_can_see = || {
        settle(&server);
        let questions = ["rose, zorblat zorblet", "rose:0.9, zorblet:0.3 zorblat:0.3", "zorblat:0.5"];
        (model(&spy), pull(&spy, vec![], 0).unwrap(), questions.map(|question| choose(&spy, question).unwrap()))
    };
    let before = all_it_can_see();
    for user in ["a", "b", "c", "d1 --team d", "d2 --team d", "d3 --team d"] {
        contribute(&server, user, &["rose,zorblat", "zorblat"]);
    }
    let with_roster = server.device(&server.user("roster"));
    with_roster.write("team.csv", "name\nZorblat");
    with_roster.run("learn team.csv").succeeded();
    with_roster.learn(["Zorblat"]);
    with_roster.sync();
    assert_eq!(all_it_can_see(), before);

    contribute(&server, "e", &["rose,zorblat"]);
    eventually("the fifth shared it", || count(&spy, "zorblat") > 0);
    assert_eq!(chosen(&spy, "rose, zorblet zorblat"), "rose zorblat");
    server.run("user delete e").succeeded();
    assert_eq!(all_it_can_see(), before);
}

/// Five teams each run `tag_names` on a device and sync. The tag `zorblat` of the same shots shows that they count.
fn assert_names_stay_private(names: &[&str], tag_names: impl Fn(&Server, &str, &Card)) {
    let server = Server::default();
    let observer = connect(&server.url, &server.user("observer"));
    let count_names = || names.iter().map(|name| count(&observer, name)).collect::<Vec<_>>();
    let expected_counts = count_names();
    for team in ["a", "b", "c", "d", "e"] {
        let device = server.device(&server.user(&format!("{team}1 --team {team}")));
        tag_names(&server, team, &device);
        device.learn(["zorblat"]);
        device.sync();
    }
    settle(&server);
    assert_eq!(count(&observer, "zorblat"), 5);
    assert_eq!(count_names(), expected_counts, "{names:?}");
}

/// The names are common words, so only the roster shows that they are people.
fn learn_roster(device: &Card) {
    device.write("squad.csv", "name\nDaisy\nHazel");
    device.run("learn squad.csv").succeeded();
}

#[test]
fn global_model_omits_names_on_a_teammates_roster_even_after_it_is_forgotten() {
    assert_names_stay_private(&["daisy"], |server, team, device| {
        let teammate = server.device(&server.user(&format!("{team}2 --team {team}")));
        learn_roster(&teammate);
        teammate.sync();
        device.sync();
        device.learn(["Daisy"]);
        teammate.run("profile forget --list squad").succeeded();
        teammate.sync();
    });
}

#[test]
fn global_model_omits_a_teammates_names_that_another_client_pushes() {
    assert_names_stay_private(&["daisy"], |server, team, device| {
        learn_roster(device);
        contribute(server, &format!("{team}2 --team {team}"), &["daisy"]);
    });
}

#[test]
fn global_model_omits_names_of_a_roster_that_is_off_or_was_forgotten_before_any_sync() {
    assert_names_stay_private(&["daisy", "hazel"], |_, _, device| {
        learn_roster(device);
        device.learn(["Daisy,Hazel"]);
        device.write("squad.csv", "name\nHazel");
        device.run("learn --replace squad.csv").succeeded();
        device.run("roster off squad").succeeded();
    });
}

#[test]
fn global_model_omits_corrected_names() {
    assert_names_stay_private(&["ada green", "quillfeather", "daisy"], |_, _, device| {
        device.photo("IMG_1.JPG", TAKEN);
        device.run("correct IMG_1.JPG --add 'Ada Green' --add Quillfeather --add 'People|Daisy'").succeeded();
    });
}

#[test]
fn global_model_omits_names_in_a_librarys_person_in_image() {
    assert_names_stay_private(&["daisy"], |_, _, device| {
        device.photo("IMG_1.JPG", TAKEN);
        exiftool(&["-XMP:Subject=Daisy", "-XMP:PersonInImage=Daisy"], &device.path("IMG_1.JPG"));
        device.run("learn IMG_1.JPG").succeeded();
    });
}

#[test]
fn a_false_pair_pushed_a_million_times_changes_nobody_elses_answer() {
    let server = Server::default();
    let others: Vec<Channel> =
        (0..6).map(|user| contribute(&server, &user.to_string(), &["dog,pet", "pit,mine"])).collect();
    let answers = || {
        settle(&server);
        ["dog, pit pet", "dog:0.9, pit:0.45 pet:0.4", "mine:0.9, pet:0.1 pit:0.8"]
            .map(|question| chosen(&others[0], question))
    };
    let (before, dogs) = (answers(), count(&others[0], "dog"));
    let (liar, mut head) = (connect(&server.url, &server.user("liar")), new_log("d"));
    for block in 0..400 {
        let events = (0..2500).flat_map(|at| ["dog", "pit"].map(|tag| shot(&format!("{block}-{at}"), tag)));
        head = push(&liar, head, events.collect()).unwrap();
    }
    assert_eq!(answers(), before);
    assert_eq!((before[1].as_str(), count(&others[0], "dog")), ("dog pet", dogs + 10));
    assert_eq!(chosen(&liar, "dog:0.9, pit:0.45 pet:0.4"), "dog pit");
}

#[test]
fn an_account_is_exported_and_deleted_and_no_log_holds_a_token_or_a_tag() {
    let server = Server::with("--log trace");
    let (token, other) = (server.user("ann"), connect(&server.url, &server.user("bo")));
    let (device, elsewhere) = (server.device(&token), Card::default());
    device.learn(["Quillfeather"]);
    device.sync();
    choose(&other, "quillfeather:2").unwrap_err();
    let head = pull(&connect(&server.url, &token), vec![], 0).unwrap().blocks.remove(0).head.unwrap();
    assert_eq!(pull(&other, vec![Head { length: 0, ..head }], 0).unwrap().blocks, []);

    device.run(&format!("account export {}", elsewhere.path("export").display())).succeeded();
    elsewhere.run("profile import export").succeeded();
    assert_eq!(elsewhere.profile(), ["Quillfeather 1"]);
    device.run("account delete bo").failed().says("only its own account");
    device.run("account delete ann").succeeded();
    server.login(&device, &token).failed().says("unknown or revoked");
    eventually("it left the disk", || !is_on_disk(&server.path(""), "Quillfeather"));
    assert!(server.log().contains("Profiles/Push") && !is_on_disk(&server.path(""), token.split('_').nth(1).unwrap()));
}
