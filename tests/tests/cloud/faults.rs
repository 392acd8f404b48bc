use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use saytag_tests::*;

use crate::*;

const SHOTS: usize = 40;

/// Each round learns more, starts a sync on two devices, and kills one of them or the server.
fn kill_during_sync(mut server: Server) {
    let kills = std::env::var("SAYTAG_KILLS").map_or(20, |count| count.parse().unwrap());
    let token = server.user("ann");
    let devices = [server.device(&token), server.device(&token)];
    let learn = |round: usize| devices[round % 2].learn(vec![format!("all,round{round}").as_str(); SHOTS]);
    let rounds_on_server =
        || devices[0].run("account export").succeeded().output.matches("\"tag\":\"all\"").count() / SHOTS;
    devices.iter().for_each(|device| _ = device.sync());
    learn(0);
    let (start, _) = (Instant::now(), devices[0].sync());
    let (mut usual, mut acknowledged, mut hits, mut round) = (start.elapsed(), [1, 0], 0, 0);
    while hits < kills {
        round += 1;
        learn(round);
        let mut syncs = [0, 1].map(|at| devices[at].command("sync").spawn().unwrap());
        std::thread::sleep(usual.mul_f64((round as f64 * 0.618).fract()) + Duration::from_millis(1));
        // Only a kill that meets a sync counts.
        let is_hit = syncs[round % 2].try_wait().unwrap().is_none();
        (hits, usual) = (hits + usize::from(is_hit), usual.mul_f64(if is_hit { 1.03 } else { 0.9 }));
        if round % 4 < 2 {
            syncs[round % 2].kill().unwrap();
        } else {
            server.stop("KILL");
            server.start();
        }
        for (at, mut sync) in syncs.into_iter().enumerate() {
            if sync.wait().unwrap().success() {
                acknowledged[at] = (0..=round).filter(|earlier| earlier % 2 == at).count();
            }
        }
        assert!(rounds_on_server() >= acknowledged[0] + acknowledged[1], "round {round}");
    }
    devices.iter().chain(&devices).for_each(|device| _ = device.sync());
    let profile = devices[0].profile();
    assert_eq!((profile.len(), &profile[0]), (round + 2, &format!("all {}", (round + 1) * SHOTS)));
    assert!(profile[1..].iter().all(|line| line.ends_with(&format!(" {SHOTS}"))) && profile == devices[1].profile());
    assert_eq!(rounds_on_server(), round + 1);
}

#[test]
fn kills_lose_and_double_nothing_on_sled() {
    kill_during_sync(Server::default());
}

#[test]
fn kills_lose_and_double_nothing_on_postgresql() {
    let database = Postgres::default();
    kill_during_sync(Server::with(&format!("--database {}", database.url())));
}

#[test]
fn an_acknowledged_push_survives_a_kill_at_once() {
    let database = Postgres::default();
    for mut server in [Server::default(), Server::with(&format!("--database {}", database.url()))] {
        let (token, mut head) = (server.user("ann"), new_log("d"));
        for number in 0..10 {
            head = push(&connect(&server.url, &token), head, vec![shot(&number.to_string(), "rose")]).unwrap();
            server.stop("KILL");
            server.start();
        }
        assert_eq!(pull(&connect(&server.url, &token), vec![], 0).unwrap().blocks.len(), 10);
    }
}

#[test]
fn two_replicas_agree_and_their_clients_carry_on_while_postgresql_restarts() {
    let database = Postgres::default();
    let replicas = [0, 1].map(|_| Server::with(&format!("--database {}", database.url())));
    let token = replicas[0].user("ann --team red");
    replicas[1].import(&[("zorblat,rose", 50)]);
    let channels = replicas.each_ref().map(|replica| connect(&replica.url, &token));
    let devices = replicas.each_ref().map(|replica| replica.device(&token));
    let (question, is_done) = ("rose:0.9, zorblet:0.3 zorblat:0.3, garden:0.5 pardon:0.4", &AtomicBool::new(false));
    channels.iter().for_each(|channel| _ = choose(channel, question).unwrap());
    let rounds: usize = std::thread::scope(|scope| {
        for channel in &channels {
            scope.spawn(move || {
                while !is_done.load(Relaxed) {
                    choose(channel, question).unwrap();
                    std::thread::sleep(Duration::from_millis(2));
                }
            });
        }
        let syncing = [0, 1].map(|at| {
            let (device, rounds) = (&devices[at], (0..).take_while(|_| !is_done.load(Relaxed)));
            scope.spawn(move || {
                rounds.map(|round| (device.learn([format!("garden,{at}-{round}").as_str()]), device.sync())).count()
            })
        });
        for action in ["stop", "start", "restart", "restart"] {
            std::thread::sleep(Duration::from_millis(700));
            database.control(action);
        }
        is_done.store(true, Relaxed);
        syncing.map(|thread| thread.join().unwrap()).iter().sum()
    });
    for device in &devices {
        device.sync();
        assert_eq!(device.profile()[0], format!("garden {rounds}"));
    }
    eventually("the models agreed", || model(&channels[0]) == model(&channels[1]));
    assert_eq!(choose(&channels[0], question).unwrap(), choose(&channels[1], question).unwrap());
    assert_eq!(chosen(&channels[0], question), "rose zorblat garden");
}
