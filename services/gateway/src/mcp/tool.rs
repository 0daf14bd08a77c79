//! One tool: its definition, which is made from the type of its arguments, and its code.

use std::sync::Arc;

use futures_util::{FutureExt, future::BoxFuture};
use rmcp::model::{self, JsonObject, ToolAnnotations};
use serde::de::DeserializeOwned;
use serde_json::Value;
use utoipa::ToSchema;

use super::{arguments::parse, repeats::KeySource, schema};
use crate::{caller::Caller, http::Refusal};

/// What a tool gives: text for a model.
pub(super) type ToolResult = Result<String, Refusal>;

type Handler = dyn Fn(Caller, Value, KeySource) -> BoxFuture<'static, ToolResult> + Send + Sync;

/// The doc comments of a tool's argument type are its description, so write them for a model.
pub(super) struct Tool {
    pub definition: model::Tool,
    /// Of all its arguments, also those that `definition` does not show.
    pub schema: JsonObject,
    handler: Box<Handler>,
}

impl Tool {
    /// A tool that changes nothing.
    pub(super) fn read<A, F>(name: &'static str, run: fn(Caller, A) -> F) -> Self
    where
        A: DeserializeOwned + ToSchema + 'static,
        F: Future<Output = ToolResult> + Send + 'static,
    {
        let hints = ToolAnnotations::new().read_only(true);
        Self::new(name, hints, move |caller, arguments, _| run(caller, arguments))
    }

    /// A tool that changes something. It is taken to be destructive, and unsafe to repeat.
    pub(super) fn write<A, F>(name: &'static str, run: fn(Caller, A, KeySource) -> F) -> Self
    where
        A: DeserializeOwned + ToSchema + 'static,
        F: Future<Output = ToolResult> + Send + 'static,
    {
        Self::new(
            name,
            ToolAnnotations::new().read_only(false).destructive(true).idempotent(false),
            run,
        )
    }

    fn new<A: DeserializeOwned + ToSchema, F: Future<Output = ToolResult> + Send + 'static>(
        name: &'static str,
        hints: ToolAnnotations,
        run: impl Fn(Caller, A, KeySource) -> F + Send + Sync + 'static,
    ) -> Self {
        let (description, schema) = schema::describe::<A>();
        let definition =
            model::Tool::new(name, description, schema.clone()).annotate(hints.open_world(false));
        let handler = move |caller, arguments, keys| match parse(arguments) {
            Ok(arguments) => run(caller, arguments, keys).boxed(),
            Err(error) => std::future::ready(Err(error.into())).boxed(),
        };
        Self { definition, schema, handler: Box::new(handler) }
    }

    /// Leaves out of its definition some arguments that it takes, but that are not worth every conversation's tokens.
    pub(super) fn hiding(mut self, arguments: &[&str]) -> Self {
        let schema = Arc::make_mut(&mut self.definition.input_schema);
        if let Some(Value::Object(properties)) = schema.get_mut("properties") {
            properties.retain(|name, _| !arguments.contains(&name.as_str()));
        }
        self
    }

    /// Changes the hints that clients are given.
    pub(super) fn with_hints(mut self, change: fn(ToolAnnotations) -> ToolAnnotations) -> Self {
        self.definition.annotations = self.definition.annotations.map(change);
        self
    }

    pub(super) fn name(&self) -> &str {
        &self.definition.name
    }

    pub(super) fn only_reads(&self) -> bool {
        self.definition.annotations.as_ref().is_some_and(|hints| hints.read_only_hint == Some(true))
    }

    pub(super) async fn run(
        &self,
        caller: Caller,
        arguments: Value,
        keys: KeySource,
    ) -> ToolResult {
        (self.handler)(caller, arguments, keys).await
    }
}
