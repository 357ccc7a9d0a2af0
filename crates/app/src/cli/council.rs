//! `deliberation council`.

use deliberation_core::council::messages::Message;
use deliberation_core::council::settings::Mode;

use super::Exit;
use super::output::Output;
use crate::render::inert_line;
use crate::service::{Error, Service};

pub async fn run(service: &Service, mode: Option<Mode>, is_global: bool, output: Output) -> Result<Exit, Error> {
    output.result(&service.council(mode, is_global).await?, |state| {
        let here = format!(
            "{} {}",
            Message::ModeHere { mode: state.mode, project: &state.project },
            Message::Mode(state.mode)
        );
        let default = is_global.then(|| Message::DefaultMode(state.default).to_string());
        let last =
            state.last.as_ref().filter(|_| mode.is_none()).map(|last| Message::LastCheck(&last.message).to_string());
        default.into_iter().chain([here]).chain(last).map(|line| inert_line(&line) + "\n").collect()
    });
    Ok(Exit::Done)
}
