//! `commonplace token`

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, bail, ensure};
use commonplace_commit::admin::{Admin, NewToken, TokenRecord, TokenStatus};
use commonplace_types::{Reason, Scope, TenantName, Token, encode_cell};
use jiff::{Span, Timestamp, civil::Date, tz::TimeZone};

use super::database::{Database, all_tenants};
use crate::{
    terminal::{counted, note, print_line},
    text::read_input,
};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Create a token, and print it: only its hash is kept
    Create {
        #[command(flatten)]
        owner: Owner,
        /// What it may do: read, write or admin [default: read]
        #[arg(long)]
        scope: Option<Scope>,
        /// Its name, which is the author of its commits [default: made up]
        #[arg(long)]
        name: Option<String>,
        /// Let it write only to this bundle; may be repeated. It still reads every bundle, so this
        /// needs --scope write or admin
        #[arg(long)]
        bundle: Vec<String>,
        /// When it stops working: 30d, 12h, 2031-03-04 (the end of that day, UTC) or an RFC 3339 time
        #[arg(long, value_name = "WHEN", value_parser = expiry)]
        expires: Option<Timestamp>,
        #[command(flatten)]
        database: Database,
    },
    /// List tokens as TSV, without their secrets
    List {
        /// Only this tenant's
        #[arg(long)]
        tenant: Option<String>,
        #[command(flatten)]
        database: Database,
    },
    /// Revoke a token, from the next request on
    Revoke {
        #[command(flatten)]
        owner: Owner,
        /// The token's name, as `token list` shows it
        #[arg(long)]
        name: String,
        #[command(flatten)]
        database: Database,
    },
    /// Adopt the tokens of a langonrock server
    Import {
        /// JSON that maps each token to a tenant's name, or to {"tenant": name, "write": true}
        file: PathBuf,
        #[command(flatten)]
        database: Database,
    },
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(crate) struct Owner {
    /// The tenant that the token belongs to
    #[arg(long)]
    tenant: Option<String>,
    /// An operator's token, which is admin of every tenant
    #[arg(long)]
    operator: bool,
}

impl Command {
    pub(crate) async fn run(self) -> anyhow::Result<()> {
        match self {
            Self::Create { owner, scope, name, bundle, expires, database } => {
                let tenant = parse_tenant(owner.tenant)?;
                let new = NewToken { tenant, name, scope, bundles: bundle, expires, secret: None };
                let (token, _) = database.connect().await?.create_token(new).await?;
                print_line(token.secret())
            }
            Self::List { tenant, database } => {
                list(&database.connect().await?, parse_tenant(tenant)?).await
            }
            Self::Revoke { owner, name, database } => {
                let tenant = parse_tenant(owner.tenant)?;
                database.connect().await?.revoke_token(tenant.as_ref(), &name).await?;
                note(format_args!("Revoked {name}."));
                Ok(())
            }
            Self::Import { file, database } => {
                let tokens = read_token_file(&read_input(Some(&file))?)
                    .with_context(|| file.display().to_string())?;
                import(&database.connect().await?, tokens).await
            }
        }
    }
}

fn parse_tenant(name: Option<String>) -> commonplace_types::Result<Option<TenantName>> {
    name.as_deref().map(str::parse).transpose()
}

fn expiry(text: &str) -> Result<Timestamp, &'static str> {
    let after = |span: Span| Timestamp::now().to_zoned_datetime(TimeZone::UTC).checked_add(span);
    let end_of = |day: Date| day.tomorrow()?.to_zoned_datetime(TimeZone::UTC);
    // A date with a time but no offset parses as a date too, and would lose its time.
    let day = text.parse().ok().filter(|_| !text.contains(':')).and_then(|day| end_of(day).ok());
    let zoned = day.or_else(|| text.parse().and_then(after).ok());
    let time = text.parse().ok().or(zoned.map(|time| time.timestamp()));
    time.ok_or("expected a span such as 30d, a date, or a time such as 2031-03-04T12:00:00Z")
}

/// Without `tenant`, it lists the operators' tokens and then every tenant's.
async fn list(admin: &Admin, tenant: Option<TenantName>) -> anyhow::Result<()> {
    let mut owners = vec![tenant];
    if owners[0].is_none() {
        owners.extend(all_tenants(admin).await?.into_iter().map(|tenant| Some(tenant.name)));
    }
    print_line("tenant\tname\tscope\tcreated\texpires\tbundles")?;
    for owner in owners {
        let mut page = admin.list_tokens(owner.as_ref(), None).await?;
        loop {
            page.items.iter().try_for_each(|token| print_line(&token_row(token)))?;
            let Some(after) = page.next else { break };
            page = admin.list_tokens(owner.as_ref(), Some(&after)).await?;
        }
    }
    Ok(())
}

fn token_row(TokenRecord { name, rights, created, expires }: &TokenRecord) -> String {
    let (tenant, scope) =
        rights.tenant.as_deref().map_or(("-", "operator"), |it| (it, rights.scope.as_str()));
    let expires = expires.map_or("-".into(), |it| format!("{it:.0}"));
    let bundles: Vec<_> = rights.bundles.iter().flatten().map(|it| encode_cell(it)).collect();
    let bundles = if bundles.is_empty() { "-".into() } else { bundles.join(" ") };
    format!("{tenant}\t{name}\t{scope}\t{created:.0}\t{expires}\t{bundles}")
}

/// A token that another server issued.
struct ForeignToken {
    secret: Token,
    tenant: TenantName,
    scope: Scope,
}

impl ForeignToken {
    fn to_new(&self) -> NewToken {
        let (tenant, secret) = (Some(self.tenant.clone()), Some(self.secret.clone()));
        NewToken { tenant, scope: Some(self.scope), secret, ..NewToken::default() }
    }
}

/// The tokens of a langonrock file, all checked.
fn read_token_file(json: &str) -> anyhow::Result<Vec<ForeignToken>> {
    #[derive(serde::Deserialize)]
    #[serde(untagged, expecting = r#"expected "tenant" or {"tenant": …, "write": true|false}"#)]
    enum Rights {
        Reads(String),
        Has {
            tenant: String,
            write: Option<bool>,
            #[serde(flatten)]
            unknown: BTreeMap<String, serde::de::IgnoredAny>,
        },
    }

    let file: BTreeMap<String, Rights> = serde_json::from_str(json.trim_start_matches('\u{feff}'))?;
    let mut tokens = Vec::new();
    for (secret, rights) in file {
        if let Rights::Has { tenant, unknown, .. } = &rights
            && let Some(key) = unknown.keys().next()
        {
            bail!(
                "a token of tenant {tenant:?} has the key {key:?}: only tenant and write are read"
            );
        }
        let (tenant, scope) = match rights {
            Rights::Has { tenant, write: Some(true), .. } => (tenant, Scope::Write),
            Rights::Has { tenant, .. } | Rights::Reads(tenant) => (tenant, Scope::Read),
        };
        let context = || format!("a token of tenant {tenant:?}");
        let secret = Token::new(&secret)
            .context("a token must be printable ASCII without spaces")
            .with_context(context)?;
        let token = ForeignToken { secret, tenant: tenant.parse().with_context(context)?, scope };
        token.to_new().check().with_context(context)?;
        tokens.push(token);
    }
    ensure!(!tokens.is_empty(), "the file holds no token");
    Ok(tokens)
}

async fn import(admin: &Admin, tokens: Vec<ForeignToken>) -> anyhow::Result<()> {
    let (mut missing, mut ended) = (Vec::new(), 0);
    let count = tokens.len();
    for token in tokens {
        let tenant = token.tenant.as_str();
        match admin.token_status(&token.secret, &token.tenant, token.scope).await {
            Ok(TokenStatus::Valid) => {}
            Ok(TokenStatus::Ended) => ended += 1,
            Ok(TokenStatus::Unknown) => missing.push(token),
            Err(error) if error.reason() == Reason::Forbidden => bail!(
                "nothing was imported: a token of tenant {tenant:?} already exists with other \
                 rights ({error}). Revoke that one, or take it out of the file."
            ),
            Err(error) => return Err(error.into()),
        }
    }
    let new = missing.len();
    for token in missing {
        admin.create_token(token.to_new()).await?;
    }
    let known = count - new - ended;
    note(format_args!(
        "Imported {}; {known} already existed and stay as they were.",
        counted(new, "token")
    ));
    if ended > 0 {
        note(format_args!("Left out {}, revoked or expired here.", counted(ended, "token")));
    }
    Ok(())
}
