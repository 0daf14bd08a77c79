//! Tells whether a read would wait long for a load, so that a gateway can take it to a replica where it need not.

use std::sync::Arc;

use commonplace_runtime::log_cause;
use commonplace_store::Head;
use commonplace_types::Token;
use futures_util::FutureExt;
use tokio::task::unconstrained;

use crate::reader::Reader;

impl Reader {
    /// Whether the tenant has yet to be loaded here or, if the read `is_hybrid`, its vectors.
    pub(crate) fn is_cold(&self, head: &Head, is_hybrid: bool) -> bool {
        let lacks_vectors = || {
            let view = unconstrained(self.models.present(head)).now_or_never();
            view.and_then(Result::ok).is_some_and(|view| !view.vectors.have_been_loaded())
        };
        let can_embed = || self.embed.as_ref().is_some_and(|embed| embed.is_live());
        self.models.is_cold(head)
            || is_hybrid && head.size.is_slow_to_load() && can_embed() && lacks_vectors()
    }

    /// Loads in the background what a read needs, unless that has begun. `question` is a hybrid read's.
    pub(crate) fn warm(
        self: &Arc<Self>,
        head: &Arc<Head>,
        token: Option<Token>,
        question: Option<&str>,
    ) {
        let mut is_first = false;
        let warming = self.warming.get_or_make(&head.tenant, || {
            is_first = true;
            Arc::default()
        });
        if !is_first {
            return;
        }
        let (reader, head, question) =
            (Arc::clone(self), Arc::clone(head), question.map(String::from));
        tokio::spawn(async move {
            let _warming = warming;
            let loaded = match reader.embed.as_ref().zip(question) {
                Some((embed, it)) => {
                    reader.meaning(embed, (&head, token.as_ref()), None, &it).await.map(drop)
                }
                None => reader.models.present(&head).await.map(drop),
            };
            loaded.inspect_err(log_cause)
        });
    }
}
