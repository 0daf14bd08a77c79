//! The OpenAPI document, made from the routes' own annotations.

use std::sync::LazyLock;

use axum::response::Response;
use serde_json::{Value, json};
use utoipa::{
    OpenApi as _, PartialSchema,
    openapi::{
        Content, Info, ObjectBuilder, OpenApi, PathItem, Ref, RefOr, Required, ResponseBuilder,
        Schema, Type,
        path::{Operation, Parameter, ParameterBuilder, ParameterIn},
        schema::AdditionalProperties,
        security::{Http, HttpAuthScheme, SecurityRequirement, SecurityScheme},
    },
};

use crate::{
    edge::{JSON, answer},
    engrams::{self, PublicRequest},
    knowledge::{AdminApi, TenantApi},
};

/// The refusals that any route with a token can give.
const REFUSALS: [(&str, &str); 7] = [
    ("400", "Malformed input, or an unknown key or parameter; the message names the field"),
    ("401", "No valid token"),
    ("403", "Another tenant, or too small a scope"),
    ("404", "No such route, document or bundle"),
    ("413", "Past a limit of size or count, which the message names"),
    ("429", "Past the token's quota; see `Retry-After`"),
    (
        "503",
        "A dependency is away; see `Retry-After`. If a write may have landed, the answer is JSON",
    ),
];

/// `GET /openapi.json`
pub(crate) async fn serve(public: PublicRequest) -> Response {
    static WHOLE: LazyLock<String> = LazyLock::new(|| document(true));
    static WITHOUT_BOARD: LazyLock<String> = LazyLock::new(|| document(false));
    let text = if public.gateway.engram.is_some() { &WHOLE } else { &WITHOUT_BOARD };
    let paid = public.spend_on_docs().await;
    paid.map_or_else(|refusal| refusal.json(), |()| answer(JSON, text.as_str()))
}

fn document(has_board: bool) -> String {
    let mut api = private_routes();
    if has_board {
        api.merge(engrams::Api::openapi());
    }

    api.info = Info::new("Commonplace", env!("CARGO_PKG_VERSION"));
    api.info.description = Some(
        "Memory for AI agents: each tenant's versioned Markdown knowledge, and a public board of \
         engrams. Answers about a tenant name their revision in `X-Revision`."
            .into(),
    );
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", bearer);
    api.to_pretty_json().expect("the document is valid JSON") + "\n"
}

/// The routes that take a token.
pub(crate) fn private_routes() -> OpenApi {
    let mut api = tenant_routes();
    let mut admin = AdminApi::openapi();
    for operation in admin.paths.paths.values_mut().flat_map(operations) {
        behind_token(operation, "admin");
    }
    api.merge(admin);
    forbid_unknown_keys(&mut api);
    api
}

/// Closes every object that a request's body can hold. Answers stay open to new fields.
fn forbid_unknown_keys(api: &mut OpenApi) {
    let operations = api.paths.paths.values_mut().flat_map(operations);
    let mut names: Vec<_> = operations.flat_map(|it| references(&json!(it.request_body))).collect();
    let schemas = &mut api.components.get_or_insert_default().schemas;
    while let Some(name) = names.pop() {
        if let Some(RefOr::T(Schema::Object(object))) = schemas.get_mut(&name)
            && !object.properties.is_empty()
            && object.additional_properties.is_none()
        {
            object.additional_properties = Some(AdditionalProperties::FreeForm(false).into());
            names.extend(references(&json!(object)));
        }
    }
}

/// The names of the schemas that a part of the document refers to.
fn references(part: &Value) -> Vec<String> {
    match part {
        Value::Object(members) => members.values().flat_map(references).collect(),
        Value::Array(items) => items.iter().flat_map(references).collect(),
        Value::String(text) => {
            text.strip_prefix("#/components/schemas/").map(Into::into).into_iter().collect()
        }
        _ => Vec::new(),
    }
}

/// The knowledge routes, each also in the form that names its tenant.
fn tenant_routes() -> OpenApi {
    let mut api = TenantApi::openapi();
    for (path, mut item) in std::mem::take(&mut api.paths.paths) {
        for operation in operations(&mut item) {
            behind_token(operation, "knowledge");
            if commits(operation) {
                takes_idempotency_key(operation);
            }
            takes_revisions(operation);
        }
        let mut named = item.clone();
        for operation in operations(&mut named) {
            operation.operation_id.get_or_insert_default().push_str("_in_tenant");
            operation.tags = Some(vec!["knowledge, by tenant".into()]);
            let name = text().pattern(Some("^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$"));
            let tenant = parameter("tenant", ParameterIn::Path, Required::True, name);
            operation.parameters.get_or_insert_default().insert(0, tenant.into());
        }
        api.paths.paths.insert(path.replacen("/v1", "/v1/{tenant}", 1), named);
        api.paths.paths.insert(path, item);
    }
    api
}

fn operations(item: &mut PathItem) -> impl Iterator<Item = &mut Operation> {
    [&mut item.get, &mut item.put, &mut item.post, &mut item.delete].into_iter().flatten()
}

fn commits(operation: &Operation) -> bool {
    ["204", "409"].iter().any(|status| operation.responses.responses.contains_key(*status))
}

fn behind_token(operation: &mut Operation, tag: &str) {
    operation.tags = Some(vec![tag.into()]);
    operation.security = Some(vec![SecurityRequirement::new("token", [""; 0])]);
    for (status, description) in REFUSALS {
        let response = refusal(description);
        let response = match status {
            "404" => response.content(JSON, Content::new(Some(ObjectBuilder::new()))),
            "503" => response.content(JSON, coded()),
            _ => response,
        };
        operation.responses.responses.insert(status.into(), RefOr::T(response.build()));
    }
}

fn takes_idempotency_key(operation: &mut Operation) {
    let key = text().min_length(Some(1)).max_length(Some(128));
    let mut key = parameter("Idempotency-Key", ParameterIn::Header, Required::False, key);
    key.description =
        Some("For 24 hours a repeat gets the first answer and commits nothing".into());
    operation.parameters.get_or_insert_default().push(key.into());
    let reused = refusal("The idempotency key was used for another request");
    operation.responses.responses.insert("422".into(), RefOr::T(reused.build()));
}

/// Describes the parameters that name a revision, and the refusal that they bring.
fn takes_revisions(operation: &mut Operation) {
    let mut takes_one = operation.operation_id.as_deref() == Some("watch");
    for parameter in operation.parameters.iter_mut().flatten() {
        if let RefOr::T(parameter) = parameter
            && ["at", "since", "from", "to"].contains(&parameter.name.as_str())
        {
            parameter.schema = Some(text().pattern(Some("^[0-9a-fA-F]{64}$")).into());
            takes_one = true;
        }
    }
    if takes_one {
        let unknown = ResponseBuilder::new().description("The revision is not in the history");
        let unknown = unknown.content(JSON, coded()).build();
        operation.responses.responses.insert("409".into(), RefOr::T(unknown));
    }
}

fn coded() -> Content {
    Content::new(Some(Ref::from_schema_name("Coded")))
}

fn refusal(description: &str) -> ResponseBuilder {
    let text = Content::new(Some(String::schema()));
    ResponseBuilder::new().description(description).content("text/plain", text)
}

fn text() -> ObjectBuilder {
    ObjectBuilder::new().schema_type(Type::String)
}

fn parameter(name: &str, at: ParameterIn, required: Required, schema: ObjectBuilder) -> Parameter {
    ParameterBuilder::new()
        .name(name)
        .parameter_in(at)
        .required(required)
        .schema(Some(schema))
        .build()
}
