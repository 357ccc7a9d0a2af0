//! Whether a council that is turned on can check anything yet.

use deliberation_core::council::settings::Mode;
use deliberation_core::install::NAME;
use deliberation_core::review::reviewers::Bench;

use super::site::Site;
use crate::service::Service;

impl Service {
    /// What keeps turns from being checked in this mode, each with its fix.
    pub async fn council_gaps(&self, mode: Mode) -> Vec<String> {
        let bench = match mode {
            Mode::Off => return Vec::new(),
            Mode::Accept => Bench::Accept,
            Mode::Auto | Mode::Always => Bench::Review,
            Mode::Deep => Bench::Deep,
        };
        let no_hook = (!Site::all_present(&self.environment).iter().any(runs_the_hook))
            .then(|| "No host's settings run the council's hook yet. `deliberation setup` installs it.".to_owned());
        let reviewers = async { self.reviewers(&*self.config().await?, bench, None).await };
        no_hook.into_iter().chain(reviewers.await.err().map(|error| error.to_string())).collect()
    }
}

fn runs_the_hook(site: &Site) -> bool {
    let (target, contents) = (site.target, site.read().unwrap_or_default());
    contents.iter().any(|settings| !target.own_hooks(settings, target.stop_event()).is_empty())
        || site.own_plugin(&contents).is_some()
        || site.plugin_from_setup().is_some()
        // OpenCode has no hooks, and loads any plugin in this folder.
        || site.folder.join(format!("plugins/{NAME}.ts")).exists()
}
