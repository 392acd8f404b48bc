//! One suite for both stores.

use saytag_cloud::store::{self, Embedded, Post, Store, StoredBlock, Token, User, UserId};
use saytag_common::sync::{DeviceId, Head};
use saytag_tests::*;

fn user(name: &str, team: &str) -> User {
    User { id: UserId(format!("id-{name}")), name: name.into(), team: team.into(), events: 0 }
}

fn block(device: &str, length: u64, bytes: usize) -> StoredBlock {
    StoredBlock {
        device: DeviceId(device.into()),
        head: Head { length, hash: [length as u8; 16] },
        events: vec![7; bytes],
    }
}

async fn accounts(store: &dyn Store) {
    let (ann, bo) = (user("ann", "red"), user("bo", ""));
    assert!(store.add_user(bo.clone()).await.unwrap() && store.add_user(ann.clone()).await.unwrap());
    assert!(!store.add_user(User { id: UserId("other".into()), ..ann.clone() }).await.unwrap());
    assert_eq!(store.users(None).await.unwrap(), [ann.clone(), bo.clone()]);
    store.set_team(bo.id.clone(), "blue".into()).await.unwrap();
    assert_eq!(store.users(Some("blue".into())).await.unwrap(), [user("bo", "blue")]);

    let token = |hash: &str| Token { hash: hash.into(), user: ann.id.clone(), created: 5 };
    for hash in ["a1", "a2"] {
        store.add_token(token(hash)).await.unwrap();
    }
    store.remove_token("a1".into()).await.unwrap();
    assert_eq!(store.tokens(ann.id.clone()).await.unwrap(), [token("a2")]);
    assert_eq!(store.bearer_of("a1".into()).await.unwrap(), None);
    assert_eq!(store.bearer_of("a2".into()).await.unwrap().as_ref(), Some(&ann));

    store.append(ann.id.clone(), Head::default(), block("d", 1, 1)).await.unwrap();
    store.delete_user(ann.id.clone()).await.unwrap();
    store.scrub().await.unwrap();
    assert_eq!(store.bearer_of("a2".into()).await.unwrap(), None);
    assert!(store.heads(ann.id.clone()).await.unwrap().is_empty());
    assert!(!store.append(ann.id.clone(), Head::default(), block("d", 1, 1)).await.unwrap());
    assert!(store.add_user(ann).await.unwrap());
}

async fn logs(store: &'static dyn Store) {
    let id = user("cy", "").id;
    store.add_user(user("cy", "logs")).await.unwrap();
    let race = (1..=8).map(|bytes| tokio::spawn(store.append(id.clone(), Head::default(), block("d", 2, bytes))));
    assert_eq!(
        futures::future::join_all(race)
            .await
            .into_iter()
            .filter(|won| *won.as_ref().unwrap().as_ref().unwrap())
            .count(),
        1
    );
    for length in 3..7 {
        assert!(store.append(id.clone(), block("d", length - 1, 0).head, block("d", length, 600_000)).await.unwrap());
    }
    assert!(store.append(id.clone(), Head::default(), block("d2", 1, 1)).await.unwrap());
    assert!(!store.append(id.clone(), Head { length: 6, hash: [0; 16] }, block("d", 7, 1)).await.unwrap());
    assert_eq!(store.users(Some("logs".into())).await.unwrap()[0].events, 7);
    assert_eq!(
        store.heads(id.clone()).await.unwrap().into_values().map(|head| head.length).collect::<Vec<_>>(),
        [6, 1]
    );

    let from = async |length, most| store.blocks(id.clone(), DeviceId("d".into()), length, most).await.unwrap();
    assert_eq!(from(1, 9).await.iter().map(|block| block.head.length).collect::<Vec<_>>(), [2, 3, 4]);
    for length in [6, 9] {
        store.rewrite(id.clone(), block("d", length, 3)).await.unwrap();
    }
    store.scrub().await.unwrap();
    assert_eq!(from(6, 9).await, [block("d", 6, 3)]);
    assert_eq!(from(3, 1).await.len(), 1);
}

async fn documents(store: &dyn Store) {
    for name in ["b/é", "b/Z", "b/a", "b%", "c"] {
        assert!(store.put(name.into(), name.into(), false).await.unwrap());
    }
    assert!(!store.put("c".into(), vec![], false).await.unwrap());
    assert_eq!(store.get("c".into()).await.unwrap().unwrap(), b"c");
    assert!(store.put("c".into(), vec![], true).await.unwrap());
    assert_eq!(store.get("c".into()).await.unwrap().unwrap(), b"");
    assert_eq!(store.names("b/".into()).await.unwrap(), ["b/Z", "b/a", "b/é"]);
    store.remove_all("b%".into()).await.unwrap();
    assert_eq!(store.names(String::new()).await.unwrap().len(), 4);
}

async fn feeds(store: &'static dyn Store) {
    for name in ["di", "ed"] {
        store.add_user(user(name, "feeds")).await.unwrap();
    }
    let post =
        |author: &str, key: String, received| Post { key, author: user(author, "").id, received, content: vec![1] };
    let write = |writer: usize| async move {
        for number in 0..40 {
            let twice = vec![post("di", format!("{} {number}", writer / 2), 10); 2];
            store.post("red".into(), twice).await.unwrap();
        }
    };
    let writers: Vec<_> = (0..8).map(|writer| tokio::spawn(write(writer))).collect();
    // A reader that keeps up with the writers must never find a number missing.
    let mut after = 0;
    while after < 160 {
        for (number, _) in store.posts("red".into(), after, 7).await.unwrap() {
            after += 1;
            assert_eq!(number, after);
        }
    }
    futures::future::try_join_all(writers).await.unwrap();
    store.post("red".into(), vec![post("ed", "kept".into(), 30), post("di", "deleted".into(), 30)]).await.unwrap();
    store.expire(20).await.unwrap();
    store.delete_user(user("di", "").id).await.unwrap();
    assert_eq!(store.posts("red".into(), 0, 9).await.unwrap(), [(161, post("ed", "kept".into(), 30))]);
    let (red, other) = (store.feed("red".into()).await.unwrap(), store.feed("re".into()).await.unwrap());
    assert_eq!((red.last, red.expired, other.last, red.epoch == other.epoch), (162, 160, 0, false));
    assert_eq!(store.posts("re".into(), 0, 9).await.unwrap(), []);
}

fn suite(store: impl Store + 'static) {
    let store: &'static dyn Store = Box::leak(Box::new(store));
    block_on(async {
        accounts(store).await;
        logs(store).await;
        documents(store).await;
        feeds(store).await;
    })
}

#[test]
fn sled_passes_the_suite() {
    let folder = tempfile::tempdir().unwrap();
    suite(Embedded::open(folder.path()).unwrap());
}

#[test]
fn postgresql_passes_the_suite_and_a_newer_database_is_refused() {
    let database = Postgres::default();
    let open = || block_on(store::Postgres::open(&database.url()));
    suite(open().unwrap());
    assert_eq!(block_on(open().unwrap().users(None)).unwrap().len(), 4);
    database.sql("insert into migrations values (99)");
    assert!(format!("{:#}", open().err().unwrap()).contains("newer saytag-cloud"));
}
