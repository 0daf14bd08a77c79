use commonplace_proto::v1::{GetConceptsRequest, GetManifestRequest};
use commonplace_types::Reason;

use super::*;

fn get(ids: &[&str]) -> GetConceptsRequest {
    GetConceptsRequest { ids: ids.iter().map(|&id| id.into()).collect(), ..Default::default() }
}

#[test]
fn a_kept_manifest_goes_when_a_concept_changes_or_goes_stale() {
    let mut model = model(&[("a/kiln.md", "---\nstale_after: 2031-01-01\n---\nOld.")]);
    let request = GetManifestRequest::default();
    let first = read(&model, &request).unwrap();
    assert_eq!(read(&model, &request).unwrap().chunk.as_ptr(), first.chunk.as_ptr());

    let later = ReadContext { now: Timestamp::MAX, ..read_context(&model) };
    let holding = GetManifestRequest { if_none_match: vec![first.etag], ..request.clone() };
    assert!(read(&model, &holding).unwrap().not_modified);
    let stale = later.attempt(&holding, &mut Effort::quick()).unwrap().unwrap();
    assert!(stale.chunk.ends_with(b"\tstale\t-\tOld.\t-\n"));

    model.apply(vec![update("a/kiln.md", Some("New."))]);
    assert!(read(&model, &request).unwrap().chunk.ends_with(b"\tNew.\t-\n"));
}

#[test]
fn get_answers_each_name_once_and_clamps() {
    let model = model(&[("a/wet clay.md", "ab🏺cd")]);
    let names = ["wet%20clay", "nothing", "a/wet clay.md", "wet clay", "wet%20clay"];
    let request = GetConceptsRequest { offset: Some(-5), limit: Some(3), ..get(&names) };
    let slices = read(&model, &request).unwrap().slices;
    let answered: Vec<_> =
        slices.iter().map(|slice| (slice.id.as_str(), slice.text.as_str())).collect();
    assert_eq!(answered, [("wet%20clay", "ab🏺"), ("a/wet clay.md", "ab🏺"), ("wet clay", "ab🏺")]);
    let beyond =
        GetConceptsRequest { offset: Some(i64::MAX), limit: Some(i64::MAX), ..get(&names) };
    let slice = &read(&model, &beyond).unwrap().slices[0];
    assert_eq!((slice.start, slice.end, slice.total), (5, 5, 5));
}

#[test]
fn get_takes_a_thousand_ids() {
    let model = SearchModel::default();
    assert!(read(&model, &get(&["a"; 1000])).is_ok());
    assert_eq!(read(&model, &get(&["a"; 1001])).unwrap_err().reason(), Reason::TooLarge);
}

#[test]
fn reads_of_much_text_are_not_quick() {
    let model =
        model(&[("a/small.md", "wheel"), ("a/large.md", &"kiln and more\n\n".repeat(20_000))]);
    let context = read_context(&model);
    let gets = |request| context.attempt(&request, &mut Effort::quick()).unwrap().is_some();
    assert!(
        gets(get(&["small"])) && gets(GetConceptsRequest { limit: Some(2000), ..get(&["large"]) })
    );
    assert!(
        !gets(get(&["large"]))
            && !gets(GetConceptsRequest { find: Some("x".into()), ..get(&["large"]) })
    );
    let searches = |q| context.attempt(&query(q), &mut Effort::quick()).unwrap().is_some();
    assert!(searches("wheel") && !searches("kiln"));
}
