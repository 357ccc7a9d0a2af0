//! One round of independent answers, merged by the arbiter.

use std::sync::Arc;

use deliberation_core::answer::Answer;
use deliberation_core::consensus::synthesis;
use deliberation_core::request::{Request, Turn};
use deliberation_core::seat::Seat;
use deliberation_store::{Lifetime, Text};
use futures_util::future::{OptionFuture, join, join_all};

use super::{Chair, Common, Convened, Merged};
use crate::service::Service;
use crate::service::run::{Caller, Run, Task};

impl Service {
    pub(super) async fn synthesize(&self, convened: &Convened, run: Run<'_>, caller: &Caller) -> Merged {
        let Convened { config, brief, peers, arbiter, arbiter_instructions, .. } = convened;
        let ask = |seat, role, instructions: Option<&Arc<str>>, turns: &[Turn]| {
            let mut request: Request = brief.request(brief.evidence.before(turns, seat));
            request.instructions = instructions.cloned().unwrap_or(request.instructions);
            let run = &run;
            async move {
                let obstacle = self.past_inline_limit(seat, &brief.evidence);
                let task = Task { seat, request: &request, role, round: 1, obstacle: obstacle.as_ref() };
                run.call(task, &caller.cancel).await
            }
        };
        let question = [Turn::user(Arc::clone(&brief.prompt))];
        let judge: Option<&Seat> = arbiter.as_ref().map(|arbiter| &arbiter.seat);
        let own_place = peers.iter().position(|peer| Some(&peer.seat) == judge);
        let cold_judge = judge.filter(|_| config.consensus.blind_vote == Some(true) && own_place.is_none());
        let (opinions, cold) = join(
            join_all(peers.iter().map(|peer| ask(&peer.seat, "answer", None, &question))),
            OptionFuture::from(cold_judge.map(|seat| ask(seat, "blind", None, &question))),
        )
        .await;
        let cold = cold.filter(|answer| !answer.is_error).map(|answer| run.mask(&answer.text));

        for peer in peers.iter().filter(|peer| arbiter.iter().any(|a| peer.identity.may_be_same_model(&a.identity))) {
            run.warn(format!("the arbiter judges an answer of its own model, that of {}", peer.seat.name));
        }
        let masked = |answer: &Answer| Answer { text: run.mask(&answer.text), ..answer.clone() };
        let useful: Vec<Answer> = opinions.iter().filter(|answer| answer.is_useful()).map(masked).collect();
        let (synthesis, error) = match judge {
            _ if useful.is_empty() => (None, Some("all-providers-failed")),
            None => (None, None),
            Some(judge) => {
                let answers = synthesis::prompt(&useful, &run.id);
                let turns = match &cold {
                    Some(cold) => vec![question[0].clone(), Turn::assistant(cold.as_str()), Turn::user(answers)],
                    None => vec![Turn::user(format!("{}\n\n{answers}", brief.prompt))],
                };
                let merged = ask(judge, "synthesis", Some(arbiter_instructions), &turns).await;
                match merged.error {
                    None => (Some(run.mask(&merged.text)), None),
                    Some(error) => {
                        run.warn(format!(
                            "the arbiter {} failed ({}): {}",
                            judge.name, error.error_kind, error.message
                        ));
                        (None, Some("arbiter-failed"))
                    }
                }
            }
        };

        let outcome = if caller.cancel.is_cancelled() { "cancelled" } else { error.map_or("answered", |_| "failed") };
        let texts = synthesis.iter().map(|text| Text::new("synthesis", text.as_str(), Lifetime::Record)).collect();
        let common = Common {
            arbiter: judge.map_or(Chair::HOST, |judge| Chair::model(&judge.name)),
            synthesize_always: true,
            error,
            contents: brief.contents.clone(),
            summary: run.finish(outcome, texts).await,
        };
        Merged {
            opinions,
            synthesis,
            blind_verdict: cold,
            verdict: (),
            converged: (),
            confidence: (),
            rounds: 1,
            common,
        }
    }
}
