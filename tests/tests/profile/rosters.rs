use saytag_tests::*;

const ROSTER: &str = "number,name,team\n7,Zoë Kowalczyk,Red\n7,Ada Green,Blue\n9,Jürgen Pattersen,Red\n";

/// The memo says "football, red seven, Patterson".
fn at_the_game() -> Card {
    let card = Card::default();
    card.photo("a.jpg", TAKEN);
    card.copy("a.opus", "tests/fixtures/game.opus");
    card
}

#[test]
fn a_shirt_and_a_surname_give_full_names_also_as_people() {
    let codes = "// Sunday\nr7\tZoë Kowalczyk\tforward\nb7\tAda Green\tkeeper\nr9\tJürgen Pattersen\tback\n";
    for (file, text) in [("final.csv", ROSTER), ("final.txt", codes)] {
        let card = at_the_game();
        card.write(file, text);
        card.run(&format!("learn {file}")).succeeded().says("3 names");
        assert_eq!(card.tag("").tags("a.jpg"), ["football", "Zoë Kowalczyk", "Jürgen Pattersen"]);
        assert_eq!(
            Metadata::of(&card.path("a.xmp")).list("XMP-iptcExt:PersonInImage"),
            ["Zoë Kowalczyk", "Jürgen Pattersen"]
        );
    }
}

#[test]
fn only_the_rosters_that_are_on_are_listened_for() {
    let card = at_the_game();
    card.write("final.csv", ROSTER);
    card.write("other.csv", "number,name,team\n7,Mia Lindqvist,Red\n");
    card.run("learn final.csv").succeeded();
    card.run("learn other.csv --name 'Cup match'").succeeded();
    assert_eq!(card.run("roster on --only 'cup match'").output, "on   Cup match  (1 name)\noff  final  (3 names)\n");
    assert_eq!(card.tag("--dry-run").tags("a.jpg")[1..], ["Mia Lindqvist", "Patterson"]);
    card.run("roster on semifinal").failed().says("you have no roster");
}

#[test]
fn a_roster_that_is_learned_again_hands_the_shirt_on() {
    let card = at_the_game();
    for roster in [ROSTER, "number,name,team\n7,Mia Lindqvist,Red\n"] {
        card.write("final.csv", roster);
        card.run("learn final.csv").succeeded();
    }
    assert_eq!(card.tag("").tags("a.jpg")[1..], ["Mia Lindqvist", "Jürgen Pattersen"]);
}

#[test]
fn a_roster_as_spreadsheets_and_windows_save_it_gives_the_same_profile() {
    let export = |bytes: &[u8]| {
        let card = Card::default();
        card.write("final.csv", bytes);
        card.run("learn final.csv").succeeded();
        card.run("profile export").lines().iter().map(|line| line["event"].clone()).collect::<Vec<_>>()
    };
    let clean = export(ROSTER.as_bytes());
    let utf_16: Vec<u8> =
        format!("\u{feff}{}", ROSTER.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let latin_1: Vec<u8> = ROSTER.replace(',', ";").replace('\n', "\r\n").chars().map(|letter| letter as u8).collect();
    for variant in [
        &utf_16[..],
        &latin_1,
        format!("\u{feff}Players,,\n,,\n{}\n,,\n", ROSTER.replace("number,name,team", " No. ,NAME,Team")).as_bytes(),
        format!("sep=;\n{}", ROSTER.replace(',', ";").replace('7', "7.0")).as_bytes(),
        ROSTER.split_once('\n').unwrap().1.as_bytes(),
        "Team,Last name,First name,#\nRed,Kowalczyk,Zoë,07\nBlue,Green,Ada,#7\nRed,Pattersen,Jürgen,9".as_bytes(),
        "#,Player,Team\r7,\"Kowalczyk, Zoë\",Red\r7,\"Green, Ada\",Blue\r9,\"Pattersen, Jürgen\",Red".as_bytes(),
    ] {
        assert_eq!(export(variant), clean, "{}", String::from_utf8_lossy(variant));
    }
}

#[test]
fn noise_gives_no_name_from_a_roster() {
    let card = Card::default();
    card.write("final.csv", "name\nThe Water\nOther Side\nPhoto Tags\nSun Ground\n");
    card.run("learn final.csv").succeeded();
    card.converted("wind.wav", "-f lavfi -i anoisesrc=c=brown:a=0.5:seed=2 -af tremolo=f=0.7:d=0.8 -t 6");
    assert_eq!(card.tag("").tags("wind.JPG"), [""; 0]);
}

#[test]
fn awkward_rosters_give_the_right_names_or_a_message() {
    for (text, outcome) in [
        ("r7\tBulls guard Tom van Dyke (7)\nr8\tAda Green #8 of the Bulls", Ok(["Ada Green 0", "Tom van Dyke 0"])),
        ("7 Tom van Dyke\n#8 Ada Green (C)", Ok(["Ada Green 0", "Tom van Dyke 0"])),
        ("Nr;Vorname;Name\n7;Tom;van Dyke\n8;Ada;Green\n9;;TBD", Ok(["Ada Green 0", "Tom van Dyke 0"])),
        ("no,name\n7,\"Tom van Dyke\n8,Ada Green", Ok(["Ada Green 0", "Tom van Dyke 0"])),
        ("7,Tom,Dyke,Red Wings\n8,Ada,Green,Red Wings", Err("cannot tell which column")),
        ("r7\tWide Receiver\tTom Dyke\nr8\tTight End\tAda Green", Err("cannot tell which column")),
        ("No,Name,No,Name\n7,Tom Dyke,8,Ada Green", Err("two columns headed")),
        ("no,name,team\n7,Dyke, Tom,Red", Err("line 2: it has more cells than the header")),
    ] {
        let card = Card::default();
        card.write("final.csv", text);
        let run = card.run("learn final.csv");
        match outcome {
            Ok(names) => assert_eq!(card.profile(), names, "{run:?}"),
            Err(message) => assert!(run.failed().says(message).output.is_empty() && card.profile().is_empty()),
        }
    }
}

#[test]
fn another_teams_number_and_contacts_named_like_things_write_no_name() {
    let card = at_the_game();
    card.shot("b", TAKEN, GARDEN);
    card.write("final.csv", "number,name,team\n7,Ada Green,Blue\n9,Olive Garden,Red\n");
    card.write("phone.vcf", "BEGIN:VCARD\nFN:Sue Lee\nNICKNAME:Butterfly\nEND:VCARD\n");
    card.run("learn final.csv phone.vcf").succeeded();
    let run = card.tag("");
    assert_eq!(run.tags("a.jpg"), ["football", "red", "7", "Patterson"]);
    assert_eq!(run.tags("b.JPG"), GARDEN.1);
}

#[test]
fn replace_drops_a_misspelled_name() {
    let card = Card::default();
    for (name, options, expected) in [
        ("Tom Dike", "", "such as Tom Dike (7)"),
        ("Tom Dyke", "", "also keeps 1 name"),
        ("Tom Dyke", "--replace", "1 name"),
    ] {
        card.write("final.csv", format!("no,name\n7,{name}"));
        card.run(&format!("learn final.csv {options}")).succeeded().says(expected);
    }
    assert_eq!(card.profile(), ["Tom Dyke 0"]);
}
