//! `saytag login`, `logout` and `account`.

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use saytag::cloud::{self, Account, Cloud};
use saytag::profile_file::ProfileFile;
use saytag::report::Event;
use saytag::service::{Request, door};
use saytag::{folders, profile_export, runtime};
use saytag_net::{certificates, client};
use saytag_proto::v1::DeleteAccountRequest;

#[derive(clap::Args)]
pub struct Login {
    /// The server, such as https://tags.example.org:7443. The token comes from SAYTAG_TOKEN, or from a prompt
    #[arg(value_parser = client::server_url)]
    url: String,
    /// Trust this certificate or authority, in PEM. A public one or the server's own needs no file
    #[arg(long, value_name = "FILE")]
    certificate: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// Write all that the server holds of you, as `profile export` does
    Export {
        /// [default: standard output]
        file: Option<PathBuf>,
    },
    /// Erase your account on the server. This device keeps its profile
    Delete {
        /// The account's name, to be sure
        name: String,
    },
}

pub fn login(Login { url, certificate }: Login) -> Result<()> {
    let read = |path: PathBuf| {
        let attempt = || {
            std::fs::read_to_string(&path)
                .map_err(Into::into)
                .and_then(|pem| certificates::parse(pem.as_bytes()).map(|_| pem))
        };
        attempt().with_context(|| path.display().to_string())
    };
    let certificate = certificate.map(read).transpose()?;
    let token = match std::env::var("SAYTAG_TOKEN").ok().filter(|token| !token.is_empty()) {
        Some(token) => token,
        None if stdin().is_terminal() => rpassword::prompt_password("Token: ")?,
        None => stdin().lines().next().transpose()?.unwrap_or_default(),
    };
    ensure!(!token.trim().is_empty(), "there is no token; set SAYTAG_TOKEN to the one from `saytag-cloud user add`");
    let account = cloud::authenticate(&url, &token, certificate)?;
    let mut print_note = |event| {
        if let Event::Note(note) = event {
            eprintln!("{note}");
        }
    };
    door::call(Request::Login(account.clone()), &AtomicBool::new(false), &mut print_note)?;
    eprintln!(
        "Signed in to {} as {}. `saytag sync` exchanges your profile and fetches the global model.",
        account.url, account.name
    );
    if ProfileFile::load(&folders::state()?)?.profile.lists().next().is_some() {
        eprintln!("A team gets the rosters that `saytag roster` shows as shared.");
    }
    Ok(())
}

pub fn logout() -> Result<()> {
    let home = folders::state()?;
    let _turn = cloud::sync_lock(&home)?;
    cloud::logout(&home)?;
    eprintln!("Signed out. The profile stays on this device.");
    Ok(())
}

pub fn run(action: Action) -> Result<()> {
    let cloud = Cloud::new(Account::required(&folders::state()?)?)?;
    match action {
        Action::Export { file } => profile_export::write(&runtime().block_on(cloud.export())?, file.as_deref()),
        Action::Delete { name } => {
            runtime()
                .block_on(cloud.accounts().delete_account(DeleteAccountRequest { name }))
                .map_err(|status| cloud.error(status))?;
            eprintln!("The account is erased from {}.", cloud.account.url);
            logout()
        }
    }
}
