//! The options that narrow `search`, `context`, `grep` and `history`.

use commonplace_client::api;

#[derive(clap::Args)]
#[command(next_help_heading = "Filter")]
pub(super) struct Filter {
    /// Look only in this bundle
    #[arg(long, value_name = "NAME")]
    pub(super) bundle: Option<String>,
    /// Look only at concepts of this kind
    #[arg(long)]
    kind: Option<String>,
    /// Look only at concepts with this tag; repeat it to require several
    #[arg(long)]
    tag: Vec<String>,
    /// Look only at concepts with this status, such as draft or stale
    #[arg(long)]
    status: Option<String>,
    /// Look only at documents whose path, within their bundle, starts with this
    #[arg(long, value_name = "PREFIX")]
    path: Option<String>,
    /// Look only at documents whose frontmatter has this value, such as owner=lee; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_field)]
    field: Vec<(String, api::FieldValue)>,
    #[command(flatten)]
    changed: Changed,
}

// When and by whom something was changed. clap would show a doc comment as each command's help.
#[derive(Clone, clap::Args)]
pub(super) struct Changed {
    /// Only what was changed from then on: a span such as 7d, a date, or a time
    #[arg(long, value_name = "WHEN")]
    pub(super) since: Option<String>,
    /// Only what was changed up to then
    #[arg(long, value_name = "WHEN")]
    pub(super) until: Option<String>,
    /// Only what was changed by the token, or through the MCP client, with this name
    #[arg(long, value_name = "NAME")]
    pub(super) author: Option<String>,
}

fn parse_field(text: &str) -> Result<(String, api::FieldValue), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE, such as owner=lee")?;
    Ok((key.into(), value.into()))
}

impl Filter {
    /// All of it but the bundle, which requests take beside their filter.
    pub(super) fn to_api(&self) -> anyhow::Result<Option<api::Filter>> {
        let fields: std::collections::BTreeMap<_, _> = self.field.iter().cloned().collect();
        anyhow::ensure!(
            fields.len() == self.field.len(),
            "--field names a key twice: ask for one value at a time"
        );
        let Changed { since, until, author } = self.changed.clone();
        Ok(Some(api::Filter {
            kind: self.kind.clone(),
            tags: Some(self.tag.clone()),
            status: self.status.clone(),
            path: self.path.clone(),
            fields: Some(fields).filter(|fields| !fields.is_empty()),
            since,
            until,
            author,
        }))
    }
}
