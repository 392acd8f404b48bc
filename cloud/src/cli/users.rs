//! `saytag-cloud user`, `token` and `team`.

use anyhow::{Result, ensure};
use clap::builder::BoolishValueParser;
use saytag_cloud::accounts::{self, name};
use saytag_cloud::store::Store;
use saytag_files::console::{counted, print_line};

/// So many digits of a token's hash name it in a list.
const ID_DIGITS: usize = 8;

#[derive(clap::Subcommand)]
pub enum User {
    /// Add a user, and print their token
    Add {
        #[arg(value_parser = name)]
        name: String,
        /// Without it, the user is a team of one
        #[arg(long, value_parser = name)]
        team: Option<String>,
    },
    /// List the users, with their teams and numbers of events
    List {
        /// Print one JSON object for each
        #[arg(long)]
        json: bool,
    },
    /// Put a user into a team, or with none, out of theirs
    Move {
        #[arg(value_parser = name)]
        name: String,
        #[arg(long, value_parser = name)]
        team: Option<String>,
    },
    /// Erase a user, with their tokens and their profile
    #[command(alias = "remove")]
    Delete {
        #[arg(value_parser = name)]
        name: String,
    },
}

#[derive(clap::Subcommand)]
pub enum Token {
    /// Print another token for a user
    Add {
        #[arg(value_parser = name)]
        user: String,
    },
    /// List a user's tokens by their ids
    List {
        #[arg(value_parser = name)]
        user: String,
    },
    /// Revoke one token of a user, or all of them
    Revoke {
        #[arg(value_parser = name)]
        user: String,
        /// Its id, or the token itself [default: all]
        id: Option<String>,
    },
}

#[derive(clap::Args)]
pub struct Team {
    #[arg(value_parser = name)]
    name: String,
    /// Whether each member's tags also serve the others. Rosters always do
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    #[arg(num_args = 0..=1, default_missing_value = "yes")]
    pool_tags: Option<bool>,
}

pub async fn user(command: User, store: &dyn Store) -> Result<()> {
    match command {
        User::Add { name, team } => print_line(accounts::add(store, name, team).await?)?,
        User::List { json } => {
            for user in store.users(None).await? {
                match json {
                    true => print_line(serde_json::to_string(&user)?)?,
                    false => print_line(format_args!(
                        "{:<20} {:<20} {}",
                        user.name,
                        user.team,
                        counted(user.events as usize, "event")
                    ))?,
                }
            }
        }
        User::Move { name, team } => {
            store.set_team(accounts::find(store, &name).await?.id, team.unwrap_or_default()).await?
        }
        User::Delete { name } => {
            accounts::delete(store, &accounts::find(store, &name).await?).await?;
            store.scrub().await?;
            eprintln!("Deleted {name}.");
        }
    }
    Ok(())
}

pub async fn token(command: Token, store: &dyn Store) -> Result<()> {
    let (Token::Add { user } | Token::List { user } | Token::Revoke { user, .. }) = &command;
    let user = accounts::find(store, user).await?;
    let mut tokens = store.tokens(user.id.clone()).await?;
    tokens.sort_by_key(|token| token.created);
    match command {
        Token::Add { .. } => print_line(accounts::add_token(store, user.id).await?)?,
        Token::List { .. } => {
            for token in tokens {
                print_line(format_args!(
                    "{}  made {}",
                    &token.hash[..ID_DIGITS],
                    jiff::Timestamp::from_second(token.created)?
                ))?;
            }
        }
        Token::Revoke { id, .. } => {
            tokens.retain(|token| {
                id.as_ref().is_none_or(|id| *id == token.hash[..ID_DIGITS] || accounts::token_hash(id) == token.hash)
            });
            ensure!(!tokens.is_empty(), "{} has no such token; `saytag-cloud token list` shows them", user.name);
            for token in &tokens {
                store.remove_token(token.hash.clone()).await?;
            }
            eprintln!("Revoked {}.", counted(tokens.len(), "token"));
        }
    }
    Ok(())
}

pub async fn team(Team { name, pool_tags }: Team, store: &dyn Store) -> Result<()> {
    let members: Vec<String> = store.users(Some(name.clone())).await?.into_iter().map(|user| user.name).collect();
    ensure!(!members.is_empty(), "nobody is in the team {name:?}; `saytag-cloud user add NAME --team TEAM` starts one");
    if let Some(pools) = pool_tags {
        accounts::set_pools_tags(store, &name, pools).await?;
    }
    print_line(format_args!("members:    {}", members.join(", ")))?;
    Ok(print_line(format_args!(
        "pools tags: {}",
        if accounts::pools_tags(store, &name).await? { "yes" } else { "no" }
    ))?)
}
