//! The manifests that have been rendered since a model last changed.

use bytes::Bytes;
use foldhash::HashMap;
use parking_lot::Mutex;

/// By bundle, with the empty name for the whole. Time alone can change a manifest, so each keeps
/// the entity tag that it was rendered for.
#[derive(Default)]
pub(crate) struct Manifests(Mutex<HashMap<String, (String, Bytes)>>);

impl Manifests {
    pub(crate) fn get(&self, bundle: Option<&str>, etag: &str) -> Option<Bytes> {
        let rendered = self.0.lock();
        let (rendered_for, text) = rendered.get(bundle.unwrap_or_default())?;
        (rendered_for == etag).then(|| text.clone())
    }

    pub(crate) fn keep(&self, bundle: Option<&str>, etag: &str, text: String) -> Bytes {
        let text = Bytes::from(text.into_bytes().into_boxed_slice());
        self.0.lock().insert(bundle.unwrap_or_default().into(), (etag.into(), text.clone()));
        text
    }
}

/// A copy is made to be changed, so it starts with none.
impl Clone for Manifests {
    fn clone(&self) -> Self {
        Self::default()
    }
}
