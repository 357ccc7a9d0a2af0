//! A scripted model behind a real host, and one test for each host.

use std::sync::Mutex;

use deliberation_testkit::{ModelApi, Reply};

/// Plays its steps in order to the host's main conversation. Side requests, as for a title, get a word.
pub fn agent(steps: Vec<Reply>) -> ModelApi {
    let steps = Mutex::new(steps.into_iter());
    ModelApi::start(move |request| {
        let is_main = request.body["tools"].as_array().is_some_and(|tools| !tools.is_empty());
        is_main.then(|| steps.lock().unwrap().next()).flatten().unwrap_or_else(|| Reply::text("Noted."))
    })
}

macro_rules! in_each {
    ($test:ident: $($name:ident $cli:ident),+) => {
        mod $test {
            $(
                #[test]
                #[ignore = "needs the real CLI, tmux and scripts/isolated"]
                fn $name() {
                    super::$test(super::Cli::$cli);
                }
            )+
        }
    };
}
pub(crate) use in_each;
