//! A card is copied, tagged and sent to a desk while one fault follows another. `scripts/soak` runs it.
//!
//! Processes are killed in the first half only, so that the second shows whether their memory levels off.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::thread::sleep;
use std::time::{Duration, Instant};

use saytag_tests::*;

const MEMOS: [Memo; 3] = [BEACH, GARDEN, SNOW];
const SHOTS_A_ROUND: usize = 6;
/// What a shot may leave in each home: its record, its entry in the catalog, its events.
const MOST_KILOBYTES_A_SHOT: f64 = 30.0;

/// A small disk of its own, on a folder.
struct Disk(PathBuf);

fn shell(script: &str, folder: &Path) -> Run {
    Run::of(Command::new("sh").args(["-c", script]).arg(folder))
}

impl Disk {
    fn on(folder: PathBuf, size: &str) -> Self {
        shell(&format!("mkdir -p \"$0\" && mount -t tmpfs -o size={size} tmpfs \"$0\""), &folder).succeeded();
        Self(folder)
    }

    fn be_full_for(&self, time: Duration) {
        shell("cat /dev/zero >\"$0/filler\"", &self.0).says("No space");
        sleep(time);
        fs::remove_file(self.0.join("filler")).unwrap();
    }

    fn kilobytes(&self) -> f64 {
        shell("du -sk \"$0\" | cut -f1", &self.0).output.trim().parse().unwrap()
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        shell("umount --lazy \"$0\"", &self.0);
    }
}

fn megabytes(process: &Child) -> f64 {
    let status = fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    status.split("VmRSS:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1000.0
}

fn add_shot(card: &Card, number: usize) {
    let taken = format!("2026:06:{:02} {:02}:{:02}:00", 1 + number / 1440, number / 60 % 24, number % 60);
    card.photo(&format!("card/IMG_{number:05}.JPG"), &taken);
    // No two memos have the same bytes.
    let memo = [fs::read(project(MEMOS[number % 3].0)).unwrap(), number.to_le_bytes().into()].concat();
    card.write(&format!("card/IMG_{number:05}.WAV"), memo);
}

fn main() {
    let length = Duration::from_secs_f64(60.0 * std::env::args().nth(1).expect("minutes").parse::<f64>().unwrap());
    let (mut server, field, desk) = (Server::stopped("--keep-feed 2m --log warn"), Card::default(), Card::default());
    let disks =
        [Disk::on(field.home(), "200m"), Disk::on(server.path("home"), "300m"), Disk::on(field.path("out"), "2g")];
    server.start();
    let (link, token) = (Link::to(&server), server.user("ann"));
    [&field, &desk].iter().for_each(|device| link.login(device, &token));
    let watch = || field.start("watch card --out out --triage --embed", "Watching");
    let (feed, mut daemon) = (desk.start("feed --json", "Following"), watch());

    let (start, mut shots, mut faults, mut samples) = (Instant::now(), 0, [0; 6], Vec::new());
    for round in (0..).take_while(|_| start.elapsed() < length) {
        (shots..shots + SHOTS_A_ROUND).for_each(|number| add_shot(&field, number));
        sleep(Duration::from_secs_f64((round as f64 * 0.618).fract().powi(2)));
        let fault = round % if start.elapsed() < length / 2 { 6 } else { 4 };
        match fault {
            0..3 => disks[fault].be_full_for(Duration::from_millis(1500)),
            3 => {
                link.set_up(false);
                sleep(Duration::from_secs(1));
                link.set_up(true);
            }
            4 => daemon = (daemon.stop("KILL"), watch()).1,
            _ => (server.stop("KILL"), server.start()).1,
        }
        faults[fault] += 1;
        // The server ends itself after a failed write, for its service manager to start it again.
        if server.process.as_mut().unwrap().try_wait().unwrap().is_some() {
            server.start();
        }
        for number in shots..shots + SHOTS_A_ROUND {
            field.await_keywords(&format!("out/IMG_{number:05}.xmp"), MEMOS[number % 3]);
        }
        shots += SHOTS_A_ROUND;
        if start.elapsed() >= length / 8 * (samples.len() as u32 + 1) {
            let memory = [&daemon.process, server.process.as_ref().unwrap()].map(megabytes);
            samples.push((shots as f64, memory, [&disks[0], &disks[1]].map(Disk::kilobytes)));
            println!(
                "shots, then the daemon's and the server's MB of memory and kB of disk: {:.0?}",
                samples.last().unwrap()
            );
        }
    }

    eventually("all was sent", || ["unposted", "outbox"].iter().all(|waiting| field.status()[waiting] == 0));
    let mut delivered: Vec<String> =
        feed.await_lines(shots).iter().map(|line| line["photo"].as_str().unwrap().into()).collect();
    delivered.sort();
    assert_eq!(delivered, (0..shots).map(|number| format!("IMG_{number:05}.JPG")).collect::<Vec<_>>());
    daemon.stop("TERM").succeeded();
    let files = field.path("out").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let files: std::collections::BTreeSet<_> = files.filter(|file| !name(file).starts_with('.')).collect();
    assert_eq!(files.len(), 3 * shots);
    let tagged: Vec<_> = files.iter().filter(|file| !name(file).ends_with("WAV")).collect();
    for (at, found) in Metadata::of_all(tagged).iter().enumerate() {
        assert_eq!(found.keywords(), MEMOS[at / 2 % 3].1);
    }
    [&field, &desk].iter().for_each(|device| _ = device.sync());
    let mut learned: Vec<_> = MEMOS.iter().flat_map(|memo| memo.1).map(|tag| format!("{tag} {}", shots / 3)).collect();
    learned.sort();
    assert_eq!([field.profile(), desk.profile()], [learned.clone(), learned]);
    let searched = field.run("search --json --from 2000").succeeded().lines().len();
    println!("{shots} shots, each copied, tagged, learned and delivered once");
    println!("Full homes, servers and photo disks, cut links, kills of the daemon and of the server: {faults:?}");
    assert_eq!(searched, shots);

    let (earlier, last) = (samples[4], samples[samples.len() - 1]);
    for at in 0..2 {
        assert!(last.1[at] < 1.15 * earlier.1[at], "the memory grows");
        assert!((last.2[at] - samples[0].2[at]) / (last.0 - samples[0].0) < MOST_KILOBYTES_A_SHOT, "the disk grows");
    }
}
