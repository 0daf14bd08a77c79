//! Random edits to two copies of a folder and through the API, against a model of what an import may touch.

use std::collections::BTreeMap;

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use super::{folder::Folder, tenant};

const NAMES: [&str; 5] = ["a.md", "b.md", "c.md", "sub/a.md", "sub/d.md"];
const TEXTS: [&str; 3] = ["One", "Two", "Three"];

type Texts = BTreeMap<String, String>;

#[derive(Clone, Default)]
struct Model {
    documents: Texts,
    /// What each copy last imported.
    bases: [Texts; 2],
}

impl Model {
    /// The state after importing `files`, or `None` for a conflict.
    fn import(&self, copy: usize, files: &Texts, prune: bool, force: bool) -> Option<Self> {
        let (mut next, base) = (self.clone(), &self.bases[copy]);
        for (name, text) in files.iter().filter(|&(name, text)| base.get(name) != Some(text)) {
            let document = self.documents.get(name);
            if !force && document != base.get(name) && document != Some(text) {
                return None;
            }
            next.documents.insert(name.clone(), text.clone());
            next.bases[copy].insert(name.clone(), text.clone());
        }
        let gone: Vec<_> = base.iter().filter(|it| !files.contains_key(it.0)).collect();
        let new: Vec<_> = files.iter().filter(|it| !base.contains_key(it.0)).collect();
        for &(name, text) in &gone {
            let is_renamed = ["", name.trim_start_matches("sub/")].iter().any(|ending| {
                let is_like = |it: &&(&String, &String)| it.1 == text && it.0.ends_with(ending);
                new.iter().filter(is_like).count() >= gone.iter().filter(is_like).count()
            });
            if (prune || is_renamed) && self.documents.get(name).is_none_or(|it| it == text) {
                next.documents.remove(name);
                next.bases[copy].remove(name);
            }
        }
        Some(next)
    }
}

#[tokio::test]
async fn an_import_never_loses_an_edit_that_it_was_not_told_to() {
    let tenant = tenant().await;
    let copies = [(); 2].map(|()| Folder::new("notes", &[("always.md", "Here")]));
    let (mut random, mut model, mut conflicts) = (StdRng::seed_from_u64(5), Model::default(), 0);
    for round in 0..40 {
        let copy = random.random_range(0..2);
        let folder = &copies[copy];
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

        let expected = model.import(copy, &folder.files(), prune, force);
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
