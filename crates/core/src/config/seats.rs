//! Resolves providers and model records into seats: where each one goes, with which key, and whether it may.

use std::num::NonZeroU64;
use std::time::Duration;

use strum::VariantArray;

use super::Doubt;
use super::file::{File, ModelRecord, Provider};
use crate::environment::Environment;
use crate::panel::{Closed, Member, Roster};
use crate::seat::{CommandLine, Effort, KeySource, Route, Seat, WireFormat};
use crate::vendors::{Api, Vendor};

/// The providers that are seats by themselves, in panel order.
const BUILT_IN: [(&str, Vendor); 5] = [
    ("codex", Vendor::Codex),
    ("gemini", Vendor::Gemini),
    ("grok", Vendor::Xai),
    ("claude", Vendor::Claude),
    ("opencode", Vendor::OpenCode),
];

/// A provider with one of these in doubt might send text where the user said it must not go.
const GUARDING_KEYS: [&str; 4] = ["enabled", "apiBase", "apiKeyEnv", "apiKeyCommand"];

pub(super) struct Seating<'a> {
    pub file: &'a File,
    pub from_file: bool,
    pub doubts: &'a [Doubt],
    pub environment: &'a Environment,
}

impl Seating<'_> {
    pub fn roster(&self, warnings: &mut Vec<String>) -> Roster {
        let mut roster = Roster::new(self.file.routing.max_fanout.map_or(3, usize::from));
        let apis = Vendor::VARIANTS.iter().filter(|vendor| vendor.api().is_some());
        let built_in = BUILT_IN.map(|(name, vendor)| (name.to_owned(), vendor));
        for (name, vendor) in built_in.into_iter().chain(apis.map(|vendor| (vendor.to_string(), *vendor))) {
            self.add_provider(&mut roster, name, vendor);
        }
        for (id, record) in &self.file.models {
            let Some(vendor) = record.provider else { continue };
            let name = format!("{vendor}:{id}");
            let member = self.open(&vendor.to_string()).and_then(|()| match record.enabled {
                Some(false) => Err(format!("`models.{id}.enabled` is false")),
                _ => self.record(&name, id, vendor, record).inspect_err(|why| {
                    warnings.push(format!("`models.{id}` is left out: {why}"));
                }),
            });
            roster.add(member.map_err(|why| Closed { name, why, is_configured: true }));
        }
        let is_wanted =
            |record: &ModelRecord| record.provider == Some(Vendor::OpenRouter) && record.enabled != Some(false);
        if self.file.providers.get("openrouter").is_none() && self.file.models.values().any(is_wanted) {
            warnings.push("the OpenRouter records are left out until `providers` has `\"openrouter\": {}`".into());
        }
        roster
    }

    /// Claude Code, whether or not the config has a block for it, unless that disables it.
    pub fn claude(&self) -> Option<Seat> {
        let (name, vendor) = ("claude", Vendor::Claude);
        let settings = self.provider_settings(name, vendor, self.file.providers.get(name));
        self.open(name).and_then(|()| self.seat(name, name, vendor, &settings)).ok()
    }

    /// OpenRouter, which is asked for its public list even with no block of its own, though not if that disables it.
    pub fn catalogue_source(&self) -> Result<Seat, String> {
        let name = "openrouter";
        let is_unmentioned = self.file.providers.get(name).is_none()
            && self.doubts.iter().all(|doubt| doubt.setting.first().is_none_or(|section| section != "providers"));
        self.open(name).or_else(|why| if is_unmentioned { Ok(()) } else { Err(why) })?;
        let seat = self.seat(name, name, Vendor::OpenRouter, &ModelRecord::default())?;
        // The list is public, and a gateway before it may want the key.
        let is_public = self.file.providers.get(name).is_none_or(|block| block.api_base.is_none());
        Ok(if is_public { Seat { key: KeySource::None, ..seat } } else { seat })
    }

    fn add_provider(&self, roster: &mut Roster, name: String, vendor: Vendor) {
        let block = self.file.providers.get(&name);
        let is_built_in = BUILT_IN.iter().any(|(built_in, _)| *built_in == name);
        let is_on_by_default = super::ON_BY_DEFAULT.contains(&name.as_str());
        let seat = self.open(&name).and_then(|()| match block {
            None if self.from_file && !is_on_by_default => Err(format!("the config has no `providers.{name}` block")),
            _ => self.seat(&name, &name, vendor, &self.provider_settings(&name, vendor, block)),
        });
        if let Ok(seat) = &seat
            && (!self.from_file || block.is_some_and(|block| block.allow_raw_model == Some(true)))
        {
            roster.allow_any_model(seat.clone(), self.from_file);
        }
        let joins = match block {
            Some(block) => is_built_in || (block.model.is_some() && vendor != Vendor::OpenRouter),
            None => is_built_in && vendor != Vendor::OpenCode,
        };
        let member = seat.and_then(|seat| match &seat.model {
            None if vendor.api().is_some() => Err(format!("`providers.{name}.defaultModel` is not set")),
            _ => Ok(Member { ask_all: joins, consensus: joins, ..Member::new(seat) }),
        });
        roster.add(member.map_err(|why| Closed { name, why, is_configured: joins }));
    }

    /// The seat named after a provider, described as if it were a model record.
    fn provider_settings(&self, name: &str, vendor: Vendor, block: Option<&Provider>) -> ModelRecord {
        let variable = |name: &str| self.environment.get(name);
        let default_model = vendor.api().and_then(|api| api.default_model);
        let fallback = match name {
            "gemini" => variable("GEMINI_DEFAULT_MODEL"),
            "grok" => variable("GROK_DEFAULT_MODEL").or(default_model),
            "xai" => None,
            _ => default_model.filter(|_| !self.from_file),
        };
        let pinned = block.and_then(|block| block.model.as_deref().or(block.default_model.as_deref()));
        let grok_effort = || variable("GROK_REASONING_EFFORT").and_then(|e| e.parse().ok()).unwrap_or(Effort::High);
        ModelRecord {
            model: pinned.or(fallback).map(str::to_owned),
            reasoning_effort: block.and_then(|block| block.reasoning_effort).or((name == "grok").then(grok_effort)),
            ..ModelRecord::default()
        }
    }

    /// Whether anything may be sent to this provider, or the reason why not.
    fn open(&self, provider: &str) -> Result<(), String> {
        let doubt = self.doubts.iter().find(|doubt| match doubt.setting.as_slice() {
            [section, name] => section == "providers" && name == provider,
            [section, name, key] => section == "providers" && name == provider && GUARDING_KEYS.contains(&&**key),
            _ => false,
        });
        match (doubt, self.file.providers.get(provider)) {
            (Some(doubt), _) => Err(format!("the config has a mistake at {}", doubt.mistake)),
            (None, Some(block)) if block.enabled == Some(false) => {
                Err(format!("`providers.{provider}.enabled` is false"))
            }
            (None, None) if self.from_file && provider == "openrouter" => {
                Err("the config has no `providers.openrouter` block".into())
            }
            // The built-in seat and the records are two ways to the same vendor.
            _ if provider == "grok" => self.open("xai"),
            _ => Ok(()),
        }
    }

    fn record(&self, name: &str, id: &str, vendor: Vendor, record: &ModelRecord) -> Result<Member, String> {
        let is_own = |doubt: &&Doubt| matches!(&*doubt.setting, [section, key, ..] if section == "models" && key == id);
        if let Some(doubt) = self.doubts.iter().find(is_own) {
            return Err(format!("it has a mistake on line {}", doubt.mistake.line));
        }
        let is_id_character = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        if id.is_empty() || !id.chars().all(is_id_character) || id == "openrouter-default" {
            return Err("an id has only lower-case letters, digits and hyphens, and is not `openrouter-default`".into());
        }
        if record.model.is_none() && vendor.api().is_some() {
            return Err("it has no `model`".into());
        }
        Ok(Member {
            id: Some(id.to_owned()),
            ask_all: record.ask_all != Some(false),
            consensus: record.consensus == Some(true),
            experts: record.experts.clone(),
            ..Member::new(self.seat(name, &vendor.to_string(), vendor, record)?)
        })
    }

    fn seat(&self, name: &str, provider: &str, vendor: Vendor, own: &ModelRecord) -> Result<Seat, String> {
        let absent = Provider::default();
        let block = self.file.providers.get(provider).unwrap_or(&absent);
        let (route, key) = match vendor.api() {
            Some(api) => self.http(provider, vendor, api, block, own)?,
            None => program(vendor, block, own)?,
        };
        let timeouts = [own.timeout, block.defaults.timeout, block.timeout, self.file.providers.defaults.timeout];
        let default_timeout = match vendor {
            Vendor::Gemini => Duration::from_secs(420),
            Vendor::OpenRouter => Duration::from_secs(180),
            _ if provider == "grok" => Duration::from_secs(180),
            _ => Duration::from_secs(600),
        };
        Ok(Seat {
            name: name.to_owned(),
            vendor,
            model: own.model.clone(),
            configured_family: own.family.clone(),
            route,
            key,
            effort: own.reasoning_effort.or(block.defaults.reasoning_effort).or(block.reasoning_effort),
            temperature: own.temperature.or(block.defaults.temperature),
            max_output_tokens: own.max_output_tokens.map(u32::from),
            context_tokens: own.context_tokens.map(NonZeroU64::get),
            timeout: timeouts
                .into_iter()
                .flatten()
                .next()
                .map_or(default_timeout, |ms| Duration::from_millis(ms.get())),
        })
    }

    fn http(
        &self,
        provider: &str,
        vendor: Vendor,
        api: Api,
        block: &Provider,
        own: &ModelRecord,
    ) -> Result<(Route, KeySource), String> {
        let from_variable = api.base_variable.and_then(|name| self.environment.get(name));
        let shared = block.api_base.as_deref().or(from_variable).or(api.base).map(|base| base.trim_end_matches('/'));
        let base = own.api_base.as_deref().map(|base| base.trim_end_matches('/')).or(shared);
        let base = base.ok_or_else(|| format!("neither it nor `providers.{provider}` has an `apiBase`"))?;
        let is_vendors_own = Some(base) == api.base;
        // Another server may well be keyless, so only the vendor's own is not tried without a key.
        let required = is_vendors_own || provider == "grok";
        let inherited = key_source(&block.api_key_command, &block.api_key_env, required)
            .or(api.key_variable.map(|name| KeySource::Variable { name: name.to_owned(), required }))
            .filter(|_| Some(base) == shared);
        let key = key_source(&own.api_key_command, &own.api_key_env, true).or(inherited);
        // "OpenAI-compatible" servers all speak Chat Completions; few speak Responses.
        let usual = if vendor == Vendor::OpenAi && !is_vendors_own { WireFormat::Chat } else { api.format };
        let format = own.api.unwrap_or(usual);
        // These servers' own docs give their address without the version.
        let is_bare_host = base.matches('/').count() == 2 && matches!(vendor, Vendor::Ollama | Vendor::Local);
        let version =
            if is_bare_host || (format == WireFormat::Messages && !base.ends_with("/v1")) { "/v1" } else { "" };
        Ok((Route::Http { base: format!("{base}{version}"), format }, key.unwrap_or(KeySource::None)))
    }
}

fn program(vendor: Vendor, block: &Provider, own: &ModelRecord) -> Result<(Route, KeySource), String> {
    let inherited = key_source(&block.api_key_command, &block.api_key_env, true).filter(|_| own.api_base.is_none());
    let key = key_source(&own.api_key_command, &own.api_key_env, true).or(inherited).unwrap_or(KeySource::None);
    if vendor != Vendor::Command {
        return Ok((Route::Agent { base: own.api_base.clone().or(block.api_base.clone()) }, key));
    }
    let (program, arguments) = own.command.as_deref().and_then(<[_]>::split_first).ok_or("it has no `command`")?;
    let command = CommandLine {
        program: program.clone(),
        arguments: arguments.to_vec(),
        pass_variables: own.env.clone().unwrap_or_default(),
        writable: own.writable.clone().unwrap_or_default(),
    };
    Ok((Route::Command(command), key))
}

fn key_source(command: &Option<String>, variable: &Option<String>, required: bool) -> Option<KeySource> {
    command.clone().map(KeySource::Command).or(variable.clone().map(|name| KeySource::Variable { name, required }))
}
