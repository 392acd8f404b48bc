//! Rosters as sites and spreadsheets save them.

use std::process::Command;

use saytag_tests::*;

/// Learns the file, and returns each person as `name/team/number`, in alphabetical order.
fn learn_people(card: &Card, file_name: &str) -> (Run, Vec<String>) {
    let run = card.run(&format!("learn {file_name}"));
    let mut people = Vec::new();
    for line in card.run("profile export").succeeded().lines() {
        let entry = &line["event"]["entry"]["entry"];
        if let Some(name) = entry["tag"].as_str() {
            let person = &entry["person"];
            people.push(format!("{name}/{}/{}", person["team"].as_str().unwrap_or("keyword"), person["number"]));
        }
    }
    (run, people)
}

fn learn_text(bytes: impl AsRef<[u8]>) -> (Run, Vec<String>) {
    let card = Card::default();
    card.write("cup.csv", bytes);
    learn_people(&card, "cup.csv")
}

#[track_caller]
fn assert_people(text: &str, expected: &[&str]) {
    let (run, people) = learn_text(text);
    assert_eq!(people, expected, "{text}\n{run:?}");
    run.succeeded();
}

const TWO_TEAMS: [&str; 4] = ["Ana Ruiz/Owls/4", "Ben Cole/Owls/8", "Cy Park/Foxes/4", "Di Moss/Foxes/8"];

#[test]
fn merged_team_cells_and_title_rows_give_teams() {
    for text in [
        "Club,#,Player\nOwls,4,Ana Ruiz\n,8,Ben Cole\nFoxes,4,Cy Park\n,8,Di Moss",
        "Cup final,\nOwls,\n#,Player\n4,Ana Ruiz\n8,Ben Cole\n,\nFoxes,\n#,Player\n4,Cy Park\n8,Di Moss",
        "Owls,\nPlayer,#\nAna Ruiz,4\nBen Cole,8\nFoxes,\nShirt,Name\n4,Cy Park\n8,Di Moss",
        "#,Player\nOwls,\n4,Ana Ruiz\n8,Ben Cole\nFoxes,\n4,Cy Park\n8,Di Moss",
        "Owls\n4 Ana Ruiz\n8 Ben Cole\nFoxes\n4 Cy Park\n8 Di Moss",
    ] {
        assert_people(text, &TWO_TEAMS);
    }
    let one_empty_cell = "Club,#,Player\nOwls,4,Ana Ruiz\nOwls,8,Ben Cole\n,1,Cy Park";
    assert_people(one_empty_cell, &["Ana Ruiz/Owls/4", "Ben Cole/Owls/8", "Cy Park//1"]);
}

#[test]
fn headings_in_other_languages_are_read_and_unknown_ones_are_reported() {
    for header in ["Trikot;Vorname;Nachname;Mannschaft", "N°;Prénom;Nom;Équipe", "Dorsal;Nombre;Apellido;Equipo"] {
        assert_people(&format!("{header}\n4;Ana;Ruiz;Owls\n8;Ben;Cole;Owls"), &TWO_TEAMS[..2]);
    }
    learn_text("#,Player,Joukkue\n4,Ana Ruiz,Owls").0.succeeded().says("Not read: column \"Joukkue\"");
    learn_text("#,Pelaaja\n4,Ana Ruiz\n8,Ben Cole").0.failed().says("line 1: no heading is known to mean a name");
}

#[test]
fn row_counter_is_not_taken_for_shirt_numbers() {
    let expected = ["Ana Ruiz//4", "Ben Cole//18"];
    assert_people("1,4,Ana Ruiz\n2,18,Ben Cole", &expected);
    assert_people("No,#,Name\n1,4,Ana Ruiz\n2,18,Ben Cole", &expected);
    assert_people("4,Ana Ruiz,25\n18,Ben Cole,31", &expected);
    let (run, people) = learn_text("1,Ana Ruiz,25\n2,Ben Cole,31");
    run.failed().says("cannot tell whether column 1 or 3 holds the shirt numbers");
    assert!(people.is_empty());
}

#[test]
fn marks_labels_and_totals_are_no_part_of_a_name() {
    assert_people(
        "#,Name\n4,Ana Ruiz*\n8,Ben Cole (captain)\n,Assistant coach: Cy Park\n9,\"Moss Jr., Di\"\n5,ROSSI Eva\n\
         6,\"Flo Head, goalkeeper\"\n7,JJ Quinn\n,Total: 7\n7 players,",
        &[
            "Ana Ruiz//4",
            "Ben Cole//8",
            "Cy Park//null",
            "Di Moss Jr.//9",
            "Eva ROSSI//5",
            "Flo Head//6",
            "JJ Quinn//7",
        ],
    );
    assert_people(
        "keyword\ntotal eclipse\n4 wheel drive",
        &["4 wheel drive/keyword/null", "total eclipse/keyword/null"],
    );
}

#[test]
fn code_replacements_without_numbers_give_plain_names() {
    assert_people(
        "ar\tAna Ruiz of Chile\nbc\tBen Cole, of the Netherlands,\nark\t[Ruiz, Ana],\ncp\tCy Park (KOR)",
        &["Ana Ruiz//null", "Ben Cole//null", "Cy Park//null"],
    );
}

#[test]
fn column_beside_codes_is_a_team_only_if_it_follows_their_letters() {
    assert_people(
        "h4\tAna Ruiz\tOwls\nh8\tBen Cole\tOwls\na4\tCy Park\tFoxes",
        &["Ana Ruiz/h Owls/4", "Ben Cole/h Owls/8", "Cy Park/a Foxes/4"],
    );
    assert_people(
        "h4\tAna Ruiz\twing\nh8\tBen Cole\tback\na4\tCy Park\tback",
        &["Ana Ruiz/h/4", "Ben Cole/h/8", "Cy Park/a/4"],
    );
}

#[test]
fn numbers_in_other_notations_are_read_and_markup_in_a_name_is_reported() {
    assert_people("#,Name\n１２,Ana Ruiz\n2.30E+01,Ben Cole", &["Ana Ruiz//12", "Ben Cole//23"]);
    learn_text("#,Name\n4,Ana O&#39;Neil").0.failed().says("line 2").says("holds HTML");
}

#[test]
fn missing_number_is_none_and_double_zero_is_not_zero() {
    assert_people(
        "#,Name\nN/A,Ana Ruiz\n–,Ben Cole\n?,Cy Park",
        &["Ana Ruiz//null", "Ben Cole//null", "Cy Park//null"],
    );
    let (run, people) = learn_text("#,Name\n00,Ana Ruiz\n0,Ben Cole");
    run.succeeded().says("such as Ana Ruiz (00)");
    assert_eq!(people, ["Ana Ruiz//4294967295", "Ben Cole//0"]);
}

#[test]
fn garbled_accents_refuse_the_roster_and_real_ones_do_not() {
    // Mac Roman for Jürgen, Zoë, René, María, Björn, Tomás, Jesús and Åsa.
    for name in
        [&b"J\x9Frgen"[..], b"Zo\x91", b"Ren\x8E", b"Mar\x92a", b"Bj\x9Arn", b"Tom\x87s", b"Jes\x9Cs", b"\x81sa"]
    {
        let (run, people) = learn_text([b"#,Name\n4,Ana Ruiz\n8,", name, b" Lang\n"].concat());
        run.failed().says("line 3").says("save the file as UTF-8");
        assert!(people.is_empty());
    }
    let (run, people) =
        learn_text(b"Name\nAna O\x92Neil\nCy N\x92golo\nEva M\xDCLLER\nFran\xE7ois Ha\x9Aek\n\xC9mile Roux");
    let names = ["Ana O’Neil", "Cy N’golo", "Eva MÜLLER", "François Hašek", "Émile Roux"];
    assert_eq!(people, names.map(|name| format!("{name}//null")), "{run:?}");
    run.says("these accents are a guess: Ana O’Neil, Cy N’golo");
    // In UTF-8 a name is what it says.
    assert_people("Name\nDi Ma’afu\nIva Kršnik", &["Di Ma’afu//null", "Iva Kršnik//null"]);
}

/// Each sheet is a name, a state and CSV. A cell that is a number is stored as one, and `00` as 0 in that format.
fn write_workbook(card: &Card, sheets: &[(&str, &str, &str)]) {
    const SCHEMA: &str = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    let mut sheet_list = String::new();
    let mut relationships = String::new();
    for (id, (name, state, csv)) in (1..).zip(sheets) {
        sheet_list += &format!(r#"<sheet name="{name}" state="{state}" sheetId="{id}" r:id="s{id}"/>"#);
        relationships +=
            &format!(r#"<Relationship Id="s{id}" Type="{SCHEMA}/worksheet" Target="worksheets/{id}.xml"/>"#);
        let mut rows = String::new();
        for (row, line) in (1..).zip(csv.lines()) {
            rows += &format!(r#"<row r="{row}">"#);
            for (column, cell) in ('A'..).zip(line.split(',')).filter(|(_, cell)| !cell.is_empty()) {
                rows += &match cell.parse::<u32>() {
                    Ok(number) => format!(r#"<c r="{column}{row}" s="{}"><v>{number}</v></c>"#, u8::from(cell == "00")),
                    Err(_) => format!(r#"<c r="{column}{row}" t="inlineStr"><is><t>{cell}</t></is></c>"#),
                };
            }
            rows += "</row>";
        }
        card.write(&format!("xl/worksheets/{id}.xml"), format!("<worksheet><sheetData>{rows}</sheetData></worksheet>"));
    }
    let root = format!(r#"<Relationship Id="w" Type="{SCHEMA}/officeDocument" Target="xl/workbook.xml"/>"#);
    card.write("_rels/.rels", format!("<Relationships>{root}</Relationships>"));
    card.write("xl/workbook.xml", format!(r#"<workbook xmlns:r="{SCHEMA}"><sheets>{sheet_list}</sheets></workbook>"#));
    card.write("xl/_rels/workbook.xml.rels", format!("<Relationships>{relationships}</Relationships>"));
    card.write(
        "xl/styles.xml",
        r#"<styleSheet><numFmts><numFmt numFmtId="164" formatCode="00"/></numFmts>
           <cellXfs><xf numFmtId="0"/><xf numFmtId="164" applyNumberFormat="1"/></cellXfs></styleSheet>"#,
    );
    let mut zip = Command::new(python());
    Run::of(zip.args(["-m", "zipfile", "-c", "cup.xlsx", "xl", "_rels"]).current_dir(card.path(""))).succeeded();
}

#[test]
fn workbook_gives_the_same_people_as_its_csv() {
    let csv = "Cup final,,\n,,\nClub,#,Player\nOwls,4,Zoë Ruiz\n,00,Ben Cole\nFoxes,0,Cy Park\n,,Di Moss";
    let card = Card::default();
    write_workbook(&card, &[("Sheet1", "visible", csv), ("Sheet2", "visible", "")]);
    let (run, people) = learn_people(&card, "cup.xlsx");
    run.succeeded().says("4 names, such as Zoë Ruiz (Owls 4)");
    assert_eq!(people, learn_text(csv).1);
}

#[test]
fn sheets_of_a_workbook_are_teams_unless_they_are_hidden_or_notes() {
    let card = Card::default();
    write_workbook(
        &card,
        &[
            ("Notes", "visible", "Bring spare batteries\nGates open early"),
            ("Owls", "visible", "#,Player\n4,Ana Ruiz\n8,Ben Cole"),
            ("Last year", "hidden", "#,Player\n4,Eva Rossi"),
            ("Foxes", "visible", "#,Player\n4,Cy Park\n8,Di Moss\nnine,Flo Head"),
        ],
    );
    let (run, people) = learn_people(&card, "cup.xlsx");
    run.failed().says("Not read: sheet \"Notes\"").says("line 4: sheet \"Foxes\": \"nine\" is no number");
    assert_eq!(people, TWO_TEAMS);

    card.write("half.xlsx", &card.read("cup.xlsx")[..300]);
    card.run("learn half.xlsx").failed().says("half.xlsx: it is no .xlsx workbook");
}
