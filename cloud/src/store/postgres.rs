//! The store on PostgreSQL, for several replicas.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use deadpool_postgres::{Hook, HookError, Manager, Pool, Runtime};
use futures::{StreamExt, TryFutureExt};
use saytag_common::sync::{DeviceId, Head, Heads};
use saytag_net::client;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::types::ToSql;
use tokio_postgres::{AsyncMessage, Config, Row};
use tokio_postgres_rustls::MakeRustlsConnect as Tls;
use tonic::async_trait;

use super::{BLOCKS_BYTES, Feed, Post, Store, StoredBlock, Token, User, UserId};

/// The format's version is the number of these that have run.
const MIGRATIONS: [&str; 2] =
    [include_str!("../../migrations/1-profiles.sql"), include_str!("../../migrations/2-triage.sql")];
const CONNECTIONS: usize = 16;
const PATIENCE: Duration = Duration::from_secs(5);

pub struct Postgres {
    pool: Pool,
    config: Config,
    tls: Tls,
}

impl Postgres {
    /// Connects, and brings the tables up to date.
    pub async fn open(url: &str) -> Result<Self> {
        // Whatever is encrypted is also verified.
        let url = url.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
        ensure!(
            !url.contains("sslrootcert="),
            "name the database's authority in SSL_CERT_FILE, in place of sslrootcert"
        );
        // The parser's own message could repeat the password.
        let mut config: Config =
            url.parse().map_err(|_| anyhow!("the database is no URL like postgres://user:password@host/name"))?;
        config.connect_timeout(PATIENCE).tcp_user_timeout(4 * PATIENCE).application_name("saytag-cloud");
        // By default, a host that dies during a query is noticed after two hours.
        config.keepalives_idle(2 * PATIENCE).keepalives_interval(PATIENCE);
        let is_near =
            config.get_hosts().iter().all(|host| !matches!(host, Host::Tcp(name) if !client::is_loopback(name)));
        let is_plain =
            config.get_ssl_mode() == SslMode::Disable || (is_near && config.get_ssl_mode() == SslMode::Prefer);
        config.ssl_mode(if is_plain { SslMode::Disable } else { SslMode::Require });
        let tls = Tls::new(client::system_trust()?);
        let manager = Manager::new(config.clone(), tls.clone());
        // A replica that vanishes must not keep a feed or a user locked.
        let impatient = Hook::async_fn(|client, _| {
            Box::pin(
                client.batch_execute("set idle_in_transaction_session_timeout = '20s'").map_err(HookError::Backend),
            )
        });
        let pool = Pool::builder(manager).max_size(CONNECTIONS).runtime(Runtime::Tokio1).post_create(impatient);
        // Each of the URL's hosts and addresses may use up the time for connecting.
        let store =
            Self { config, tls, pool: pool.wait_timeout(Some(PATIENCE)).create_timeout(Some(3 * PATIENCE)).build()? };
        store.migrate().await.context("cannot use the database")?;
        Ok(store)
    }

    /// Calls `wake` with each circle that any replica posts to, and with `None` where some may have been missed.
    pub async fn listen(&self, wake: impl Fn(Option<&str>)) {
        loop {
            if let Ok((client, mut connection)) = self.config.connect(self.tls.clone()).await {
                let mut messages = futures::stream::poll_fn(|context| connection.poll_message(context));
                let relay = async {
                    while let Some(Ok(message)) = messages.next().await {
                        if let AsyncMessage::Notification(posted) = message {
                            wake(Some(posted.payload()));
                        }
                    }
                };
                tokio::join!(relay, async {
                    client.batch_execute("listen saytag_posts").await.map(|()| wake(None)).ok()
                });
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }

    async fn migrate(&self) -> Result<()> {
        let mut client = self.pool.get().await?;
        let transaction = client.transaction().await?;
        // Replicas that start together take turns.
        let prepare = "select pg_advisory_xact_lock(hashtext('saytag'));
                       create table if not exists migrations (number integer primary key)";
        transaction.batch_execute(prepare).await?;
        let done: i64 = transaction.query_one("select count(*) from migrations", &[]).await?.get(0);
        ensure!(done as usize <= MIGRATIONS.len(), "a newer saytag-cloud has migrated it; update saytag-cloud");
        for (number, migration) in (1i32..).zip(MIGRATIONS).skip(done as usize) {
            transaction.batch_execute(migration).await?;
            transaction.execute("insert into migrations values ($1)", &[&number]).await?;
        }
        Ok(transaction.commit().await?)
    }

    async fn query(&self, sql: &str, values: &[&(dyn ToSql + Sync)]) -> Result<Vec<Row>> {
        let client = self.pool.get().await?;
        Ok(client.query(&client.prepare_cached(sql).await?, values).await?)
    }

    async fn execute(&self, sql: &str, values: &[&(dyn ToSql + Sync)]) -> Result<()> {
        self.query(sql, values).await.map(drop)
    }
}

fn user_of(row: &Row) -> User {
    User {
        id: UserId(row.get("id")),
        name: row.get("name"),
        team: row.get("team"),
        events: row.get::<_, i64>("events") as u64,
    }
}

fn head_of(row: &Row) -> Result<(DeviceId, Head)> {
    let head = Head { length: row.get::<_, i64>("length") as u64, hash: row.get::<_, &[u8]>("hash").try_into()? };
    Ok((DeviceId(row.get("device")), head))
}

#[async_trait]
impl Store for Postgres {
    async fn add_user(&self, user: User) -> Result<bool> {
        let sql = "insert into users values ($1, $2, $3, $4) on conflict do nothing returning id";
        Ok(!self.query(sql, &[&user.id.0, &user.name, &user.team, &(user.events as i64)]).await?.is_empty())
    }

    async fn users(&self, team: Option<String>) -> Result<Vec<User>> {
        let rows = match team {
            Some(team) => self.query("select * from users where team = $1 order by name", &[&team]).await?,
            None => self.query("select * from users order by name", &[]).await?,
        };
        Ok(rows.iter().map(user_of).collect())
    }

    async fn set_team(&self, user: UserId, team: String) -> Result<()> {
        self.execute("update users set team = $2 where id = $1", &[&user.0, &team]).await
    }

    async fn delete_user(&self, user: UserId) -> Result<()> {
        self.execute("delete from users where id = $1", &[&user.0]).await
    }

    async fn add_token(&self, token: Token) -> Result<()> {
        self.execute("insert into tokens values ($1, $2, $3)", &[&token.hash, &token.user.0, &token.created]).await
    }

    async fn tokens(&self, user: UserId) -> Result<Vec<Token>> {
        let rows = self.query("select * from tokens where user_id = $1 order by hash", &[&user.0]).await?;
        Ok(rows
            .iter()
            .map(|row| Token { hash: row.get("hash"), user: user.clone(), created: row.get("created") })
            .collect())
    }

    async fn remove_token(&self, hash: String) -> Result<()> {
        self.execute("delete from tokens where hash = $1", &[&hash]).await
    }

    async fn bearer_of(&self, hash: String) -> Result<Option<User>> {
        let sql = "select users.* from tokens join users on id = user_id where hash = $1";
        Ok(self.query(sql, &[&hash]).await?.first().map(user_of))
    }

    async fn heads(&self, user: UserId) -> Result<Heads> {
        self.query("select * from heads where user_id = $1", &[&user.0]).await?.iter().map(head_of).collect()
    }

    async fn append(&self, user: UserId, after: Head, block: StoredBlock) -> Result<bool> {
        let (device, length, hash) = (&block.device.0, block.head.length as i64, &block.head.hash[..]);
        let mut client = self.pool.get().await?;
        let transaction = client.transaction().await?;
        // This locks the user's row, so their appends take turns.
        let count = "update users set events = events + $2 where id = $1";
        let exists = transaction.execute(count, &[&user.0, &(length - after.length as i64)]).await? == 1;
        let head =
            transaction.query_opt("select * from heads where user_id = $1 and device = $2", &[&user.0, device]).await?;
        if !exists || head.as_ref().map(head_of).transpose()?.unwrap_or_default().1 != after {
            return Ok(false);
        }
        let both = "with block as (insert into blocks values ($1, $2, $3, $4, $5))
                    insert into heads values ($1, $2, $3, $4) on conflict (user_id, device) do update set length = $3, hash = $4";
        transaction.execute(both, &[&user.0, device, &length, &hash, &block.events]).await?;
        transaction.commit().await?;
        Ok(true)
    }

    async fn blocks(&self, user: UserId, device: DeviceId, length: u64, most: u32) -> Result<Vec<StoredBlock>> {
        let sql = "select * from (
                       select *, sum(octet_length(events)) over (order by length) - octet_length(events) as before
                       from blocks where user_id = $1 and device = $2 and length >= $3 order by length limit $4
                   ) as next where before < $5";
        let rows =
            self.query(sql, &[&user.0, &device.0, &(length as i64), &i64::from(most), &(BLOCKS_BYTES as i64)]).await?;
        rows.iter()
            .map(|row| head_of(row).map(|(device, head)| StoredBlock { device, head, events: row.get("events") }))
            .collect()
    }

    async fn rewrite(&self, user: UserId, block: StoredBlock) -> Result<()> {
        let sql = "update blocks set events = $4 where user_id = $1 and device = $2 and length = $3";
        self.execute(sql, &[&user.0, &block.device.0, &(block.head.length as i64), &block.events]).await
    }

    async fn feed(&self, circle: String) -> Result<Feed> {
        loop {
            if let Some(row) = self.query("select * from feeds where circle = $1", &[&circle]).await?.first() {
                let [last, expired] = ["last", "expired"].map(|column| row.get::<_, i64>(column) as u64);
                return Ok(Feed { epoch: row.get("epoch"), last, expired });
            }
            self.execute(
                "insert into feeds values ($1, $2) on conflict do nothing",
                &[&circle, &saytag_net::random_hex(4)],
            )
            .await?;
        }
    }

    /// A sequence would let a later number commit first, and a reader pass the earlier one. The
    /// feed's row stays locked until the commit, so its numbers become visible in order.
    async fn post(&self, circle: String, posts: Vec<Post>) -> Result<()> {
        let mut client = self.pool.get().await?;
        let transaction = client.transaction().await?;
        let lock =
            "insert into feeds values ($1, $2) on conflict (circle) do update set last = feeds.last returning last";
        let mut last: i64 = transaction
            .query_one(&transaction.prepare_cached(lock).await?, &[&circle, &saytag_net::random_hex(4)])
            .await?
            .get(0);
        let insert = "insert into posts select $1, $2, $3, id, $5, $6 from users where id = $4 on conflict (circle, key) do nothing";
        let insert = transaction.prepare_cached(insert).await?;
        for Post { key, author, received, content } in &posts {
            last += transaction
                .execute(&insert, &[&circle, &(last + 1), &key.as_bytes(), &author.0, received, content])
                .await? as i64;
        }
        let finish = "update feeds set last = $2 where circle = $1 returning pg_notify('saytag_posts', circle)";
        transaction.execute(&transaction.prepare_cached(finish).await?, &[&circle, &last]).await?;
        Ok(transaction.commit().await?)
    }

    async fn posts(&self, circle: String, after: u64, most: u32) -> Result<Vec<(u64, Post)>> {
        let sql = "select * from posts where circle = $1 and number > $2 order by number limit $3";
        let post = |row: &Row| {
            let (key, author) = (String::from_utf8(row.get("key"))?, UserId(row.get("author")));
            Ok((
                row.get::<_, i64>("number") as u64,
                Post { key, author, received: row.get("received"), content: row.get("content") },
            ))
        };
        self.query(sql, &[&circle, &(after as i64), &i64::from(most)]).await?.iter().map(post).collect()
    }

    async fn expire(&self, before: i64) -> Result<()> {
        let sql = "with gone as (delete from posts where received < $1 returning circle, number)
                   update feeds set expired = greatest(expired, highest)
                   from (select circle, max(number) as highest from gone group by circle) as each where each.circle = feeds.circle";
        self.execute(sql, &[&before]).await
    }

    async fn documents(&self, prefix: String) -> Result<Vec<(String, Vec<u8>)>> {
        let sql = "select * from documents where name >= $1 and name < $2 order by name";
        Ok(self
            .query(sql, &[&prefix, &format!("{prefix}{}", char::MAX)])
            .await?
            .iter()
            .map(|row| (row.get(0), row.get(1)))
            .collect())
    }

    async fn put(&self, name: String, content: Vec<u8>, replace: bool) -> Result<bool> {
        let sql = "insert into documents values ($1, $2) on conflict (name) do update set content = $2 where $3 returning name";
        Ok(!self.query(sql, &[&name, &content, &replace]).await?.is_empty())
    }

    async fn get(&self, name: String) -> Result<Option<Vec<u8>>> {
        Ok(self.query("select content from documents where name = $1", &[&name]).await?.first().map(|row| row.get(0)))
    }

    async fn names(&self, prefix: String) -> Result<Vec<String>> {
        let sql = "select name from documents where name >= $1 and name < $2 order by name";
        Ok(self.query(sql, &[&prefix, &format!("{prefix}{}", char::MAX)]).await?.iter().map(|row| row.get(0)).collect())
    }

    async fn remove(&self, names: Vec<String>) -> Result<()> {
        self.execute("delete from documents where name = any($1)", &[&names]).await
    }

    /// Autovacuum does this.
    async fn scrub(&self) -> Result<()> {
        Ok(())
    }
}
