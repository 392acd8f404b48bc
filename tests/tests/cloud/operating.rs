use std::process::Command;

use saytag_tests::*;

use crate::*;

fn curl(arguments: &[&str]) -> Run {
    Run::of(Command::new("curl").args(["-sS", "--fail", "--noproxy", "*"]).args(arguments))
}

#[test]
fn commands_work_with_and_without_the_server_which_reports_and_stops_cleanly() {
    let mut server = Server::stopped("");
    let token = server.user("Ann");
    server.run("user add ann").failed().says("exists");
    server.import(&[("zorblat", 3)]);
    server.start();
    server.run("serve --listen 0").failed().says("already running");
    let channel = connect(&server.url, &token);
    server.import(&[("zorblat", 3)]);
    server.import(&[("zorblat", 5)]);
    assert_eq!(count(&channel, "zorblat"), 5);
    std::fs::write(server.path("bad.jsonl"), "{\"tags\":[\"Zorblat\"],\"id\":1}\n{").unwrap();
    server.run("import tags bad.jsonl missing.jsonl").failed().says("bad.jsonl: line 2").says("missing.jsonl");
    assert_eq!(count(&channel, "zorblat"), 6);
    server.run("import remove bad.jsonl").succeeded();
    assert_eq!(count(&channel, "zorblat"), 5);

    let metrics = curl(&[&format!("{}/metrics", server.url)]).succeeded().output;
    assert!(metrics.contains("saytag_calls_total{method=\"/saytag.v1.Tags/GetModel\",code=\"Ok\"} 3"), "{metrics}");
    let open_stream = block_on(TagsClient::new(channel).rescore_stream(futures::stream::pending())).unwrap();
    assert_eq!(server.stop("TERM"), Some(0));
    assert_eq!(
        block_on(open_stream.into_inner().message()).unwrap_err().message(),
        "the server is stopping; call again"
    );
    assert!(
        server.log().lines().all(|line| serde_json::from_str::<serde_json::Value>(line).unwrap()["level"].is_string())
    );
}

#[test]
fn server_starts_without_an_import_whose_part_is_missing_or_damaged_and_takes_it_again() {
    let damages: [fn(&std::path::Path); 2] =
        [|part| std::fs::remove_file(part).unwrap(), |part| std::fs::write(part, [0xFF; 3]).unwrap()];
    for damage in damages {
        let mut server = Server::stopped("");
        let token = server.user("ann");
        server.import(&[("zorblat", 3)]);
        let part = server.path("home/store/imports").read_dir().unwrap().next().unwrap().unwrap().path();
        server.import(&[("zorblet", 2)]);
        damage(&part);

        server.start();
        let channel = connect(&server.url, &token);
        assert_eq!([count(&channel, "zorblat"), count(&channel, "zorblet")], [0, 2]);
        assert!(server.log().contains("corpus.jsonl\\\" is missing or damaged"), "{}", server.log());
        server.import(&[("zorblat", 3)]);
        assert_eq!(count(&channel, "zorblat"), 3);
    }
}

#[test]
fn a_backup_moves_a_server_to_postgresql_and_a_damaged_one_stores_nothing() {
    let (server, database) = (Server::default(), Postgres::default());
    let token = server.user("ann");
    let device = server.device(&token);
    device.learn(["rose"]);
    device.sync();
    server.import(&[("zorblat", 3)]);
    server.run("backup corpus.jsonl").failed().says("no earlier backup");
    server.run("backup backup").succeeded();

    let (on_postgres, bytes) =
        (format!("--database {}", database.url()), std::fs::read(server.path("backup")).unwrap());
    let mut moved = Server::stopped(&on_postgres);
    let restore = |bytes: &[u8]| {
        std::fs::write(moved.path("backup"), bytes)
            .map(|()| moved.run(&format!("restore backup {on_postgres}")))
            .unwrap()
    };
    restore(&bytes[..bytes.len() - 40]).failed().says("cut short");
    restore(&bytes).succeeded();
    restore(&bytes).failed().says("not empty");
    moved.start();
    moved.login(&device, &token).succeeded();
    assert_eq!(device.sync()["sent"], 0);
    assert_eq!(model(&connect(&moved.url, &token)), model(&connect(&server.url, &token)));
    moved.stop("TERM");
    moved.run("user add bo").failed().says("give --database");
}

#[test]
fn beyond_loopback_it_speaks_only_tls_and_the_token_pins_its_own_certificate() {
    let (mut server, impostor) = (Server::with("--listen 0.0.0.0:0"), Server::with("--tls"));
    server.url = server.url.replace("0.0.0.0", "127.0.0.1");
    let token = server.user("ann");
    server.device(&token).sync();
    impostor.login(&Card::default(), &token).failed().says("certificate");
    assert!(!impostor.log().contains("\"call\""));

    let (metrics, file) = (format!("{}/metrics", server.url), server.path("server.pem"));
    std::fs::write(&file, server.run("certificate").succeeded().output).unwrap();
    curl(&["--cacert", file.to_str().unwrap(), &metrics]).succeeded();
    assert_ne!(curl(&[&metrics.replace("https", "http")]).status, Some(0));
    assert_eq!(Card::default().run("login http://192.0.2.1:7443").says("needs TLS").status, Some(2));
}

#[test]
fn the_operators_certificate_has_to_be_trusted_and_a_renewed_one_is_served_at_once() {
    let mut server = Server::stopped("--certificate own.pem --key own.key");
    let make = "req -x509 -newkey rsa:2048 -nodes -subj /CN=tags -keyout own.key -out own.pem";
    let renew = |server: &Server| {
        Run::of(Command::new("openssl").args(make.split(' ')).current_dir(server.path(""))).succeeded()
    };
    renew(&server);
    server.start();
    let (token, card) = (server.user("ann"), Card::default());
    server.login(&card, &token).failed().says("certificate");
    for _ in 0..2 {
        let mut login =
            card.command(&format!("login {} --certificate {}", server.url, server.path("own.pem").display()));
        Run::of(login.env("SAYTAG_TOKEN", &token)).succeeded();
        card.sync();
        renew(&server);
        card.run("sync").failed().says("certificate");
    }
}

#[test]
fn a_store_and_a_backup_of_each_format_open() {
    let unpacked = |version: u8, options: &str| {
        let (server, archive) = (Server::stopped(options), project(&format!("tests/fixtures/cloud-v{version}.tar.gz")));
        Run::of(Command::new("tar").arg("-xzf").arg(archive).current_dir(server.path(""))).succeeded();
        server
    };
    let (database, restored) = (Postgres::default(), unpacked(1, ""));
    std::fs::remove_dir_all(restored.path("home")).unwrap();
    restored.run("restore backup").succeeded();
    let on_postgres = unpacked(2, &format!("--database {}", database.url()));
    database.sql(&std::fs::read_to_string(on_postgres.path("postgresql.sql")).unwrap());
    for mut server in [unpacked(1, ""), unpacked(2, ""), restored, on_postgres] {
        server.start();
        let token = std::fs::read_to_string(server.path("token")).unwrap();
        let device = server.device(&token);
        device.sync();
        assert_eq!(device.profile(), ["ocean 1", "Seaside 1", "sunset 1", "Jane Smith 0"]);
        assert_eq!(count(&connect(&server.url, token.trim()), "zorblat"), 1);
    }
}
