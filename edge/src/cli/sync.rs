//! What `saytag sync` and `saytag status` print.

use saytag::cloud::Synced;
use saytag::service::{CardStatus, Status};

use super::counted;

pub fn summary(synced: &Synced) -> String {
    let mut text = format!("Sent {} and received {}", counted(synced.sent, "event"), synced.received);
    for (is_so, news) in [
        (synced.new_model, "fetched the global model".into()),
        (synced.new_team_profile, "fetched what the team shares".into()),
        (synced.posted > 0, format!("posted {}", counted(synced.posted, "shot"))),
        (synced.rescored > 0, format!("had {} rescored", counted(synced.rescored, "shot"))),
        (synced.out_of_reach > 0, format!("found the photos of {} gone", counted(synced.out_of_reach, "shot"))),
    ] {
        if is_so {
            text += &format!("; {news}");
        }
    }
    text + "."
}

fn describe_card(card: &CardStatus) -> String {
    let mut parts = Vec::new();
    if card.can_remove {
        parts.push(
            "all photos and memos are copied and verified; it can be removed. Other files are not copied".to_owned(),
        );
    } else if card.pending > 0 {
        parts.push(format!("do not remove it; {} to copy", counted(card.pending, "shot")));
    }
    if card.failed > 0 {
        parts.push(format!("{} could not be copied, as the daemon's output explains", counted(card.failed, "item")));
    }
    if card.interrupted > 0 {
        parts.push(format!("a card was removed with {} left; put it back", counted(card.interrupted, "shot")));
    }
    if parts.is_empty() {
        parts.push("do not remove it; it is being scanned".to_owned());
    }
    format!("card:    {}", parts.join("; "))
}

pub fn describe(status: &Status) -> String {
    let mut lines = Vec::new();
    if let Some(watching) = &status.watching {
        let paused = watching.paused.as_ref().map(|cause| format!("; paused, as {cause}")).unwrap_or_default();
        lines.push(format!(
            "daemon:  watches {}, with {} to look at{paused}",
            watching.folder,
            counted(watching.backlog, "shot")
        ));
        lines.extend(watching.card.as_ref().map(describe_card));
    }
    match status.user.as_ref().zip(status.url.as_ref()) {
        None => lines.push("Not signed in: nothing leaves this device.".into()),
        Some((user, url)) => lines.extend([
            format!(
                "account: {user}{}",
                status.team.as_ref().map(|team| format!(", in the team {team}")).unwrap_or_default()
            ),
            format!("server:  {}", status.error.clone().unwrap_or_else(|| format!("{url} answers"))),
            format!("profile: {} to send", counted(status.unsent_events, "event")),
            format!("outbox:  {} to rescore, {} to post", counted(status.outbox, "shot"), status.unposted),
            format!("model:   {}", status.model.as_deref().unwrap_or("the starter")),
        ]),
    }
    lines.join("\n")
}
