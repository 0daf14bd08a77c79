//! Writing a link to a new place the way its author wrote it to the old one.

use commonplace_markdown::{Link, LinkKind, fold};
use commonplace_types::{Address, FOLDER_PAGES, segment_count, strip_extension};

use crate::resolve::{is_explicit_path, join, site_folder};

/// Where a link starts from.
#[derive(Clone, Copy)]
enum Start {
    /// Anywhere: it gives this many segments of the path's ending.
    Ending(usize),
    /// After this prefix, which only a resource may leave out.
    BundleRoot(&'static str),
    Folder,
    /// The folder that a site generator makes of the page.
    SiteFolder,
}

/// The choices that a link's author made.
pub(crate) struct Style {
    kind: LinkKind,
    start: Start,
    has_leading_dot: bool,
    has_extension: bool,
    has_trailing_slash: bool,
    /// It leaves out `index.md` and the like.
    names_folder: bool,
}

impl Style {
    /// The style of a link that led from `source` to `target`.
    pub(crate) fn of(link: Link<'_>, source: &Address, target: &Address) -> Self {
        let path = link.decoded();
        let leads_to_target = |folder: &str| {
            let Some(joined) = join(folder, &path) else { return false };
            let places = [target.as_str(), stem(target), target.folder()];
            places.iter().any(|place| fold(place) == fold(&joined))
        };
        let start = if link.kind == LinkKind::Wiki && !is_explicit_path(&path) {
            Start::Ending(segment_count(&path))
        } else if path.starts_with('/') {
            Start::BundleRoot("/")
        } else if leads_to_target(source.folder()) {
            Start::Folder
        } else if link.kind == LinkKind::Resource {
            Start::BundleRoot("")
        } else {
            Start::SiteFolder
        };
        let has_extension = strip_extension(&path).is_some();
        let last = path.rsplit('/').next().unwrap_or_default();
        Self {
            kind: link.kind,
            start,
            has_leading_dot: path.starts_with("./"),
            has_extension,
            has_trailing_slash: last.is_empty(),
            names_folder: !has_extension
                && (!is_folder_page(target) || fold(last) != fold(target.ending(1))),
        }
    }

    /// Ways to link from `source` to `target`, closest to this style first. The last is the whole
    /// relative path, which no other document can capture.
    pub(crate) fn spellings(&self, source: &Address, target: &Address) -> Vec<String> {
        let mut spellings = Vec::new();
        let file = if self.has_extension { target.as_str() } else { stem(target) };
        if let Start::Ending(segments) = self.start {
            if self.names_folder && is_folder_page(target) {
                let endings = (segments + 1..=target.depth()).map(|count| target.ending(count));
                spellings.extend(endings.filter_map(|it| Some(it.rsplit_once('/')?.0.to_owned())));
            }
            let extension = &file[stem(target).len()..];
            let counts = segments.min(target.depth())..=target.depth();
            spellings.extend(counts.map(|count| [target.ending(count), extension].concat()));
            spellings.push(file.to_owned());
        } else {
            let folder = (self.names_folder && is_folder_page(target)).then(|| target.folder());
            for place in folder.into_iter().chain([file]) {
                let mut path = self.path(source, place);
                if self.has_trailing_slash && !path.ends_with('/') {
                    path.push('/');
                }
                spellings.push(path);
            }
        }
        spellings.push(self.relative(source.folder(), file));
        spellings.push(self.relative(source.folder(), target.as_str()));
        spellings.retain(|spelling| !spelling.is_empty());
        spellings
    }

    fn path(&self, source: &Address, place: &str) -> String {
        let within_bundle = place.strip_prefix(source.bundle());
        match (self.start, within_bundle) {
            (Start::BundleRoot(_), Some("")) => "/".to_owned(),
            (Start::BundleRoot(prefix), Some(path)) if path.starts_with('/') => {
                [prefix, &path[1..]].concat()
            }
            (Start::SiteFolder, _) => {
                self.relative(site_folder(source).unwrap_or(source.folder()), place)
            }
            _ => self.relative(source.folder(), place),
        }
    }

    fn relative(&self, folder: &str, place: &str) -> String {
        relative(folder, place, self.has_leading_dot || self.kind == LinkKind::Wiki)
    }
}

/// Keeps a moved document's link to a page that does not exist yet pointing at the same place.
pub(crate) fn rebase(link: Link<'_>, from: &Address, to: &Address) -> Option<String> {
    let path = link.decoded();
    let is_rooted = path.starts_with('/');
    let [old, new] = [from, to].map(|page| if is_rooted { page.bundle() } else { page.folder() });
    let is_ending = link.kind == LinkKind::Wiki && !is_explicit_path(&path);
    let may_be_rooted = link.kind == LinkKind::Resource && !is_explicit_path(&path);
    if is_ending || may_be_rooted || old == new || !link.expects_document() {
        return None;
    }
    let has_leading_dot = link.kind == LinkKind::Wiki || path.starts_with("./");
    let mut rebased = relative(to.folder(), &join(old, &path)?, has_leading_dot);
    if path.ends_with('/') && !rebased.ends_with('/') {
        rebased.push('/');
    }
    Some(link.kind.encode(&rebased))
}

/// The path from `folder` to `place`, starting with `./` or `../`. Both start with their bundle.
pub fn relative_path(folder: &str, place: &str) -> String {
    relative(folder, place, true)
}

fn relative(folder: &str, place: &str, has_leading_dot: bool) -> String {
    let common = folder.split('/').zip(place.split('/')).take_while(|(a, b)| a == b).count();
    let rest = place.split('/').skip(common).collect::<Vec<_>>().join("/");
    match segment_count(folder) - common {
        0 if has_leading_dot || rest.is_empty() => format!("./{rest}"),
        climbs => "../".repeat(climbs) + &rest,
    }
}

fn stem(address: &Address) -> &str {
    strip_extension(address.as_str()).unwrap_or(address.as_str())
}

fn is_folder_page(address: &Address) -> bool {
    FOLDER_PAGES.contains(&address.ending(1))
}
