//! `doctor` on each host: would it start us, with the variables and the time that our calls need?

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use deliberation_core::check::{Check, Level};
use deliberation_core::config::Config;
use deliberation_core::install::{NAME, PLUGIN_FROM_SETUP, Passing, RELAY_PREFIX, Target, command_line, hook_program};
use deliberation_providers::process::{self, Job};
use futures_util::future::join_all;
use serde_json::{Value, json};

use super::site::Site;
use crate::service::Service;

const START_LIMIT: Duration = Duration::from_secs(20);

impl Service {
    pub(in crate::service) async fn check_hosts(&self, config: &Config) -> Vec<Check> {
        let sites = Site::all_present(&self.environment);
        if sites.is_empty() {
            return Vec::new();
        }
        let mut variables = self.variables_to_pass(config);
        variables.retain(|name| self.environment.get_os(name).is_some());
        join_all(sites.iter().map(|site| self.check_host(site, &variables))).await.concat()
    }

    async fn check_host(&self, site: &Site, variables: &BTreeSet<String>) -> Vec<Check> {
        let (target, subject) = (site.target, format!("host {}", site.target.name));
        let run_setup = format!("run `deliberation setup {}`", target.name);
        let contents = match site.read() {
            Ok(contents) => contents,
            Err(problem) => return vec![Check::warn(subject, problem, format!("Mend it, then {run_setup}."))],
        };
        let (settings, hooks) = (&contents[0], &contents[contents.len() - 1]);
        let mut report = Report { subject, run_setup, checks: Vec::new() };
        let node: Vec<_> = contents.iter().flat_map(|settings| target.node_entries(settings)).collect();
        if !node.is_empty() {
            report.add(
                Level::Warn,
                format!("the Node tool is still registered, as {}", node.join(", ")),
                "To replace it",
            );
        }

        let (plugin, from_setup) = (site.own_plugin(&contents), site.plugin_from_setup());
        let (file, servers) = from_setup.as_ref().map_or((&site.settings_file, settings), |(file, it)| (file, it));
        let entry = &servers[target.servers][NAME];
        let has_copy = from_setup.is_some();
        if has_copy && plugin.is_some() {
            report.add(Level::Warn, "the plugin is installed twice".into(), "To keep one");
        } else if has_copy && hooks["enabledPlugins"][PLUGIN_FROM_SETUP] == false {
            let fix = format!("Run `claude plugin enable {PLUGIN_FROM_SETUP}`.");
            report.checks.push(Check::warn(&report.subject, "the plugin is turned off", fix));
        }
        let found = match &plugin {
            Some(plugin) => {
                let started = self.try_server(&[NAME, "mcp"], |_| true).await;
                let fix = format!("Put {} on your PATH.", self.environment.executable.display());
                report.checks.extend(started.err().map(|why| Check::fail(&report.subject, why, fix)));
                plugin.clone()
            }
            None if node.contains(&NAME) && !has_copy => return report.checks,
            None if entry.is_null() => {
                report.add(Level::Warn, format!("{} is here, and does not know us", target.title), "To register");
                return report.checks;
            }
            None => {
                self.check_entry(target, file, entry, variables, &mut report).await;
                format!("the server in {} starts and answers", file.display())
            }
        };
        self.check_hooks(site, settings, hooks, plugin.is_some() || has_copy, &mut report);
        if report.checks.is_empty() {
            report.checks.push(Check::ok(report.subject, found));
        }
        report.checks
    }

    async fn check_entry(
        &self,
        target: &Target,
        settings_file: &Path,
        entry: &Value,
        variables: &BTreeSet<String>,
        report: &mut Report,
    ) {
        let renew = format!("If you have edited its entry in {}, delete that. Then", settings_file.display());
        if entry["enabled"] == false || entry["disabled"] == true {
            report.add(Level::Warn, "the server is turned off".into(), &renew);
        }
        let is_passed = |name: &str| {
            let is_listed = entry["env_vars"].as_array().is_some_and(|names| names.contains(&json!(name)));
            let is_set = ["", RELAY_PREFIX].iter().any(|prefix| !entry["env"][format!("{prefix}{name}")].is_null());
            target.passing == Passing::Inherited || is_listed || is_set
        };
        let line = command_line(entry);
        if let Err(why) = self.try_server(&line, |name| !variables.contains(name) || is_passed(name)).await {
            report.add(Level::Fail, why, &renew);
        }
        let is_missed =
            |name: &&str| !is_passed(name) && (target.passing != Passing::Impossible || name.contains("KEY"));
        let missed = variables.iter().map(String::as_str).filter(is_missed).collect::<Vec<_>>().join(", ");
        let detail = format!("the server is not given {missed}");
        match target.passing {
            _ if missed.is_empty() => {}
            Passing::Impossible => {
                report.checks.push(Check::warn(&report.subject, detail, "Give those seats an `apiKeyCommand`."));
            }
            _ => report.add(Level::Warn, detail, &renew),
        }
        let told = line.iter().skip_while(|word| **word != "--time-limit").nth(1).and_then(|it| it.parse::<f64>().ok());
        let allowed =
            target.raise.and_then(|raise| Some(entry[raise.key].as_f64()? / f64::from(raise.units_per_second)));
        if told > allowed {
            let fix = format!("Make the two agree in {}.", settings_file.display());
            let detail = "the host gives up on a call sooner than `--time-limit` says";
            report.checks.push(Check::warn(&report.subject, detail, fix));
        }
    }

    /// Starts the server as the host would, and opens a session with it.
    async fn try_server(&self, line: &[&str], is_passed: impl Fn(&str) -> bool) -> Result<(), String> {
        let (name, arguments) = line.split_first().ok_or("the server has no command")?;
        let client = json!({ "name": "deliberation-doctor", "version": "0" });
        let params = json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client });
        let mut variables = self.environment.variables.clone();
        variables.retain(|name, _| name.to_str().is_none_or(&is_passed));
        let job = Job {
            program: self.find_program(name)?,
            arguments: arguments.iter().map(Into::into).collect(),
            variables,
            directory: self.environment.working_dir.clone(),
            input: format!("{}\n", json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params }))
                .into(),
            output_limit: 1 << 20,
            ..Job::default()
        };
        let ended = tokio::time::timeout(START_LIMIT, process::collect(&self.environment, job)).await;
        let stdout = ended.ok().and_then(Result::ok).map(|(_, stdout)| stdout).unwrap_or_default();
        let reply: Value = serde_json::from_slice(&stdout).unwrap_or_default();
        match reply["result"]["serverInfo"]["version"].as_str() {
            Some(env!("CARGO_PKG_VERSION")) => Ok(()),
            Some(version) => Err(format!("{name} is version {version}, and this is {}", env!("CARGO_PKG_VERSION"))),
            None => Err(format!("{name} does not answer as an MCP server")),
        }
    }

    fn find_program(&self, name: &str) -> Result<PathBuf, String> {
        process::find(&self.environment, name).ok_or_else(|| format!("the program {name} is not found"))
    }

    fn check_hooks(&self, site: &Site, settings: &Value, hooks: &Value, has_plugin: bool, report: &mut Report) {
        let (target, Some(file)) = (site.target, &site.hooks_file) else { return };
        let (own, path) = (target.own_hooks(hooks, target.stop_event()), file.display());
        let mut warn = |detail: &str, fix: String| report.checks.push(Check::warn(&report.subject, detail, fix));
        if own.len() + usize::from(has_plugin) > 1 {
            warn("a turn would be checked twice", format!("Delete a `hook {}` from {path}.", target.name));
        } else if hooks["disableAllHooks"] == true || hooks["hooksConfig"]["enabled"] == false {
            warn("hooks are turned off, so no turn is checked", format!("Turn them on in {path}."));
        } else if has_plugin {
        } else if target.add_hooks(hooks, NAME).is_some() {
            report.add(Level::Warn, "the council's hooks are missing".into(), "To add them");
        } else if let Some(Err(why)) = own.first().and_then(|hook| hook_program(hook)).map(|it| self.find_program(&it))
        {
            report.add(
                Level::Fail,
                format!("for the hook, {why}"),
                &format!("If you have edited it in {path}, delete it. Then"),
            );
        } else if target.wants_trust {
            let mut trusted = settings["hooks"]["state"].as_object().into_iter().flatten();
            if !trusted.any(|(hook, state)| hook.contains("hooks.json:stop:") && state["trusted_hash"].is_string()) {
                warn("the hooks are not trusted yet", target.last_step.into());
            }
        }
    }
}

struct Report {
    subject: String,
    run_setup: String,
    checks: Vec<Check>,
}

impl Report {
    /// A problem that `setup` mends. `lead` starts the sentence that says so.
    fn add(&mut self, level: Level, detail: String, lead: &str) {
        self.checks.push(Check { level, ..Check::warn(&self.subject, detail, format!("{lead}, {}.", self.run_setup)) });
    }
}
