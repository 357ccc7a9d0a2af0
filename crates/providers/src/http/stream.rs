//! Reads a successful response, within bounds, whether it is an event stream or one JSON body.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use bytes::Bytes;
use deliberation_core::limits::{REPLY_BYTES, REPLY_ITEMS, STREAM_BYTES};
use deliberation_core::outcome::{Failure, FailureKind, Phase};
use futures_util::{StreamExt, stream};
use reqwest::Response;
use serde_json::Value;
use sse_stream::SseByteStream;
use tokio::time::timeout;

use super::answer::Answer;
use super::endpoint::Endpoint;
use super::formats::Format;

/// How long the usage, or the end of the body, may trail the finish reason.
const TRAILER_LIMIT: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
enum Broken {
    #[error(transparent)]
    Network(#[from] reqwest::Error),
    #[error("an event or the stream passes {0} bytes")]
    Oversized(usize),
}

pub async fn read(
    mut response: Response,
    format: &Format,
    answer: &mut Answer,
    endpoint: &Endpoint<'_>,
    on_phase: &(dyn Fn(Phase) + Send + Sync),
) -> Result<(), Failure> {
    // Gateways mislabel streams, and some servers ignore `stream`, so the body tells which this is. JSON may come
    // after blank lines that kept the connection alive.
    let (mut first, mut blank_bytes) = (Bytes::new(), 0);
    while first.trim_ascii().is_empty() {
        blank_bytes += first.len();
        if blank_bytes > REPLY_BYTES {
            return Err(oversized(REPLY_BYTES, endpoint));
        }
        let Some(chunk) = response.chunk().await.map_err(|error| endpoint.network_failure(error))? else {
            return Ok(());
        };
        first = chunk;
    }
    let first = first.slice_ref(first.trim_ascii_start());
    if matches!(*first, [b':' | b'd' | b'e' | b'i' | b'r' | 0xEF, ..]) {
        return read_events(first, response, format, answer, endpoint, on_phase).await;
    }
    let body = read_json(first.into(), response, endpoint).await?;
    // Gemini wraps an error in an array.
    let body = body.get(0).unwrap_or(&body);
    (format.whole)(answer, body);
    match answer.finish {
        Some(_) => Ok(()),
        None if answer.text.is_empty() => Err(endpoint.unreadable("holds no answer")),
        None => Err(endpoint.unreadable("does not say that its answer is finished")),
    }
}

async fn read_events(
    first: Bytes,
    response: Response,
    format: &Format,
    answer: &mut Answer,
    endpoint: &Endpoint<'_>,
    on_phase: &(dyn Fn(Phase) + Send + Sync),
) -> Result<(), Failure> {
    // The decoder buffers an event of any size, so the bytes are counted beneath it.
    let event_bytes = Arc::new(AtomicUsize::new(0));
    let (counter, mut stream_bytes) = (Arc::clone(&event_bytes), 0);
    let chunks = stream::iter([Ok::<_, reqwest::Error>(first)]).chain(response.bytes_stream()).map(move |chunk| {
        let chunk: Bytes = chunk?;
        stream_bytes += chunk.len();
        let counts = [(counter.fetch_add(chunk.len(), Ordering::Relaxed), REPLY_BYTES), (stream_bytes, STREAM_BYTES)];
        let passed = counts.into_iter().find(|(bytes, limit)| bytes > limit);
        passed.map_or(Ok(chunk), |(_, limit)| Err(Broken::Oversized(limit)))
    });
    let mut events = Box::pin(SseByteStream::new(chunks));
    while !answer.ended {
        let next = match answer.has_finished() {
            false => events.next().await,
            true => timeout(TRAILER_LIMIT, events.next()).await.unwrap_or_default(),
        };
        let Some(event) = next else { return Ok(()) };
        let event = event.map_err(|error| decoding_failure(error, endpoint))?;
        event_bytes.store(0, Ordering::Relaxed);
        match event.data.as_deref().map(str::trim) {
            None | Some("") => {}
            Some("[DONE]") => answer.ended = true,
            Some(data) => {
                let frame = serde_json::from_str(data)
                    .map_err(|error| endpoint.unreadable(&format!("has an event that is not JSON ({error})")))?;
                (format.event)(answer, &frame);
            }
        }
        if answer.text.len() + answer.refusal.len() > REPLY_BYTES {
            *answer = Answer::default();
            return Err(oversized(REPLY_BYTES, endpoint));
        }
        if answer.parts.len() > REPLY_ITEMS {
            *answer = Answer::default();
            return Err(endpoint.unreadable(&format!("has more than {REPLY_ITEMS} tool calls or blocks")));
        }
        if let Some(phase) = answer.phase.take() {
            on_phase(phase);
        }
    }
    // A connection is used again only if its body was read to the end, which the caller need not wait for.
    tokio::spawn(timeout(TRAILER_LIMIT, events.count()));
    Ok(())
}

fn decoding_failure(error: sse_stream::Error, endpoint: &Endpoint<'_>) -> Failure {
    let sse_stream::Error::Body(cause) = error else { return endpoint.unreadable("is not UTF-8") };
    match cause.downcast::<Broken>().map(|broken| *broken) {
        Ok(Broken::Network(error)) => endpoint.network_failure(error),
        Ok(Broken::Oversized(limit)) => oversized(limit, endpoint),
        Err(cause) => endpoint.unreadable(&format!("broke off ({cause})")),
    }
}

/// `body` is what has been read of the response already.
pub async fn read_json(mut body: Vec<u8>, response: Response, endpoint: &Endpoint<'_>) -> Result<Value, Failure> {
    read_up_to(REPLY_BYTES, response, &mut body).await.map_err(|error| endpoint.network_failure(error))?;
    if body.len() > REPLY_BYTES {
        return Err(oversized(REPLY_BYTES, endpoint));
    }
    serde_json::from_slice(&body).map_err(|error| endpoint.unreadable(&format!("is not JSON ({error})")))
}

/// Stops with the chunk that passes `limit`.
pub async fn read_up_to(limit: usize, mut response: Response, body: &mut Vec<u8>) -> reqwest::Result<()> {
    while body.len() <= limit
        && let Some(chunk) = response.chunk().await?
    {
        body.extend_from_slice(&chunk);
    }
    Ok(())
}

fn oversized(limit: usize, endpoint: &Endpoint<'_>) -> Failure {
    let message = format!("the reply of {} is larger than {} MiB", endpoint.address.host(), limit >> 20);
    Failure::new(FailureKind::Parse, message, "Set this seat's `maxOutputTokens`, and check `apiBase`.")
}
