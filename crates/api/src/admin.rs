//! Provisioning, for operators: tenants and their tokens.

pub use commonplace_types::Scope;
use serde::{Deserialize, Serialize};
use utoipa::{
    IntoParams, PartialSchema, ToSchema,
    openapi::{ObjectBuilder, RefOr, Schema, Type},
};

/// Which page of a list to read.
#[derive(Clone, Debug, Default, Serialize, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct PageQuery {
    /// The `next` of the page before.
    pub after: Option<String>,
}

/// A page of tenants.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Tenants {
    pub tenants: Vec<Tenant>,
    /// Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// A tenant and its size.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Tenant {
    pub name: String,
    /// Null until its first commit.
    #[schema(required)]
    pub revision: Option<String>,
    pub documents: u64,
    /// The length of its current documents.
    pub bytes: u64,
    /// What its log and past texts take in Postgres, before Postgres compresses any of it.
    pub history_bytes: u64,
}

/// A page of tokens.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Tokens {
    pub tokens: Vec<Token>,
    /// Absent on the last page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// What is known of a token.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Token {
    pub tenant: String,
    /// The author of its commits.
    pub name: String,
    #[schema(value_type = ScopeSchema)]
    pub scope: Scope,
    /// If not empty, the only bundles that it may write to.
    pub bundles: Vec<String>,
    #[schema(format = DateTime)]
    pub created: String,
    #[schema(required, format = DateTime)]
    pub expires: Option<String>,
}

/// A token to create.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct NewToken {
    /// Unique in the tenant. Made up if absent.
    pub name: Option<String>,
    /// `read` by default.
    #[schema(value_type = Option<ScopeSchema>)]
    pub scope: Option<Scope>,
    /// Confine its writes to these bundles. It still reads all of them, so the `read` scope
    /// refuses this.
    pub bundles: Option<Vec<String>>,
    #[schema(format = DateTime)]
    pub expires: Option<String>,
}

/// A new token.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct CreatedToken {
    /// The secret, which is shown only here.
    pub token: String,
    #[serde(flatten)]
    pub details: Token,
}

/// Describes [`Scope`], whose own crate knows nothing of OpenAPI.
struct ScopeSchema;

impl PartialSchema for ScopeSchema {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new()
            .schema_type(Type::String)
            .description(Some("What a token may do. Each scope includes those before it."))
            .enum_values(Some(Scope::ALL.map(Scope::as_str)))
            .into()
    }
}

impl ToSchema for ScopeSchema {
    fn name() -> std::borrow::Cow<'static, str> {
        "Scope".into()
    }
}
