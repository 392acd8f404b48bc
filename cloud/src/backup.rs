//! One file with all that a store holds, which any store can take back.
//!
//! It is a line with the version, then records in postcard, each after its length in four bytes,
//! then a length of zero and the BLAKE3 hash of the records.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use saytag_common::encoding;
use saytag_common::sync::Head;
use serde::{Deserialize, Serialize};

use crate::logs::read_logs;
use crate::store::{Post, Store, StoredBlock, Token, User, UserId};

pub const MARK: &[u8] = b"saytag-cloud backup ";
const HEADER: &[u8] = b"saytag-cloud backup 1\n";
const LARGEST_RECORD: usize = 64 << 20;

#[derive(Serialize, Deserialize)]
enum Record {
    User(User),
    Token(Token),
    Block(UserId, StoredBlock),
    Document(String, Vec<u8>),
    Post(String, Post),
}

/// The store may be in use: logs only grow, so each is caught at some moment of its life.
pub async fn write(store: &dyn Store, out: &mut impl Write) -> Result<()> {
    out.write_all(HEADER)?;
    let mut hasher = blake3::Hasher::new();
    let mut put = |record: Record| {
        let bytes = postcard::to_vec(&record)?;
        hasher.update(&bytes);
        out.write_all(&(bytes.len() as u32).to_le_bytes())?;
        anyhow::Ok(out.write_all(&bytes)?)
    };
    let users = store.users(None).await?;
    for user in &users {
        put(Record::User(User { events: 0, ..user.clone() }))?;
        store.tokens(user.id.clone()).await?.into_iter().try_for_each(|token| put(Record::Token(token)))?;
        let blocks = read_logs(store, &user.id, Default::default()).await?.unwrap_or_default();
        blocks.into_iter().try_for_each(|block| put(Record::Block(user.id.clone(), block)))?;
    }
    for circle in users.iter().map(User::circle).collect::<BTreeSet<_>>() {
        let mut after = 0;
        while let page @ [.., (last, _)] = &store.posts(circle.clone(), after, 100).await?[..] {
            page.iter().try_for_each(|(_, post)| put(Record::Post(circle.clone(), post.clone())))?;
            after = *last;
        }
    }
    for name in store.names(String::new()).await? {
        store.get(name.clone()).await?.map(|content| put(Record::Document(name, content))).transpose()?;
    }
    Ok(out.write_all(&[&[0; 4], &hasher.finalize().as_bytes()[..]].concat())?)
}

fn records(mut input: impl Read) -> Result<impl Iterator<Item = Result<Record>>> {
    let mut take = move |count: usize| {
        ensure!(count <= LARGEST_RECORD, "it is damaged");
        let mut bytes = vec![0; count];
        input.read_exact(&mut bytes).context("it is cut short").map(|()| bytes)
    };
    let header = take(HEADER.len()).unwrap_or_default();
    ensure!(header.starts_with(MARK), "it is no backup of saytag-cloud");
    ensure!(header == HEADER, "a newer saytag-cloud wrote it; update saytag-cloud");
    let mut hasher = blake3::Hasher::new();
    let mut next = move || match u32::from_le_bytes(take(4)?[..].try_into()?) {
        0 => (*hasher.finalize().as_bytes() == *take(32)?).then_some(None).context("it is damaged"),
        length => {
            let bytes = take(length as usize)?;
            hasher.update(&bytes);
            encoding::decode(&bytes).map(Some).ok().context("it is damaged")
        }
    };
    Ok(std::iter::from_fn(move || next().transpose()))
}

/// Reads the file twice: nothing is stored unless all of it is sound. Returns the number of users.
pub async fn restore<R: Read>(store: &dyn Store, open: impl Fn() -> std::io::Result<R>) -> Result<usize> {
    records(open()?)?.try_for_each(|record| record.map(drop))?;
    let is_empty =
        store.users(None).await?.is_empty() && store.names(String::new()).await?.iter().all(|name| name == "authority");
    ensure!(is_empty, "the store is not empty; restore into a new home folder or database");
    let (mut users, mut last) = (0, None);
    for record in records(open()?)? {
        match record? {
            Record::User(user) => users += usize::from(store.add_user(user).await?),
            Record::Token(token) => store.add_token(token).await?,
            Record::Block(user, block) => {
                let log = (user.clone(), block.device.clone());
                let after = last.replace((log.clone(), block.head)).filter(|(before, _)| *before == log);
                store.append(user, after.map_or(Head::default(), |(_, head)| head), block).await?;
            }
            Record::Post(circle, post) => store.post(circle, vec![post]).await?,
            Record::Document(name, content) => drop(store.put(name, content, true).await?),
        }
    }
    Ok(users)
}
