use crate::*;

fn faults(run: &Run) -> Vec<String> {
    let lines = run.lines().into_iter().filter(|line| line["state"] == "fault");
    lines.map(|line| format!("{}: {}", line["check"].as_str().unwrap(), line["message"].as_str().unwrap())).collect()
}

fn fetched(card: &Card) -> String {
    card.run("model fetch").succeeded().output.trim_end().to_owned()
}

#[test]
fn a_sound_machine_has_no_fault_and_each_broken_part_gets_its_next_step() {
    let (card, mut server) = (Card::default(), Server::default());
    server.login(&card, &server.user("ann")).succeeded();
    let model = fetched(&card);
    let sound = card.run("doctor").succeeded();
    assert!(sound.output.contains("knows you as ann") && sound.messages.is_empty(), "{sound:?}");

    server.stop("TERM");
    card.write(
        "../home/settings.toml",
        "[watch]\nmic-device = \"no such microphone\"\nfolder = \"/proc\"\nweb = \"no port\"",
    );
    card.write(&format!("models/{}", name(model.as_ref())), "damaged");
    let found = faults(&Run::of(card.command("doctor --json").env("SAYTAG_MODELS", "models")).failed());
    let expected = [
        ("model", "delete it"),
        ("folder", "choose another"),
        ("web", "set another"),
        ("microphone", "plug it in"),
        ("cloud", "check the network"),
    ];
    assert_eq!(found.len(), expected.len(), "{found:?}");
    assert!(
        found.iter().zip(expected).all(|(found, (check, advice))| found.starts_with(check) && found.contains(advice)),
        "{found:?}"
    );

    Run::of(card.command("model fetch").env("SAYTAG_MODELS", "models")).failed().says("delete it");

    card.write("../home/settings.toml", "");
    card.write("../home/account.toml", [0xFF; 9]);
    assert!(
        matches!(&faults(&card.run("doctor --json").failed())[..], [only] if only.starts_with("cloud") && only.contains("saytag login"))
    );
    card.write("../home/settings.toml", "embedd = true");
    assert!(faults(&card.run("doctor --json").failed())[0].contains("unknown field `embedd`"));
}

#[test]
fn a_model_is_installed_from_a_file_with_no_network_unless_that_is_damaged_or_another() {
    let card = Card::with_one_shot();
    let model = fetched(&card);
    let run = |arguments: &str| Run::of(card.command(arguments).env("SAYTAG_MODELS", card.home().join("models")));
    let short = name(model.as_ref());
    card.write(short, &std::fs::read(&model).unwrap()[..1 << 20]);
    run(&format!("model install {short}")).failed().says("cut short");
    run(&format!("model install '{model}' --as small.en")).failed().says("needs the file openai--whisper-small.en");
    run("model install .").failed().says("it has no config.json");
    assert!(faults(&run("doctor --json").failed())[0].contains("saytag model install"));
    run(&format!("model install '{model}'")).succeeded();
    assert_eq!(run("tag --offline --json --threads 1 .").succeeded().tags("IMG_1.JPG"), BEACH.1);
}

#[test]
fn photo_that_the_index_refused_is_a_fault_until_a_later_command_enters_it() {
    let card = Card::default();
    card.photo("IMG_1.JPG", TAKEN);
    card.photo("IMG_2.JPG", "2026:06:01 11:00:00");
    card.run("correct IMG_1.JPG --add heron").succeeded();
    let list_catalog_faults = || {
        faults(&card.run("doctor --json")).into_iter().filter(|fault| fault.starts_with("catalog")).collect::<Vec<_>>()
    };

    // tantivy cannot commit while another writer has this lock.
    let writer_lock = std::fs::File::create(card.home().join("catalog-1/.tantivy-writer.lock")).unwrap();
    writer_lock.lock().unwrap();
    card.run("correct IMG_2.JPG --add heron").succeeded().says("Search and review may miss");
    assert!(matches!(&list_catalog_faults()[..], [only] if only.contains("missing from search")));

    drop(writer_lock);
    assert_eq!(card.run("search --json heron").succeeded().lines().len(), 2);
    assert_eq!(list_catalog_faults(), [""; 0]);
}
