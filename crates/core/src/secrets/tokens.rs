//! Secrets that can be told by their shape, following each issuer's published format.

use std::ops::Range;
use std::sync::OnceLock;

use regex::bytes::Regex;

use super::{compile, is_stand_in};

/// A pattern is compiled only once one of its markers shows up, which keeps a plain question quick.
/// Where it has a group, only the group is secret.
const SHAPES: &[(&[&str], &str)] = &[
    (&["sk-"], r"sk-(?:(?:ant|proj|or|svcacct|admin)-[\w-]{16,}|[\w-]*[A-Za-z0-9]{16}[\w-]*)"),
    (&["xai-"], r"xai-[\w-]*[A-Za-z0-9]{16}[\w-]*"),
    (&["ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"], r"(?:gh[pousr]|github_pat)_\w{20,}"),
    (&["glpat-", "gldt-", "glrt-", "glptt-"], r"gl(?:pat|dt|rt|ptt)-[\w.-]{19,}\w"),
    (&["AKIA", "ASIA"], r"(?:AKIA|ASIA)[A-Z0-9]{16,}"),
    (&["AIza", "GOCSPX-", "ya29."], r"(?:AIza|GOCSPX-|ya29\.)[\w-]{20,}"),
    (&["k_live_", "k_test_", "whsec_"], r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{10,}"),
    (&["xox", "xapp-"], r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    (&["hooks.slack.com/"], r"hooks\.slack\.com/\w+/([\w/]{20,})"),
    (&["/api/webhooks/"], r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})"),
    (&["eyJ"], r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]{4,}"),
    (&["npm_", "hf_", "gsk_", "r8_", "pplx-"], r"(?:npm_|hf_|gsk_|r8_|pplx-)[A-Za-z0-9]{30,}"),
    (&["pypi-Ag"], r"pypi-Ag[\w-]{40,}"),
    (&["SG."], r"SG\.[\w-]{16,}\.[\w-]{16,}"),
    (&["_v1_", "shpat_", "shpss_", "dapi"], r"(?:do[por]_v1_|shpat_|shpss_|dapi)[a-f0-9]{32,}"),
    (&["lin_api_", "ntn_", "sbp_", "dckr_pat_"], r"(?:lin_api|ntn|sbp|dckr_pat)_[A-Za-z0-9][\w-]{25,}"),
    (&["hvs.", "hvb.", "ATATT", "sntrys_", "glsa_"], r"(?:hv[sb]\.|ATATT|sntrys_|glsa_)[\w=+/-]{30,}"),
    (&["AGE-SECRET-KEY-"], r"AGE-SECRET-KEY-1[A-Z0-9]{50,}"),
    (&[":AA"], r"\d{8,10}:(AA[\w-]{33})"),
    (&["AccountKey=", "sig="], r"(?:AccountKey|sig)=([A-Za-z0-9+/%=]{40,})"),
    (
        &["Bearer ", "bearer ", "Token "],
        r"(?:[Bb]earer|Token) ([\w.~+/-]*[0-9][\w.~+/-]{12,}=*|[\w.~+/-]{12,}[0-9][\w.~+/-]*=*)",
    ),
    (&["uthorization"], r#"[Aa]uthorization["']?[:=,] *["']?(?:Basic|Bearer|[Tt]oken) ([\w.~+/-]{8,}=*)"#),
    (&["://"], r"https?://([\w-]{20,})@\w"),
    (&["curl "], r#"curl [^\n]*?(?:-u|--user) ["']?[^\s:"']+:([^\s"']+)"#),
    (&["://"], r#"[a-z][a-z0-9+]*://[^\s:/@"'`]*:([^\s/"'`]+)@[\w\[]"#),
];

pub(super) fn find(text: &str, found: &mut Vec<Range<usize>>) {
    static COMPILED: [OnceLock<Regex>; SHAPES.len()] = [const { OnceLock::new() }; SHAPES.len()];
    for ((markers, pattern), compiled) in SHAPES.iter().zip(&COMPILED) {
        if !markers.iter().any(|marker| text.contains(marker)) {
            continue;
        }
        for captures in compiled.get_or_init(|| compile(pattern)).captures_iter(text.as_bytes()) {
            let whole = captures.get_match();
            match captures.get(1) {
                Some(group) if !is_stand_in(&text[group.range()]) => found.push(group.range()),
                None if !is_inside_a_word(&text.as_bytes()[..whole.start()]) => found.push(whole.range()),
                _ => {}
            }
        }
    }
}

/// `task-runner` holds no `sk-` key, but `\nsk-` in a JSON string and `%3Dsk-` in a URL do.
fn is_inside_a_word(before: &[u8]) -> bool {
    match before {
        // The end of a colour code.
        [.., b'0'..=b'9' | b'[', b'm'] => false,
        // U+FFFD and an ASCII letter: the two halves of a character in Shift JIS or Big5.
        [.., 0xEF, 0xBF, 0xBD, _] => false,
        [.., b'\\', _] | [.., b'%', _, _] => false,
        [.., last] => last.is_ascii_alphabetic(),
        [] => false,
    }
}
