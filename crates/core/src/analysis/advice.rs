//! Models that stand out as slow or failing, and the settings that bear on them.

use serde::Serialize;

use super::agreement::Agreement;
use super::speed::Stats;
use crate::config::Config;
use crate::panel::Member;
use crate::seat::{Effort, Route};
use crate::vendors::Vendor;

const SLOW_MS: u64 = 120_000;
/// Twice a very short time is no wait worth acting on.
const LEAST_BASELINE_MS: u64 = 200;

#[derive(Debug, Serialize)]
pub struct Outlier {
    pub provider: String,
    pub model: String,
    pub kind: OutlierKind,
    pub detail: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum OutlierKind {
    HighError,
    SlowAbsolute,
    SlowRelative,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Recommendation {
    /// `deliberation` for a setting of ours, else `external`.
    pub target: &'static str,
    pub subject: String,
    pub config_key: Option<String>,
    pub action: &'static str,
    pub rationale: String,
}

#[derive(Debug, Serialize)]
pub struct Comparison {
    pub group: &'static str,
    pub providers: Vec<String>,
    pub url: String,
}

pub(super) fn outliers(stats: &[Stats]) -> Vec<Outlier> {
    let p95 = |row: &Stats| row.ms.p95.filter(|_| row.ok_calls >= 2);
    let baseline = stats.iter().filter_map(p95).min().unwrap_or_default().max(LEAST_BASELINE_MS);
    let mut found = Vec::new();
    for row in stats {
        let failing = (row.calls >= 2 && row.error_rate >= 0.5)
            .then(|| (OutlierKind::HighError, format!("{} of {} calls failed", row.errors, row.calls)));
        let slow = p95(row).and_then(|ms| {
            let (kind, than) = match ms {
                SLOW_MS.. => (OutlierKind::SlowAbsolute, "two minutes or more".to_owned()),
                _ if ms >= 2 * baseline => (OutlierKind::SlowRelative, format!("at least twice {baseline} ms")),
                _ => return None,
            };
            Some((kind, format!("its p95 over {} answers is {ms} ms, {than}", row.ok_calls)))
        });
        let outlier =
            |(kind, detail)| Outlier { provider: row.provider.clone(), model: row.model.clone(), kind, detail };
        found.extend(failing.into_iter().chain(slow).map(outlier));
    }
    found
}

pub(super) fn recommendations(
    outliers: &[Outlier],
    agreement: &[Agreement],
    config: Option<&Config>,
) -> Vec<Recommendation> {
    let (mut advice, mut slow_records) = (Vec::new(), 0);
    for outlier in outliers {
        let echoes = agreement.iter().find(|row| {
            (&row.provider, &row.model) == (&outlier.provider, &outlier.model)
                && row.votes >= 3
                && row.agreement_rate >= Some(0.9)
        });
        let echo = echoes.map(|row| format!(", and {} of its {} votes were the verdict anyway", row.agreed, row.votes));
        let mut advise = |config_key: Option<String>, action| {
            advice.push(Recommendation {
                target: if config_key.is_some() { "deliberation" } else { "external" },
                subject: outlier.provider.clone(),
                rationale: format!("{}{}", outlier.detail, echo.as_deref().unwrap_or_default()),
                config_key,
                action,
            });
        };
        let record = config.and_then(|config| member(config, &outlier.provider));
        let is_slow = outlier.kind != OutlierKind::HighError;
        let Some((id, seat)) = record.and_then(|member| Some((member.id.as_ref()?, &member.seat))) else {
            let mend = "Check its login and quota with `deliberation doctor`.";
            advise(None, if is_slow { "Give it a faster model or a lower effort." } else { mend });
            continue;
        };
        if is_slow && seat.effort > Some(Effort::Low) {
            advise(Some(format!("models.{id}.reasoningEffort")), "Lower it to `low`.");
        }
        advise(Some(format!("models.{id}.askAll")), "Set it to false, and ask this seat by name when you want it.");
        slow_records += usize::from(is_slow);
    }
    advice.extend((slow_records >= 2).then(|| Recommendation {
        target: "deliberation",
        subject: "panel".into(),
        config_key: Some("routing.maxFanout".into()),
        action: "Lower it.",
        rationale: format!("{slow_records} model records are slow, and a panel waits for its slowest seat"),
    }));
    advice
}

fn member<'a>(config: &'a Config, name: &str) -> Option<&'a Member> {
    config.roster.members.iter().find(|member| member.seat.name == name)
}

/// Links to OpenRouter's own comparison pages, for the models that are asked there.
pub(super) fn comparisons(stats: &[Stats], outliers: &[Outlier], config: &Config) -> Vec<Comparison> {
    let usual_base = Vendor::OpenRouter.api().and_then(|api| api.base);
    let is_listed = |row: &&Stats| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/-._:~".contains(c);
        let route = member(config, &row.provider).map(|member| &member.seat.route);
        matches!(route, Some(Route::Http { base, .. }) if Some(base.as_str()) == usual_base)
            && row.model.contains('/')
            && row.model.chars().all(is_plain)
    };
    let mut listed: Vec<&Stats> = stats.iter().filter(is_listed).collect();
    let is_slow = |row: &&Stats| {
        let mut slow = outliers.iter().filter(|outlier| outlier.kind != OutlierKind::HighError);
        slow.any(|outlier| (&outlier.provider, &outlier.model) == (&row.provider, &row.model))
    };
    let mut slow: Vec<&Stats> = listed.iter().copied().filter(is_slow).take(3).collect();
    slow.extend(listed.iter().rfind(|row| row.ms.p95.is_some() && !is_slow(row)));
    let mut groups = vec![("slow-outlier", slow)];
    listed.sort_by_key(|row| &row.provider);
    groups.extend(listed.chunk_by(|one, other| one.provider == other.provider).map(|rows| ("variant", rows.to_vec())));
    listed.sort_by_key(|row| std::cmp::Reverse(row.calls));
    groups.push(("most-called", listed));
    let link = |(group, rows): (&'static str, Vec<&Stats>)| {
        let by_slug: indexmap::IndexMap<&str, String> = rows.iter().map(|r| (&*r.model, r.provider.clone())).collect();
        let (slugs, providers): (Vec<&str>, Vec<String>) = by_slug.into_iter().take(4).unzip();
        let url = format!("https://openrouter.ai/compare/{}", slugs.join("/"));
        (slugs.len() >= 2).then_some(Comparison { group, providers, url })
    };
    groups.into_iter().filter_map(link).collect()
}
