//! A run's events as progress notifications. They carry no model text, and nothing depends on them.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{ProgressNotificationParam, ProgressToken};
use rmcp::service::RequestContext;
use rmcp::{Peer, RoleServer};
use tokio::sync::mpsc::{self, UnboundedReceiver};
use tokio::time::Instant;

use crate::service::run::{Event, OnEvent};

/// Some hosts restart their time limit at each notification, and a model may think silently for minutes.
const HEARTBEAT: Duration = Duration::from_secs(10);

pub struct Progress(Option<Reporter>);

struct Reporter {
    peer: Peer<RoleServer>,
    token: ProgressToken,
    messages: UnboundedReceiver<String>,
    sent: u32,
}

impl Progress {
    pub fn new(context: &RequestContext<RoleServer>) -> (Self, OnEvent) {
        let Some(token) = context.meta.get_progress_token() else {
            return (Self(None), Arc::new(|_| {}));
        };
        let (sender, messages) = mpsc::unbounded_channel();
        let on_event = move |event: Event<'_>| {
            let _ = sender.send(match event {
                Event::Started { seat, role, round, .. } => format!("{seat}: asked ({role}, round {round})"),
                Event::Voted(vote) => format!("{}: voted", vote.seat),
                Event::Phase { seat, phase, .. } => format!("{seat}: {phase}"),
                Event::Answered { answer, .. } => format!("{}: {}", answer.provider, answer.status),
            });
        };
        (Self(Some(Reporter { peer: context.peer.clone(), token, messages, sent: 0 })), Arc::new(on_event))
    }

    pub async fn report_during<T>(self, work: impl Future<Output = T>) -> T {
        let Some(mut reporter) = self.0 else { return work.await };
        // Polled side by side, so that a host that is slow to read never holds up the work.
        tokio::select! {
            biased;
            result = work => result,
            never = reporter.run() => match never {},
        }
    }
}

impl Reporter {
    async fn run(&mut self) -> std::convert::Infallible {
        let started = Instant::now();
        loop {
            let message = tokio::select! {
                Some(message) = self.messages.recv() => message,
                () = tokio::time::sleep(HEARTBEAT) => format!("still working after {} s", started.elapsed().as_secs()),
            };
            self.sent += 1;
            let progress = ProgressNotificationParam::new(self.token.clone(), self.sent.into()).with_message(message);
            let _ = self.peer.notify_progress(progress).await;
        }
    }
}
