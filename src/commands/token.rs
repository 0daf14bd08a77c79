//! `commonplace token`

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::{Context, bail, ensure};
use commonplace_catalog::encode_cell;
use commonplace_commit::admin::{NewToken, create_token, list_tokens, revoke_token, was_issued};
use commonplace_models::{Authenticator, parse_scope, scope_name};
use commonplace_proto::v1::Scope;
use commonplace_runtime::{Reason, time::from_proto};
use jiff::{Span, Timestamp, civil::Date, tz::TimeZone};
use sqlx::PgPool;

use super::database::{Database, all_tenants};
use crate::client::{counted, note, print_line, read_input};

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Create a token, and print it: only its hash is kept
    Create {
        #[command(flatten)]
        owner: Owner,
        /// What it may do: read, write or admin [default: read]
        #[arg(long, value_parser = scope)]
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
                let (tenant, scope) = (owner.tenant, scope.unwrap_or_default());
                let new = NewToken { tenant, name, scope, bundles: bundle, expires, secret: None };
                print_line(&create_token(&database.connect().await?, new).await?.secret)
            }
            Self::List { tenant, database } => list(&database.connect().await?, tenant).await,
            Self::Revoke { owner, name, database } => {
                revoke_token(&database.connect().await?, owner.tenant.as_deref(), &name).await?;
                note(format_args!("Revoked {name}."));
                Ok(())
            }
            Self::Import { file, database } => {
                let tokens = adopted(&read_input(Some(&file))?)
                    .with_context(|| file.display().to_string())?;
                import(&database.connect().await?, tokens).await
            }
        }
    }
}

fn scope(name: &str) -> Result<Scope, &'static str> {
    parse_scope(name).ok_or("expected read, write or admin")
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

async fn list(pool: &PgPool, tenant: Option<String>) -> anyhow::Result<()> {
    let mut owners = vec![tenant];
    if owners[0].is_none() {
        owners.extend(all_tenants(pool).await?.into_iter().map(|tenant| Some(tenant.name)));
    }
    let time =
        |time: Option<_>| time.and_then(from_proto).map_or("-".into(), |it| format!("{it:.0}"));
    print_line("tenant\tname\tscope\tcreated\texpires\tbundles")?;
    for owner in owners {
        let mut next = Some(String::new());
        while let Some(after) = next {
            let page = list_tokens(pool, owner.as_deref(), &after).await?;
            for token in &page.tokens {
                let scope = if owner.is_some() { scope_name(token.scope()) } else { "operator" };
                let (created, expires) = (time(token.created), time(token.expires));
                let bundles: Vec<_> = token.bundles.iter().map(|it| encode_cell(it)).collect();
                let bundles = if bundles.is_empty() { "-".into() } else { bundles.join(" ") };
                let (tenant, name) = (owner.as_deref().unwrap_or("-"), &token.name);
                print_line(&format!("{tenant}\t{name}\t{scope}\t{created}\t{expires}\t{bundles}"))?;
            }
            next = page.next;
        }
    }
    Ok(())
}

/// The tokens of a langonrock file, all checked.
fn adopted(json: &str) -> anyhow::Result<Vec<NewToken>> {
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
        let context = format!("a token of tenant {tenant:?}");
        let new =
            NewToken { tenant: Some(tenant), scope, secret: Some(secret), ..NewToken::default() };
        new.check().context(context)?;
        tokens.push(new);
    }
    ensure!(!tokens.is_empty(), "the file holds no token");
    Ok(tokens)
}

async fn import(pool: &PgPool, tokens: Vec<NewToken>) -> anyhow::Result<()> {
    let authenticator = Authenticator::new(pool);
    let (mut missing, mut ended) = (Vec::new(), 0);
    let count = tokens.len();
    for token in tokens {
        let [secret, tenant] = [&token.secret, &token.tenant].map(|it| it.as_deref().unwrap_or(""));
        match authenticator.admit(secret, tenant, token.scope).await {
            Ok(_) => {}
            Err(error) if error.reason() == Reason::Unauthenticated => {
                if was_issued(pool, secret).await? {
                    ended += 1;
                } else {
                    missing.push(token);
                }
            }
            Err(error) if error.reason() == Reason::Forbidden => bail!(
                "nothing was imported: a token of tenant {tenant:?} already exists with other \
                 rights ({error}). Revoke that one, or take it out of the file."
            ),
            Err(error) => return Err(error.into()),
        }
    }
    let new = missing.len();
    for token in missing {
        create_token(pool, token).await?;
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
