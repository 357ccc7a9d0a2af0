//! How long an error's message asks us to wait.

use std::time::Duration;

const LEADS: [&str; 6] = ["again in ", "retry in ", "retry after ", "resets in ", "reset in ", "reset after "];

/// Reads "try again in 2 hours 5 minutes" and "Resets in 4h32m10s".
pub fn named_in(message: &str) -> Option<Duration> {
    let message = message.to_lowercase();
    LEADS.iter().find_map(|lead| length_of(message.split_once(lead)?.1))
}

/// Reads the start of `1m30s`, `20ms. Visit` or `3 seconds`.
pub fn length_of(mut span: &str) -> Option<Duration> {
    let mut seconds = 0.0;
    loop {
        let (number, rest) = span.split_at(span.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(0));
        let rest = rest.trim_start();
        let (unit, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_alphabetic()).unwrap_or(rest.len()));
        let scale = match unit {
            "ms" => 0.001,
            "s" | "sec" | "second" | "seconds" => 1.0,
            "m" | "min" | "minute" | "minutes" => 60.0,
            "h" | "hour" | "hours" => 3600.0,
            "d" | "day" | "days" => 86400.0,
            _ => break,
        };
        seconds += scale * number.parse::<f64>().ok()?;
        span = rest.trim_start_matches([' ', ',']);
    }
    Duration::try_from_secs_f64(seconds).ok().filter(|wait| !wait.is_zero())
}
