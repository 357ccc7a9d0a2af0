//! Hands freed memory back to the system, since a server lives as long as its host and is idle for most of that.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Notify;

/// By then a cancelled call has wound down, and calls in quick succession share one trim.
const DELAY: Duration = Duration::from_secs(3);

pub struct Trimmer(Arc<Notify>);

impl Trimmer {
    pub fn start() -> Self {
        let trimmer = Self(Arc::default());
        let call_ended = Arc::clone(&trimmer.0);
        tokio::spawn(async move {
            loop {
                call_ended.notified().await;
                tokio::time::sleep(DELAY).await;
                trim();
            }
        });
        trimmer
    }

    pub fn call_ended(&self) {
        self.0.notify_one();
    }
}

/// By itself glibc gives back only the top of a heap, so one small value there keeps all that a burst of calls used.
fn trim() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    {
        #[allow(unsafe_code, reason = "it takes no pointer, and locks each heap as it goes")]
        unsafe extern "C" {
            safe fn malloc_trim(kept_at_top: usize) -> std::ffi::c_int;
        }
        malloc_trim(0);
    }
}
