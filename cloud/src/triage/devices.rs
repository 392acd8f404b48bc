//! When each device was last heard from, and what it had yet to send.

use anyhow::Result;
use saytag_proto::v1::Device;

use super::{REMEMBERED, now, since};
use crate::store::{Store, User};

pub async fn note(store: &dyn Store, user: &User, device: &str, backlog: u32) -> Result<()> {
    store.write(format!("device/{}/{device}", user.id.0), &(now(), backlog)).await
}

pub async fn of_team(store: &dyn Store, user: &User) -> Result<Vec<Device>> {
    let members = if user.team.is_empty() { vec![user.clone()] } else { store.users(Some(user.team.clone())).await? };
    let mut devices = Vec::new();
    for member in members {
        for (name, (contact, backlog)) in store.read_all(&format!("device/{}/", member.id.0)).await? {
            let device =
                Device { user: member.name.clone(), name, silent_seconds: since(contact).as_secs() as u32, backlog };
            devices.extend((since(contact) < REMEMBERED).then_some(device));
        }
    }
    Ok(devices)
}
