//! Turns a request to stop into a cancellation, so that runs end in order and are recorded.

use std::time::Duration;

use tokio_util::sync::CancellationToken;

/// A blocked write or a locked store must not make us unstoppable. Supervisors end our children either way.
const GRACE: Duration = Duration::from_millis(1500);

pub fn cancel_on_stop() -> CancellationToken {
    cancel_on_stop_within(GRACE)
}

pub fn cancel_on_stop_within(grace: Duration) -> CancellationToken {
    let token = CancellationToken::new();
    for mut signal in stop_signals().into_iter().flatten() {
        let token = token.clone();
        tokio::spawn(async move {
            signal.recv().await;
            token.cancel();
            std::thread::spawn(move || {
                std::thread::sleep(grace);
                std::process::exit(2);
            });
        });
    }
    token
}

#[cfg(unix)]
fn stop_signals() -> [std::io::Result<tokio::signal::unix::Signal>; 3] {
    use tokio::signal::unix::{SignalKind, signal};
    [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal)
}

#[cfg(windows)]
fn stop_signals() -> [std::io::Result<tokio::signal::windows::CtrlC>; 1] {
    [tokio::signal::windows::ctrl_c()]
}
