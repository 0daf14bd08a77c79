//! What a revision did to each document, and what has become of that document since.

use commonplace_catalog::Moves;
use commonplace_store::{DocumentChange, changes::LoggedChange};
use commonplace_types::{Address, DocumentHash};
use foldhash::HashMap;

/// One document's change. A move counts as one.
pub(super) struct Trail {
    /// Where the revision found the document, and its hash there.
    pub(super) earlier: Option<(Address, DocumentHash)>,
    /// Where the revision left it, and its hash there.
    pub(super) left: Option<(Address, DocumentHash)>,
    /// Where it is now, or last was.
    pub(super) address: Address,
    /// If not, whatever is at `address` is another document.
    pub(super) exists: bool,
}

impl Trail {
    pub(super) fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.versions().map(|(address, _)| address).chain([&self.address])
    }

    fn versions(&self) -> impl Iterator<Item = &(Address, DocumentHash)> {
        self.earlier.iter().chain(&self.left)
    }
}

/// The trail of each document that `changes` changed, through the `later` moves, deletions and creations.
pub(super) fn trails(changes: &[LoggedChange], later: &[LoggedChange]) -> Vec<Trail> {
    let mut trails = begin(changes);
    // A deleted document counts as back once one of its texts appears at one of its addresses.
    let (mut places, mut awaited) = (HashMap::default(), HashMap::default());
    for (index, trail) in trails.iter().enumerate() {
        if trail.exists {
            places.insert(trail.address.clone(), index);
        }
        awaited.extend(trail.versions().map(|version| (version.clone(), index)));
    }
    for DocumentChange { address, before, after, origin } in in_order(later) {
        let moved = origin.as_ref().and_then(|origin| places.remove(origin));
        if let Some((index, hash)) = places.remove(address).zip(*before) {
            trails[index].exists = false;
            awaited.insert((address.clone(), hash), index);
        }
        let back = after.and_then(|hash| awaited.get(&(address.clone(), hash)).copied());
        if let Some(index) = moved.or(back.filter(|&index| !trails[index].exists)) {
            (trails[index].address, trails[index].exists) = (address.clone(), true);
            places.insert(address.clone(), index);
        }
    }
    trails
}

/// Pairs the two halves of each move, and leaves out a redaction's entries, which change nothing.
fn begin(changes: &[LoggedChange]) -> Vec<Trail> {
    let changes = changes.iter().map(|logged| &logged.change).filter(|it| it.is_real());
    let (deletions, others): (Vec<_>, Vec<_>) = changes.partition(|it| it.after.is_none());
    let mut deletions: HashMap<_, _> = deletions.into_iter().map(|it| (&it.address, it)).collect();
    let trail = |found: &DocumentChange, left: &DocumentChange| Trail {
        earlier: Some(found.address.clone()).zip(found.before),
        left: Some(left.address.clone()).zip(left.after),
        address: left.address.clone(),
        exists: left.after.is_some(),
    };
    let mut trails = Vec::with_capacity(others.len());
    for change in others {
        let origin = change.origin.as_ref().filter(|_| change.before.is_none());
        trails.push(trail(origin.and_then(|it| deletions.remove(it)).unwrap_or(change), change));
    }
    trails.extend(deletions.into_values().map(|deletion| trail(deletion, deletion)));
    trails
}

/// Within a revision, moves come first, so that the deletion of an origin ends no trail. Creations come last.
fn in_order(later: &[LoggedChange]) -> impl Iterator<Item = &DocumentChange> {
    let mut sorted: Vec<_> = later.iter().collect();
    sorted.sort_by_key(|it| {
        (it.revision_number, it.change.origin.is_none(), it.change.after.is_some())
    });
    sorted.into_iter().map(|logged| &logged.change)
}

/// For each document that `later` moved and did not delete, its address before them all and its address now.
pub(super) fn net_moves(later: &[LoggedChange]) -> Moves {
    let mut first_address = HashMap::<&Address, &Address>::default();
    for DocumentChange { address, origin, .. } in in_order(later) {
        match origin {
            Some(origin) => {
                let first = first_address.remove(origin).unwrap_or(origin);
                first_address.insert(address, first)
            }
            None => first_address.remove(address),
        };
    }
    first_address
        .into_iter()
        .filter(|(now, first)| now != first)
        .map(|(now, first)| (first.clone(), now.clone()))
        .collect()
}
