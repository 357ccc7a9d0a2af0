//! The commands that ask no model: `panel` and `doctor`.

use deliberation_core::check::Level;
use deliberation_core::host::Host;
use serde_json::json;

use super::Exit;
use super::output::Output;
use crate::render::seats;
use crate::service::panel::SeatState;
use crate::service::{Error, Service};

pub async fn panel(service: &Service, expert: Option<&str>, wake: bool, output: Output) -> Result<Exit, Error> {
    if wake {
        service.end_rests().await?;
    }
    let panel = service.panel(None, expert, Host::identify(None, &service.environment).as_ref()).await?;
    output.warnings(&panel.warnings);
    if let (Some(why), false) = (&panel.error, output.json) {
        return Err(Error::NoSeats(why.clone()));
    }
    output.result(&panel, seats::panel);
    let has_seat = panel.seats.iter().any(|seat| seat.state != SeatState::Unavailable);
    Ok(if has_seat { Exit::Done } else { Exit::NotDone })
}

pub async fn doctor(service: &Service, output: Output) -> Result<Exit, Error> {
    let checks = service.doctor().await?;
    let ok = checks.iter().all(|check| check.level != Level::Fail);
    output.result(&json!({ "ok": ok, "checks": checks }), |_| seats::checks(&checks));
    Ok(if ok { Exit::Done } else { Exit::No })
}
