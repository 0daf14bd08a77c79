//! Random edits to a folder and through the API, against a model of what an import may touch.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{folder::Folder, tenant};

const NAMES: [&str; 5] = ["a.md", "b.md", "c.md", "sub/a.md", "sub/d.md"];
const TEXTS: [&str; 3] = ["One", "Two", "Three"];

type Texts = BTreeMap<String, String>;

#[derive(Clone, Default)]
struct Model {
    documents: Texts,
    imported: Texts,
}

impl Model {
    /// The state after importing `files`, or `None` for a conflict.
    fn import(&self, files: &Texts, prune: bool, force: bool) -> Option<Self> {
        let mut next = self.clone();
        for (name, text) in
            files.iter().filter(|&(name, text)| self.imported.get(name) != Some(text))
        {
            let document = self.documents.get(name);
            if !force && document != self.imported.get(name) && document != Some(text) {
                return None;
            }
            next.documents.insert(name.clone(), text.clone());
            next.imported.insert(name.clone(), text.clone());
        }
        for (name, text) in self.imported.iter().filter(|it| prune && !files.contains_key(it.0)) {
            if self.documents.get(name).is_none_or(|document| document == text) {
                next.documents.remove(name);
                next.imported.remove(name);
            }
        }
        Some(next)
    }
}

#[tokio::test]
async fn an_import_never_loses_an_edit_that_it_was_not_told_to() {
    let (tenant, folder) = (tenant().await, Folder::new("notes", &[("always.md", "Here")]));
    let (mut random, mut model, mut conflicts) = (StdRng::seed_from_u64(5), Model::default(), 0);
    for round in 0..40 {
        for _ in 0..3 {
            let name = *NAMES.choose(&mut random).unwrap();
            let (text, address) = (*TEXTS.choose(&mut random).unwrap(), format!("notes/{name}"));
            match random.random_range(0..6) {
                0 if folder.path.join(name).exists() => folder.remove(name),
                1 if model.documents.remove(name).is_some() => tenant.remove(&address).await,
                2 => {
                    tenant.write(&address, text).await;
                    model.documents.insert(name.into(), text.into());
                }
                _ => folder.write(name, text),
            }
        }
        let (prune, force) = (random.random_bool(0.5), random.random_bool(0.3));
        let flags = [prune.then_some("--prune"), force.then_some("--force")];
        let ran = folder.import(&tenant, &flags.into_iter().flatten().collect::<Vec<_>>()).await;

        let expected = model.import(&folder.files(), prune, force);
        assert_eq!(ran.code, Some(expected.is_none().into()), "round {round}: {ran:?}");
        conflicts += usize::from(expected.is_none());
        model = expected.unwrap_or(model);
        let export = tenant.get("/v1/export").await.ok().text();
        let documents = export.lines().map(super::parse);
        let documents = documents
            .map(|it| (super::text(&it["path"]).into(), super::text(&it["content"]).into()));
        assert_eq!(documents.collect::<Texts>(), model.documents, "round {round}");
    }
    assert!((1..30).contains(&conflicts), "the seed must give both outcomes: {conflicts}");
}
