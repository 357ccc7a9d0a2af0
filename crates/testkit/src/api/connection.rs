//! HTTP/1.1 on one kept-alive connection.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;

use super::reply::Content;
use super::{Reply, Request, Shared, Step, formats};

pub fn serve(mut stream: &TcpStream, shared: &Shared) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut reader = BufReader::new(stream);
    loop {
        let request = Arc::new(read_request(&mut reader)?);
        let serial = {
            let mut state = shared.state();
            state.requests.push(Arc::clone(&request));
            state.in_flight += 1;
            state.peak_concurrency = state.peak_concurrency.max(state.in_flight);
            state.requests.len()
        };
        let last_bytes = play(stream, encode(choose_reply(&request, shared), &request, serial));
        {
            // Counted before the last write, after which the client may at once send its next request.
            let mut state = shared.state();
            state.in_flight -= 1;
            state.hang_ups += usize::from(last_bytes.is_err());
        }
        let Some(last_bytes) = last_bytes? else { return Ok(()) };
        stream.write_all(&last_bytes)?;
        if request.header("connection") == Some("close") {
            return Ok(());
        }
    }
}

fn choose_reply(request: &Request, shared: &Shared) -> Reply {
    if request.format().is_some() {
        return (shared.script)(request);
    }
    if let Some(reply) = shared.state().routes.iter().rev().find_map(|route| route(request)) {
        return reply;
    }
    if request.path.ends_with("/count_tokens") || request.path.ends_with(":countTokens") {
        return Reply::json(200, json!({ "input_tokens": 1000, "totalTokens": 1000 }));
    }
    // 426 tells a client that tries WebSockets first to use plain HTTP.
    Reply::json(if request.header("upgrade").is_some() { 426 } else { 404 }, json!({}))
}

fn read_request(reader: &mut impl BufRead) -> io::Result<Request> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        head += &read_line(reader)?;
    }
    let mut fields = [httparse::EMPTY_HEADER; 128];
    let mut parsed = httparse::Request::new(&mut fields);
    parsed.parse(head.as_bytes()).map_err(io::Error::other)?;
    let headers: BTreeMap<String, String> = (parsed.headers.iter())
        .map(|field| (field.name.to_lowercase(), String::from_utf8_lossy(field.value).into_owned()))
        .collect();
    let mut body = Vec::new();
    if headers.contains_key("transfer-encoding") {
        loop {
            let size = u64::from_str_radix(read_line(reader)?.trim(), 16).map_err(io::Error::other)?;
            reader.take(size).read_to_end(&mut body)?;
            read_line(reader)?;
            if size == 0 {
                break;
            }
        }
    } else if let Some(length) = headers.get("content-length") {
        body.resize(length.parse().map_err(io::Error::other)?, 0);
        reader.read_exact(&mut body)?;
    }
    Ok(Request {
        method: parsed.method.unwrap_or_default().to_owned(),
        path: parsed.path.and_then(|target| target.split('?').next()).unwrap_or_default().to_owned(),
        query: parsed.path.and_then(|target| target.split_once('?')).unwrap_or_default().1.to_owned(),
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
        raw_body: body,
        received: Instant::now(),
    })
}

fn read_line(reader: &mut impl BufRead) -> io::Result<String> {
    let mut line = String::new();
    match reader.read_line(&mut line)? {
        0 => Err(ErrorKind::UnexpectedEof.into()),
        _ => Ok(line),
    }
}

/// The whole response, head included.
fn encode(reply: Reply, request: &Request, serial: usize) -> Vec<Step> {
    let Reply { status, mut headers, delay, midway, content } = reply;
    let whole = |body: String| {
        let mut first = body.into_bytes();
        let second = first.split_off(first.len() / 2);
        [Step::Send(first)].into_iter().chain(midway.clone()).chain([Step::Send(second)]).collect()
    };
    let (content_type, body): (_, Vec<Step>) = match content {
        Content::Stream(steps) => ("text/event-stream", steps),
        Content::Body(body) => ("application/json", whole(body)),
        Content::Error(error) => {
            ("application/json", whole(formats::error(request.format(), status, &error).to_string()))
        }
        Content::Answer(answer) => {
            let format = request.format().expect("only a model request gets a model's answer");
            let rendered = formats::answer(format, &answer, request.model(), serial);
            if request.is_streamed() {
                let opening = rendered.opening.iter().map(Step::frame);
                ("text/event-stream", opening.chain(midway).chain(rendered.closing.iter().map(Step::frame)).collect())
            } else {
                ("application/json", whole(rendered.whole.to_string()))
            }
        }
    };
    if !headers.iter().any(|(name, _)| name == "content-type") {
        headers.push(("content-type".to_owned(), content_type.to_owned()));
    }
    let fields: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    let head = format!("HTTP/1.1 {status} Scripted\r\n{fields}transfer-encoding: chunked\r\n\r\n");
    let chunk = |bytes: &[u8]| [format!("{:x}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat();
    let body = body.into_iter().filter_map(|step| match step {
        Step::Send(bytes) => (!bytes.is_empty()).then(|| Step::Send(chunk(&bytes))),
        Step::Repeat(bytes) => Some(Step::Repeat(chunk(&bytes))),
        other => Some(other),
    });
    [Step::Pause(delay), Step::Send(head.into_bytes())]
        .into_iter()
        .chain(body)
        .chain([Step::Send(chunk(b""))])
        .collect()
}

/// Returns the bytes after the last pause unsent, or `None` after a cut. An error means that the client left.
fn play(mut stream: &TcpStream, steps: Vec<Step>) -> io::Result<Option<Vec<u8>>> {
    let mut unsent = Vec::new();
    for step in steps {
        match step {
            Step::Send(bytes) => unsent.extend(bytes),
            Step::Pause(pause) => {
                stream.write_all(&std::mem::take(&mut unsent))?;
                wait(stream, pause)?;
            }
            Step::Repeat(bytes) => {
                stream.write_all(&unsent)?;
                loop {
                    stream.write_all(&bytes)?;
                }
            }
            Step::Cut => return stream.write_all(&unsent).map(|()| None),
        }
    }
    Ok(Some(unsent))
}

/// Sleeps in slices, since socket timeouts are too coarse for a benchmark, and watches for the client leaving.
fn wait(stream: &TcpStream, pause: Duration) -> io::Result<()> {
    let start = Instant::now();
    while let Some(left) = pause.checked_sub(start.elapsed()).filter(|left| !left.is_zero()) {
        std::thread::sleep(left.min(Duration::from_millis(10)));
        stream.set_nonblocking(true)?;
        match stream.peek(&mut [0]) {
            Ok(0) => return Err(ErrorKind::ConnectionAborted.into()),
            Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
            _ => stream.set_nonblocking(false)?,
        }
    }
    Ok(())
}
