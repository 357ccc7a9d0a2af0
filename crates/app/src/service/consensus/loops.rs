//! Where a host's consensus rests between its steps, and the lock that makes overlapping steps take turns.

use std::collections::HashMap;
use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use deliberation_core::config::Retention;
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio::time::Instant;

use crate::service::Service;
use crate::service::recorder::Pending;

const KEPT_IN_MEMORY: Duration = Duration::from_hours(24);

/// The state of a loop that is not in the store, because text may not be kept or the store does not work.
type Slot = Option<(Instant, String)>;

#[derive(Default)]
pub struct Loops(Mutex<HashMap<String, Arc<tokio::sync::Mutex<Slot>>>>);

/// The sole right, among all our processes, to take a step in one loop.
pub(super) struct Held<'a> {
    pub id: String,
    service: &'a Service,
    may_store: bool,
    slot: OwnedMutexGuard<Slot>,
    _lock: Option<File>,
}

impl Service {
    pub(super) async fn hold_loop(&self, id: uuid::Uuid, retention: Retention) -> Held<'_> {
        let id = id.to_string();
        let slot = {
            let mut loops = self.loops.0.lock();
            let is_fresh = |slot: &Slot| slot.as_ref().is_some_and(|(saved, _)| saved.elapsed() < KEPT_IN_MEMORY);
            loops.retain(|_, slot| Arc::strong_count(slot) > 1 || slot.try_lock().is_ok_and(|slot| is_fresh(&slot)));
            Arc::clone(loops.entry(id.clone()).or_default())
        };
        let slot = slot.lock_owned().await;
        let may_store = retention != Retention::Never;
        let lock = loop {
            let name = format!("loop-{id}");
            let tried = if may_store {
                self.recorder.submit(move |store| store.try_lock(&name)).done().await
            } else {
                break None;
            };
            match tried {
                Ok(None) => tokio::time::sleep(Duration::from_millis(50)).await,
                // With no store, no other process can know of the loop.
                other => break other.ok().flatten(),
            }
        };
        Held { id, service: self, may_store, slot, _lock: lock }
    }
}

impl Held<'_> {
    pub async fn load(&self) -> Option<String> {
        if let Some((_, state)) = &*self.slot {
            return Some(state.clone());
        }
        let id = self.id.clone();
        self.service.recorder.submit(move |store| store.load_loop(&id, Timestamp::now())).done().await.ok().flatten()
    }

    /// For the middle of a step: what was paid for should outlive a crash, but is not worth waiting on the disk for.
    pub fn checkpoint(&self, state: String) -> Option<Pending<()>> {
        let id = self.id.clone();
        self.may_store
            .then(|| self.service.recorder.submit(move |store| store.save_loop(&id, &state, Timestamp::now())))
    }

    pub async fn save(mut self, state: String) {
        let is_stored = match self.checkpoint(state.clone()) {
            Some(write) => write.done().await.is_ok(),
            None => false,
        };
        *self.slot = (!is_stored).then(|| (Instant::now(), state));
    }
}
