use std::process::Command;

use crate::*;

/// The microphone is what PulseAudio plays into a sink of its own.
#[test]
fn it_listens_after_a_burst_and_keeps_nothing_of_silence() {
    let card = Card::default();
    let room = tempfile::tempdir().unwrap();
    let socket = room.path().join("socket");
    std::fs::write(room.path().join(".asoundrc"), "pcm.!default { type pulse }").unwrap();
    let in_room = |mut command: Command| {
        command.env("PULSE_SERVER", &socket).env("PULSE_RUNTIME_PATH", room.path()).env("XDG_CONFIG_HOME", room.path());
        command.env("ALSA_CONFIG_PATH", room.path().join(".asoundrc"));
        command
    };
    let mut server = in_room(Command::new("pulseaudio"));
    server.args([
        "-n",
        "--exit-idle-time=-1",
        "--log-level=info",
        "--log-target=stderr",
        "-L",
        "module-null-sink norewinds=1",
        "-L",
    ]);
    server.arg(format!("module-native-protocol-unix auth-anonymous=1 socket={}", socket.display()));
    let _server = Background::start(server, "startup complete");
    let is_listening = || {
        !Run::of(in_room(Command::new("pactl")).args(["list", "short", "source-outputs"])).succeeded().output.is_empty()
    };

    let daemon = Background::start(in_room(card.command("watch --mic --threads 1 .")), "Watching");
    assert!(!is_listening());
    for (number, second) in [(1, 0), (2, 0), (3, 1)] {
        card.photo(&format!("IMG_000{number}.JPG"), &format!("2026:06:01 10:00:0{second}"));
    }
    eventually("it listened", is_listening);
    Run::of(in_room(Command::new("paplay")).arg(project(GARDEN.0))).succeeded();
    (1..=3).for_each(|number| card.await_keywords(&format!("IMG_000{number}.xmp"), GARDEN));

    card.photo("IMG_0004.JPG", &time(4));
    eventually("it listened again", is_listening);
    eventually("it gave up", || !is_listening());
    daemon.stop("TERM").succeeded();
    assert_eq!(card.snapshot().into_keys().filter(|name| name.ends_with("WAV")).collect::<Vec<_>>(), ["IMG_0003.WAV"]);
    Run::of(&mut in_room(card.command("watch --mic-device nonesuch ."))).failed().says("no microphone is called");
}
