//! Reads a recorded body as if a server had sent it.

use deliberation_core::outcome::{Failure, Outcome};
use deliberation_core::seat::Seat;
use futures_util::stream::iter;
use reqwest::Body;

use super::answer::Answer;
use super::{Http, formats, stream};

impl Http {
    pub async fn replay(&self, seat: &Seat, chunks: Vec<Vec<u8>>) -> Result<Outcome, Failure> {
        let endpoint = self.endpoint(seat).await?;
        let (format, mut answer) = (formats::of(endpoint.address.format), Answer::new(true, ""));
        let body = Body::wrap_stream(iter(chunks.into_iter().map(Ok::<_, std::io::Error>)));
        let read = stream::read(http::Response::new(body).into(), format, &mut answer, &endpoint, &|_| ()).await;
        (format.calls)(&mut answer);
        Ok(answer.into_outcome(read.err(), &endpoint))
    }
}
