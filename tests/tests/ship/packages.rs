use crate::*;

#[test]
fn the_deb_and_the_tarball_tag_their_example_and_hold_units_completions_and_man_pages() {
    let card = Card::default();
    shell(&card, &format!("$0/packaging/wrap $(uname -m) {} .", program("").display()));
    shell(
        &card,
        "for deb in *.deb; do dpkg-deb -x $deb deb; done; mkdir tar; tar -xf *.tar.gz -C tar --strip-components=1",
    );
    for prefix in ["deb/usr", "tar"] {
        let tagged = shell(&card, &format!("{prefix}/bin/saytag tag --threads 1 {prefix}/share/saytag/example"));
        assert!(tagged.contains("IMG_0003.JPG: mountain, snow, winter"), "{tagged}");
        assert!(shell(&card, &format!("zcat {prefix}/share/man/man1/saytag-cloud-serve.1.gz")).contains("keep\\-feed"));
        for (program, words, wanted) in [("saytag", "model f", "fetch"), ("saytag-cloud", "user a", "add")] {
            let script = format!(
                ". {prefix}/share/bash-completion/completions/{program}; COMP_WORDS=({program} {words}) COMP_CWORD=2"
            );
            let call = format!(
                "$(complete -p {program} | grep -o '_say[^ ]*') {program} ${{COMP_WORDS[2]}} ${{COMP_WORDS[1]}}; echo $COMPREPLY"
            );
            assert_eq!(shell(&card, &format!("{script}; {call}")).trim(), wanted);
        }
        assert!(shell(&card, &format!("cat {prefix}/share/doc/saytag/copyright")).contains("The ggml authors"));
        assert!(shell(&card, &format!("cat {prefix}/share/doc/saytag-cloud/copyright")).contains("==== candle-core "));
        for unit in ["user/saytag", "system/saytag-cloud"] {
            let command = format!("sed -n 's/^ExecStart=//p' {prefix}/lib/systemd/{unit}.service");
            assert!(shell(&card, &format!("eval {prefix}/bin/$({command}) --help")).contains("Usage:"));
        }
    }
}

/// The text of one crate in a `copyright` file.
fn get_crate_notice<'a>(notices: &'a str, name: &str) -> &'a str {
    let (_, rest) = notices.split_once(&format!("\n==== {name} ")).unwrap_or_else(|| panic!("no notice for {name}"));
    rest.split("\n==== ").next().unwrap()
}

#[test]
fn notices_cover_every_linked_crate_its_bundled_code_and_the_credited_data() {
    let card = Card::default();
    let notices = shell(&card, "$0/packaging/notices $(uname -m) saytag . && cat copyright");
    let linked_crates =
        shell(&card, "cd $0; cargo tree --locked --package saytag --edges normal --prefix none --format '{p} {l}'");
    let mut mpl_count = 0;
    for line in linked_crates.lines().filter(|line| !line.starts_with("saytag")) {
        let (name, rest) = line.split_once(" v").unwrap();
        let version = rest.split(' ').next().unwrap();
        let notice = get_crate_notice(&notices, name);
        assert!(notice.contains(&format!("-- {name}/")) || notice.contains("Copyright (c) "), "{name}: {notice}");
        assert!(notices.contains(&format!("\n==== {name} {version}: ")), "{line}");
        if rest.contains("MPL-2.0") {
            mpl_count += 1;
            assert!(
                notices.contains(&format!("Mozilla Public License 2.0 at https://crates.io/crates/{name}/{version}"))
            );
        }
    }
    assert!(mpl_count > 0);
    for (name, expected) in [
        ("whisper-rs-sys", "The ggml authors"),
        ("whisper-rs-sys", "Mozilla Foundation"),
        ("opusic-sys", "Xiph.Org"),
        ("regex-syntax", "LICENSE-UNICODE"),
        ("aws-lc-sys", "third_party/fiat/LICENSE"),
    ] {
        assert!(get_crate_notice(&notices, name).contains(expected), "{name}: {expected}");
    }
    for expected in ["Mozilla Public License Version 2.0", "licenses/by-sa/3.0", "InspectorJ", "WordNet 3.0 Copyright"]
    {
        assert!(notices.contains(expected), "{expected}");
    }
    assert!(!notices.contains("==== proptest ") && !notices.contains("GNU GENERAL PUBLIC LICENSE"));
    assert!(String::from_utf8(card.read("copyright-rust.html")).unwrap().contains("Rust Standard Library"));
}

#[test]
fn container_recipe_generates_the_servers_notices_and_copies_them_into_the_image() {
    let recipe = std::fs::read_to_string(project("packaging/Containerfile")).unwrap();
    let arguments = recipe.lines().find_map(|line| line.strip_prefix("RUN packaging/notices ")).unwrap();
    let directory = arguments.rsplit(' ').next().unwrap();
    assert!(recipe.contains(&format!("COPY --from=build /saytag/{directory} /usr/share/doc/saytag-cloud")));
    let notices = shell(&Card::default(), &format!("$0/packaging/notices {arguments}; cat {directory}/copyright"));
    assert!(get_crate_notice(&notices, "candle-nn").contains("Copyright (c) "));
    assert!(!notices.contains("==== whisper-rs-sys "));
}
