//! Any link resolves or dangles, and a move can plan for it and rewrite it.
#![no_main]

use std::sync::Arc;

use commonplace_catalog::{Catalog, Change, Document};
use commonplace_types::Address;

fn address(path: &str) -> Address {
    Address::new("b", path).expect("the paths below are valid")
}

fn put(path: &str, text: &str) -> Change {
    Change::Put(Arc::new(Document::compile(address(path), [0; 32].into(), text)))
}

libfuzzer_sys::fuzz_target!(|source: &str| {
    let mut catalog = Catalog::default();
    catalog.apply(vec![put("x/a.md", source), put("x/k.md", ""), put("k/index.md", "")]);
    assert_eq!(catalog.diagnostics(&[], usize::MAX).len(), catalog.diagnostic_count());

    let plan =
        catalog.plan_moves(&[(address("x/a.md"), address("y/z/b.md"))].into()).expect("it is free");
    plan.rewrite(&address("x/a.md"), source);

    catalog.apply(vec![Change::Remove(address("x/a.md"))]);
    assert_eq!(catalog.diagnostic_count(), 2, "only the two missing types are left");
});
