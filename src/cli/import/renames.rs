//! Telling which files were renamed. The server records a deletion and a creation of one text as
//! a move, which a redaction then follows.

use std::collections::HashMap;

use commonplace_types::{Address, DocumentHash};

use super::{layout::file_name, plan::Gone};

/// The documents whose text a new file has taken over. Each has a new file of its own, so deleting
/// them never leaves fewer documents with that text.
pub(super) fn renamed<'a>(
    gone: &'a [Gone],
    created: &[(&Address, DocumentHash)],
) -> Vec<&'a Address> {
    // How many more files are new than gone, for each text and for each text under each name.
    let mut by_text = HashMap::<_, isize>::new();
    let mut by_name = HashMap::<_, isize>::new();
    let created = created.iter().map(|&(address, hash)| (address, hash, 1));
    for (address, hash, change) in created.chain(gone.iter().map(|it| (&it.address, it.hash, -1))) {
        *by_text.entry(hash).or_default() += change;
        *by_name.entry((hash, file_name(address.path()))).or_default() += change;
    }
    let is_renamed = |Gone { address, hash, .. }: &&Gone| {
        by_text[hash] >= 0 || by_name[&(*hash, file_name(address.path()))] >= 0
    };
    gone.iter().filter(is_renamed).map(|it| &it.address).collect()
}
