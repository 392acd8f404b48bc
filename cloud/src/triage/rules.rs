//! The rules that a team's devices listen for: the saved ones, and those that somebody has subscribed to.

use std::time::Duration;

use anyhow::Result;
use saytag_common::triage::Rule;

use super::{REMEMBERED, now, since};
use crate::store::Store;

pub const MOST_SAVED: usize = 100;
const MOST_SUBSCRIBED: usize = 1000;
/// A subscription that lasts is noted again after this.
pub const RENEWAL: Duration = Duration::from_secs(3600);

pub async fn saved(store: &dyn Store, circle: &str) -> Result<Vec<Rule>> {
    Ok(store.read_all(&format!("rule/{circle}/saved/")).await?.into_iter().map(|(_, rule)| rule).collect())
}

pub async fn save(store: &dyn Store, circle: &str, rule: &Rule) -> Result<()> {
    store.write(format!("rule/{circle}/saved/{}", rule.name), rule).await
}

pub async fn delete(store: &dyn Store, circle: &str, name: &str) -> Result<()> {
    store.remove(vec![format!("rule/{circle}/saved/{name}")]).await
}

/// Notes the rules of a subscription that are not saved ones.
pub async fn note(store: &dyn Store, circle: &str, rules: Vec<Rule>) -> Result<()> {
    let saved = saved(store, circle).await?;
    for rule in rules.into_iter().filter(|rule| !saved.contains(rule)).map(|rule| Rule { name: String::new(), ..rule })
    {
        let name = format!("rule/{circle}/subscribed/{:.32}", blake3::hash(&postcard::to_vec(&rule)?).to_hex());
        if store.read::<(i64, Rule)>(name.clone()).await?.is_none_or(|(noted, _)| since(noted) >= RENEWAL) {
            store.write(name, &(now(), rule)).await?;
        }
    }
    Ok(())
}

/// The saved rules, and then the latest subscribed ones.
pub async fn watched(store: &dyn Store, circle: &str) -> Result<Vec<Rule>> {
    let prefix = format!("rule/{circle}/subscribed/");
    let mut subscribed: Vec<(String, (i64, Rule))> = store.read_all(&prefix).await?;
    subscribed.sort_by_key(|(_, (noted, _))| -noted);
    let old = subscribed
        .split_off(subscribed.partition_point(|(_, (noted, _))| since(*noted) < REMEMBERED).min(MOST_SUBSCRIBED));
    if !old.is_empty() {
        store.remove(old.into_iter().map(|(name, _)| format!("{prefix}{name}")).collect()).await?;
    }
    Ok(saved(store, circle).await?.into_iter().chain(subscribed.into_iter().map(|(_, (_, rule))| rule)).collect())
}
