//! Gets the embed service its model.

use super::{options::Options, service::Settings};
use crate::terminal::note;

/// The embed service's own settings, or `None` if there is to be no such service.
pub(super) async fn settings(options: &Options) -> Option<Settings> {
    let embedder = options.embed.then_some(&options.embedder)?;
    // A download is done here, where its progress can be seen.
    if let Err(error) = embedder.prepare().await {
        note(format_args!(
            "note: {error:#}\nSearch is by words only for now. The next `up` tries again."
        ));
        return None;
    }
    let settings = [
        ("COMMONPLACE_EMBED_MODEL", Some(embedder.embed_model.clone())),
        ("COMMONPLACE_EMBED_ENDPOINT", embedder.embed_endpoint.clone()),
        ("COMMONPLACE_EMBED_API_KEY", embedder.embed_api_key.clone()),
        ("COMMONPLACE_EMBED_QUERY_PREFIX", embedder.embed_query_prefix.clone()),
        ("COMMONPLACE_EMBED_PASSAGE_PREFIX", embedder.embed_passage_prefix.clone()),
        ("COMMONPLACE_EMBED_THREADS", embedder.embed_threads.map(|count| count.to_string())),
    ];
    Some(settings.into_iter().filter_map(|(name, value)| Some((name, value?))).collect())
}
