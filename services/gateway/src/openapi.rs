//! The OpenAPI document, made from the routes' own annotations.

use std::sync::LazyLock;

use axum::response::Response;
use commonplace_api::{Code, Failure, Version};
use serde_json::{Value, json};
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{
        Content, Info, ObjectBuilder, OpenApi, PathItem, Ref, RefOr, Required, ResponseBuilder,
        Schema, Type,
        path::{Operation, ParameterBuilder, ParameterIn},
        schema::AdditionalProperties,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};

use crate::{
    board::{self, PublicRequest},
    http::{JSON, respond},
    knowledge::{self, Route},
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
        "A dependency is away; see `Retry-After`. If a write may have landed, the answer is always JSON",
    ),
];

/// `GET /openapi.json`
pub(crate) async fn serve(public: PublicRequest) -> Response {
    static WHOLE: LazyLock<String> = LazyLock::new(|| document(true));
    static WITHOUT_BOARD: LazyLock<String> = LazyLock::new(|| document(false));
    let text = if public.gateway.engram.is_some() { &WHOLE } else { &WITHOUT_BOARD };
    let paid = public.spend_on_docs().await;
    paid.map_or_else(|refusal| refusal.json(), |()| respond(JSON, text.as_str()))
}

fn document(has_board: bool) -> String {
    let mut api = private_routes();
    if has_board {
        api.merge(board::routes().into_openapi());
    }

    api.info = Info::new("Commonplace", env!("CARGO_PKG_VERSION"));
    api.info.description = Some(
        "Memory for AI agents: each tenant's versioned Markdown knowledge, and a public board of \
         engrams. Answers about a tenant name their revision in `X-Revision`. A route that takes a \
         token refuses in JSON if `Accept` prefers that to plain text."
            .into(),
    );
    let bearer = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    api.components.get_or_insert_default().add_security_scheme("token", bearer);
    api.to_pretty_json().expect("the document is valid JSON") + "\n"
}

/// The routes that take a token.
fn private_routes() -> OpenApi {
    let mut api = OpenApi::default();
    let mut schemas = vec![component::<Failure>(), component::<Code>(), component::<Version>()];
    for Route { path, method, mut operation, schemas: own, .. } in knowledge::routes() {
        schemas.extend(own);
        describe_refusals(&mut operation);
        if let Some(named_path) = knowledge::with_tenant(&path, "{tenant}") {
            api.paths.add_path_operation(
                named_path,
                vec![method.clone()],
                naming_tenant(&operation),
            );
            operation.tags = Some(vec!["knowledge".into()]);
        } else {
            operation.tags = Some(vec!["admin".into()]);
        }
        api.paths.add_path_operation(path, vec![method], operation);
    }
    api.components.get_or_insert_default().schemas.extend(schemas);
    forbid_unknown_keys(&mut api);
    api
}

fn component<T: ToSchema>() -> (String, RefOr<Schema>) {
    (T::name().into(), T::schema())
}

/// `operation` in the form whose path names the tenant.
fn naming_tenant(operation: &Operation) -> Operation {
    let mut named = operation.clone();
    named.operation_id.get_or_insert_default().push_str("_in_tenant");
    named.tags = Some(vec!["knowledge, by tenant".into()]);
    let tenant = ParameterBuilder::new()
        .name("tenant")
        .parameter_in(ParameterIn::Path)
        .required(Required::True)
        .schema(Some(matching("^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$")));
    named.parameters.get_or_insert_default().insert(0, tenant.build().into());
    named
}

/// Adds the refusals that follow from the token and from the parameters.
fn describe_refusals(operation: &mut Operation) {
    let mut refusals = REFUSALS.to_vec();
    for parameter in operation.parameters.iter_mut().flatten() {
        let RefOr::T(parameter) = parameter else { continue };
        match parameter.name.as_str() {
            "Idempotency-Key" => {
                refusals.push(("422", "The idempotency key was used for another request"))
            }
            "at" | "since" | "from" | "to" => {
                parameter.schema = Some(matching("^[0-9a-fA-F]{64}$").into());
                refusals.push(("409", "The revision is not in the history"));
            }
            _ => {}
        }
    }
    for (status, description) in refusals {
        let failure = Ref::from_schema_name(Failure::name());
        let response = ResponseBuilder::new().description(description);
        let text = Content::new(Some(String::schema()));
        let response = match status {
            "409" => response.content(JSON, Content::new(Some(failure))),
            // A path that is no route is refused in the board's form.
            "404" => response
                .content("text/plain", text)
                .content(JSON, Content::new(Some(ObjectBuilder::new()))),
            _ => response.content("text/plain", text).content(JSON, Content::new(Some(failure))),
        };
        operation.responses.responses.insert(status.into(), RefOr::T(response.build()));
    }
}

fn matching(pattern: &str) -> ObjectBuilder {
    ObjectBuilder::new().schema_type(Type::String).pattern(Some(pattern))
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

fn operations(item: &mut PathItem) -> impl Iterator<Item = &mut Operation> {
    [&mut item.get, &mut item.put, &mut item.post, &mut item.delete].into_iter().flatten()
}
