//! Many reads in one call. Whatever would hold up the others is deferred to a call of its own.

use std::{pin::pin, sync::Arc, time::Duration};

use commonplace_models::View;
use commonplace_proto::{
    convert::{non_empty, parse_tenant},
    v1::{BatchAnswer, BatchRead, Deferred, IfCold, batch_answer::Outcome, batch_read::Request},
};
use commonplace_runtime::grpc;
use commonplace_store::Head;
use commonplace_types::{Error, Result, Scope, Token};
use futures_util::FutureExt;
use tokio::{
    task::{unconstrained, yield_now},
    time::{Instant, timeout_at},
};

use crate::{
    effort::Effort,
    meaning::Meaning,
    model::SearchModel,
    read::{Read, ReadContext},
    reader::{Reader, at_head},
};

const MAX_READS: usize = 256;
/// How long a batch waits for models: enough to catch up with an edit, not to load a tenant.
const MAX_WAIT: Duration = Duration::from_millis(3);
/// Other tasks get the thread after this much effort.
const TIME_SLICE: usize = 2_000_000;

/// One answer for each of `reads`, in order.
pub(crate) async fn answer(reader: &Arc<Reader>, reads: &[BatchRead]) -> Result<Vec<BatchAnswer>> {
    if reads.len() > MAX_READS {
        return Err(Error::too_large("a batch holds at most 256 reads").in_field("reads"));
    }
    // All are queued before any is awaited, so that they share one head check.
    let admit = |read: &BatchRead| {
        let (token, tenant) = (Token::new(&read.token), parse_tenant(tenant(read))?);
        Ok(reader.authenticator.admit(token.as_ref(), tenant, Scope::Read))
    };
    let admissions: Vec<Result<_>> = reads.iter().map(admit).collect();
    let mut batch = Batch { reader, deadline: None, spent: 0 };
    let mut answers = Vec::with_capacity(reads.len());
    for (read, admission) in reads.iter().zip(admissions) {
        let outcome = async { batch.outcome(&admission?.await?, read).await };
        let outcome = match outcome.await {
            Ok(outcome) => outcome.unwrap_or(Outcome::Deferred(Deferred { is_cold: false })),
            Err(error) => Outcome::Failure(grpc::failure(error)),
        };
        answers.push(BatchAnswer { outcome: Some(outcome) });
    }
    Ok(answers)
}

fn tenant(read: &BatchRead) -> &str {
    match &read.request {
        Some(Request::Manifest(request)) => &request.tenant,
        Some(Request::Snapshot(request)) => &request.tenant,
        Some(Request::Concepts(request)) => &request.tenant,
        Some(Request::Search(request)) => &request.tenant,
        Some(Request::Context(request)) => &request.tenant,
        None => "",
    }
}

struct Batch<'a> {
    reader: &'a Arc<Reader>,
    /// Set when the batch first has to wait.
    deadline: Option<Instant>,
    spent: usize,
}

impl Batch<'_> {
    /// `None` defers the read.
    async fn outcome(&mut self, head: &Arc<Head>, read: &BatchRead) -> Result<Option<Outcome>> {
        if self.defers_as_cold(head, read) {
            return Ok(Some(Outcome::Deferred(Deferred { is_cold: true })));
        }
        Ok(
            match read
                .request
                .as_ref()
                .ok_or_else(|| Error::invalid_field("request", "is required"))?
            {
                Request::Manifest(request) if !request.since.is_empty() => None,
                Request::Manifest(request) => {
                    self.read(head, request).await?.map(Outcome::Manifest)
                }
                Request::Snapshot(request) => {
                    self.read(head, request).await?.map(Outcome::Snapshot)
                }
                Request::Concepts(request) => {
                    self.read(head, request).await?.map(Outcome::Concepts)
                }
                Request::Search(request) => self.read(head, request).await?.map(Outcome::Search),
                Request::Context(request) => self.read(head, request).await?.map(Outcome::Context),
            },
        )
    }

    fn defers_as_cold(&self, head: &Arc<Head>, read: &BatchRead) -> bool {
        let question = match &read.request {
            Some(Request::Search(request)) => request.hybrid_question(),
            Some(Request::Context(request)) => request.hybrid_question(),
            _ => None,
        };
        let defers =
            read.if_cold() != IfCold::Unspecified && self.reader.is_cold(head, question.is_some());
        if defers && read.if_cold() == IfCold::Load {
            self.reader.warm(head, Token::new(&read.token), question);
        }
        defers
    }

    async fn read<R: Read>(&mut self, head: &Arc<Head>, read: &R) -> Result<Option<R::Answer>> {
        read.check().map_err(at_head(head))?;
        let (_, at) = read.target();
        let embed = self.reader.embed.as_ref().filter(|_| read.hybrid_question().is_some());
        if non_empty(at).is_some() || embed.is_some() {
            return Ok(None);
        }
        if self.spent > TIME_SLICE {
            self.spent = 0;
            yield_now().await;
        }
        let Some(view) = self.view(head).await.transpose().map_err(at_head(head))? else {
            return Ok(None);
        };
        let mut effort = Effort::quick();
        let answer =
            ReadContext::of(&head.tenant, &view, &Meaning::Unused).attempt(read, &mut effort);
        self.spent += effort.spent();
        answer
    }

    async fn view(&mut self, head: &Arc<Head>) -> Option<Result<View<SearchModel>>> {
        let mut view = pin!(self.reader.models.present(head));
        // Unconstrained, or the runtime's fairness would make a ready model look busy.
        if let Some(view) = unconstrained(&mut view).now_or_never() {
            return Some(view);
        }
        let deadline = *self.deadline.get_or_insert_with(|| Instant::now() + MAX_WAIT);
        timeout_at(deadline, view).await.ok()
    }
}
