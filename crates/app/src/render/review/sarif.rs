//! SARIF 2.1.0. Only a finding that blocks has the level `error`.

use deliberation_core::review::{Finding, Outcome, Severity, Status};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::service::review::Reviewed;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');
const RULES: [(Severity, &str); 3] = [
    (Severity::P0, "Data loss, a breach or an outage"),
    (Severity::P1, "Wrong in ordinary use, or a requirement not met"),
    (Severity::P2, "Wrong in a rare case"),
];

pub fn sarif(Reviewed { review, message, .. }: &Reviewed) -> Value {
    let rules = RULES.map(|(id, text)| json!({ "id": id, "shortDescription": { "text": text } }));
    let is_reviewed = review.outcome != Outcome::NotReviewed;
    let notice = json!({ "level": if is_reviewed { "note" } else { "error" }, "message": plain(message) });
    let mut run = json!({
        "tool": { "driver": { "name": "deliberation", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
        "invocations": [{ "executionSuccessful": is_reviewed, "toolExecutionNotifications": [notice] }],
        "properties": { "outcome": review.outcome, "coverage": review.coverage },
    });
    // An empty list would say that the code was analysed and found clean.
    if is_reviewed || !review.findings.is_empty() {
        run["results"] =
            review.findings.iter().map(|finding| result(finding, review.coverage.reviewed.first())).collect();
    }
    json!({ "$schema": SCHEMA, "version": "2.1.0", "runs": [run] })
}

/// GitHub refuses a whole log if one result has no location, so a finding without a file is put on `first_file`.
fn result(finding: &Finding, first_file: Option<&String>) -> Value {
    let level = match finding.status {
        _ if finding.blocks() => "error",
        Status::Confirmed => "warning",
        Status::Unconfirmed | Status::Refuted => "note",
    };
    let doubt = if finding.status == Status::Confirmed { String::new() } else { format!("({}) ", finding.status) };
    let fix = finding.fix.as_ref().map(|fix| format!("\nFix: {fix}")).unwrap_or_default();
    let mut result = json!({
        "ruleId": finding.severity,
        "level": level,
        "message": plain(&format!("{doubt}{}{fix}", finding.claim)),
        "properties": { "status": finding.status, "reports": finding.reports },
    });
    if let Some(file) = finding.file.as_ref().or(first_file) {
        let uri = utf8_percent_encode(file.trim_start_matches('/'), ESCAPED).to_string();
        let mut location = json!({ "artifactLocation": { "uri": uri } });
        if let Some(line) = finding.line.filter(|_| finding.file.is_some()) {
            location["region"] = json!({ "startLine": line });
        }
        result["locations"] = json!([{ "physicalLocation": location }]);
    }
    result
}

/// In a message, braces mark placeholders and brackets mark links.
fn plain(text: &str) -> Value {
    json!({ "text": text.replace('{', "{{").replace('}', "}}").replace("](", "\\](") })
}
