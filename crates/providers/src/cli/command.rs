//! A program of the user's that reads a prompt on stdin and prints its answer.

use std::io;

use deliberation_core::environment::Environment;
use deliberation_core::outcome::{Failure, FailureKind};
use deliberation_core::seat::{CommandLine, KeySource, Seat};

use super::adapter::{Adapter, Agent, Guard, Launch, Login, Profile};
use super::settings;
use crate::process;

pub fn agent(environment: &Environment, seat: &Seat, line: &CommandLine) -> Result<Agent, Failure> {
    let mut name = settings::expand_home(environment, &line.program);
    if name.components().count() > 1 {
        // A relative path starts at the config file, so that the repository under review cannot supply the program.
        name = environment.config_file.with_file_name("").join(name);
    }
    let program = process::find(environment, name).ok_or_else(|| {
        let message = format!("`{}` was not found, or is not executable", line.program);
        Failure::new(FailureKind::NotFound, message, "Install it, or give this seat's `command` as a full path.")
    })?;
    let mut profile = Profile::new(&line.program, program, seat, environment);
    profile.guard = Guard::Ours;
    profile.prints_plain_text = true;
    profile.resumes = false;
    profile.retried = &[];
    profile.writable = line.writable.iter().map(|path| settings::expand_home(environment, path)).collect();
    if profile.login == Login::Missing {
        profile.login = Login::Other("its own settings");
    }
    Ok(Agent { profile, adapter: Box::new(line.clone()) })
}

impl Adapter for CommandLine {
    fn prepare(&self, launch: &mut Launch) -> io::Result<()> {
        launch.arguments(&self.arguments);
        launch.go_without_images();
        launch.go_without_web_search();
        launch.pass(&self.pass_variables.iter().map(String::as_str).collect::<Vec<_>>());
        let key_variable = match &launch.profile.key {
            KeySource::Variable { name, .. } => name,
            _ => "DELIBERATION_API_KEY",
        };
        let given = [
            (key_variable, launch.key.take()),
            ("DELIBERATION_MODEL", launch.profile.model.clone()),
            ("DELIBERATION_EFFORT", launch.effort.map(|effort| effort.to_string())),
        ];
        launch.job.variables.extend(given.into_iter().filter_map(|(name, value)| Some((name.into(), value?.into()))));
        Ok(())
    }
}
