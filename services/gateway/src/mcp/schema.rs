//! Makes a tool's input schema from the OpenAPI schema of its argument type.
//!
//! The result has no references, unions or bounds. Some clients refuse those, and a model pays for
//! every word in every conversation.

use rmcp::model::JsonObject;
use serde_json::{Value, json};
use utoipa::ToSchema;

/// The doc comment of `Arguments`, and its schema. Only its own fields keep their descriptions.
pub(super) fn describe<Arguments: ToSchema>() -> (String, JsonObject) {
    let mut named = Vec::new();
    Arguments::schemas(&mut named);
    let named =
        Value::Object(named.into_iter().map(|(name, schema)| (name, json!(schema))).collect());
    let schema = json!(Arguments::schema());
    (description(&schema).unwrap_or_default(), simplify(&schema, &named, true))
}

fn description(schema: &Value) -> Option<String> {
    // An optional reference is a union with null, and has its description on the member.
    let mut places = schema["oneOf"].as_array().into_iter().flatten().chain([schema]);
    places.find_map(|it| it["description"].as_str()).map(|text| text.replace('\n', " "))
}

/// The schema behind any reference to one of `named`, and behind any union with null.
fn resolve<'a>(schema: &'a Value, named: &'a Value) -> &'a Value {
    let referenced = schema["$ref"].as_str().and_then(|path| path.rsplit('/').next());
    match referenced
        .map(|name| &named[name])
        .or_else(|| schema["oneOf"].as_array()?.iter().find(|it| it["type"] != "null"))
    {
        Some(inner) => resolve(inner, named),
        None => schema,
    }
}

fn simplify(schema: &Value, named: &Value, describe_fields: bool) -> JsonObject {
    let schema = resolve(schema, named);
    // An optional field has a list of types, such as `["string", "null"]`.
    let kind = schema["type"].get(0).unwrap_or(&schema["type"]);
    let mut simple = JsonObject::from_iter([("type".into(), kind.clone())]);
    for key in ["enum", "required"] {
        simple.extend(schema.get(key).map(|value| (key.into(), value.clone())));
    }
    if let Some(items) = schema.get("items") {
        simple.insert("items".into(), simplify(items, named, false).into());
    }
    if let Some(fields) = schema["properties"].as_object() {
        let fields = fields.iter().map(|(name, field)| {
            let mut simple = simplify(field, named, false);
            if let Some(text) = description(field).filter(|_| describe_fields) {
                simple.insert("description".into(), text.into());
            }
            (name.clone(), Value::Object(simple))
        });
        simple.insert("properties".into(), fields.collect());
    }
    simple
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Moves
    /// things.
    #[derive(ToSchema)]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Move {
        /// How many
        #[schema(minimum = 1)]
        count: Option<i64>,
        stops: Vec<Place>,
        /// Where
        to: Option<Place>,
    }

    /// This is left out.
    #[derive(ToSchema)]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Place {
        /// So is this.
        name: String,
    }

    #[test]
    fn a_schema_is_inlined_and_keeps_only_types_and_the_outer_descriptions() {
        let place = json!({ "type": "object", "required": ["name"], "properties": { "name": { "type": "string" } } });
        let mut described = place.clone();
        described["description"] = "Where".into();
        let expected = json!({ "type": "object", "required": ["stops"], "properties": {
            "count": { "type": "integer", "description": "How many" },
            "stops": { "type": "array", "items": place },
            "to": described,
        }});
        let (description, schema) = describe::<Move>();
        assert_eq!((description.as_str(), Value::Object(schema)), ("Moves things.", expected));
    }
}
