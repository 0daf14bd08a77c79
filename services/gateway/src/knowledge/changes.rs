//! A transaction as JSON spells it.

use std::{fmt, marker::PhantomData};

use commonplace_proto::v1::{self, TransactRequest, change::Operation, edit::Kind};
use commonplace_runtime::{Error, Result};
use serde::{
    Deserialize, Deserializer,
    de::{IgnoredAny, SeqAccess, Visitor},
};
use utoipa::ToSchema;

/// One more than the commit service accepts of changes or of edits, so that it still refuses.
const MAX_KEPT: usize = 1001;

/// Changes that commit together or not at all.
#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Transaction {
    /// A document may appear once. The resulting text may add up to 16 MiB.
    #[schema(value_type = Vec<ChangeInput>, min_items = 1, max_items = 1000)]
    changes: Capped<ChangeInput>,
    /// Commit only if this is the head.
    expected_revision: Option<String>,
    message: Option<String>,
    #[schema(ignore, value_type = Option<String>)]
    tenant: Option<IgnoredAny>,
}

#[derive(Deserialize, ToSchema)]
#[schema(as = Change)]
struct ChangeInput {
    #[schema(inline)]
    operation: OperationName,
    bundle: String,
    /// Ends in `.md` or another Markdown extension.
    #[schema(example = "tables/orders.md")]
    path: String,
    /// The hash that the document must have. `delete` and `move` need it; a `write` without it
    /// asserts that the document is new.
    replaces: Option<String>,
    /// For `write`.
    content: Option<String>,
    /// For `edit`; applied in order.
    #[schema(value_type = Option<Vec<EditInput>>)]
    edits: Option<Capped<EditInput>>,
    /// For `move`.
    to: Option<Destination>,
    #[schema(ignore, value_type = Option<String>)]
    tenant: Option<IgnoredAny>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum OperationName {
    Write,
    Delete,
    Edit,
    Move,
}

#[derive(Deserialize, ToSchema)]
struct Destination {
    bundle: String,
    path: String,
    #[schema(ignore, value_type = Option<String>)]
    tenant: Option<IgnoredAny>,
}

/// One of `{old, new}`, `{section, content}` and `{append, section?}`.
#[derive(Deserialize, ToSchema)]
#[schema(as = Edit)]
pub(crate) struct EditInput {
    /// Text that occurs exactly once.
    old: Option<String>,
    new: Option<String>,
    section: Option<String>,
    /// Replaces what is under the heading of `section`.
    content: Option<String>,
    /// Goes at the end of `section`, or of the document.
    append: Option<String>,
}

impl Transaction {
    /// The gRPC request, for `tenant` and under `idempotency_key`.
    pub(crate) fn into_request(
        self,
        tenant: String,
        idempotency_key: String,
    ) -> Result<TransactRequest> {
        no_tenant(self.tenant)?;
        let changes = self.changes.0.into_iter().enumerate().map(|(index, change)| {
            change.convert().map_err(|error| Error::invalid(format!("changes[{index}].{error}")))
        });
        Ok(TransactRequest {
            tenant,
            changes: changes.collect::<Result<_>>()?,
            expected_revision: self.expected_revision,
            message: self.message,
            idempotency_key,
            brief: false,
            all_conflicts: true,
            ..Default::default()
        })
    }
}

impl ChangeInput {
    fn convert(mut self) -> Result<v1::Change> {
        no_tenant(self.tenant)?;
        let missing = |field| Error::invalid(format!("{field} is required"));
        let operation = match self.operation {
            OperationName::Write => Operation::Write(v1::Write {
                content: self.content.take().ok_or_else(|| missing("content"))?,
            }),
            OperationName::Delete => Operation::Delete(v1::Delete {}),
            OperationName::Edit => {
                EditInput::convert(self.edits.take().ok_or_else(|| missing("edits"))?.0)?
            }
            OperationName::Move => {
                let Destination { bundle, path, tenant } =
                    self.to.take().ok_or_else(|| missing("to"))?;
                no_tenant(tenant)?;
                Operation::Move(v1::Move { bundle, path })
            }
        };
        self.refuse_unused()?;
        let Self { bundle, path, replaces, .. } = self;
        Ok(v1::Change { bundle, path, replaces, operation: Some(operation) })
    }

    /// Refuses the fields that the operation has not taken, since they would be lost.
    fn refuse_unused(&self) -> Result<()> {
        let strays = [
            // Beside a `delete`, the original API ignores it.
            ("content", self.content.is_some() && !matches!(self.operation, OperationName::Delete)),
            ("edits", self.edits.is_some()),
            ("to", self.to.is_some()),
        ];
        match strays.iter().find(|(_, is_stray)| *is_stray) {
            Some((field, _)) => Err(Error::invalid(format!(
                "{field} belongs to another operation: make that change in a commit of its own"
            ))),
            None => Ok(()),
        }
    }
}

impl EditInput {
    /// The operation that makes `edits`.
    pub(crate) fn convert(edits: Vec<Self>) -> Result<Operation> {
        let mut converted = Vec::with_capacity(edits.len());
        for (index, Self { old, new, section, content, append }) in edits.into_iter().enumerate() {
            let kind = match (old, new, section, content, append) {
                (Some(old), Some(new), None, None, None) => {
                    Kind::ReplaceText(v1::ReplaceText { old, new })
                }
                (None, None, Some(section), Some(content), None) => {
                    Kind::ReplaceSection(v1::ReplaceSection { section, content })
                }
                (None, None, section, None, Some(text)) => {
                    Kind::Append(v1::Append { text, section })
                }
                _ => {
                    return Err(Error::invalid(format!(
                        "edits[{index}] must be {{old, new}}, {{section, content}} or {{append, section?}}"
                    )));
                }
            };
            converted.push(v1::Edit { kind: Some(kind) });
        }
        Ok(Operation::Edit(v1::Edits { edits: converted }))
    }
}

/// Ignoring a `tenant` key would write to another tenant than its sender meant.
pub(super) fn no_tenant(key: Option<IgnoredAny>) -> Result<()> {
    match key {
        Some(_) => Err(Error::invalid("tenant is not allowed: the token or the path decides it")),
        None => Ok(()),
    }
}

/// The start of a list. Millions of tiny items would take far more memory than their JSON.
struct Capped<T>(Vec<T>);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Capped<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Items<T>(PhantomData<T>);
        impl<'de, T: Deserialize<'de>> Visitor<'de> for Items<T> {
            type Value = Capped<T>;

            fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                formatter.write_str("an array")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Capped<T>, A::Error> {
                let mut items = Vec::new();
                while let Some(item) = list.next_element()? {
                    items.push(item);
                    if items.len() == MAX_KEPT {
                        IgnoredAny.visit_seq(list)?;
                        break;
                    }
                }
                Ok(Capped(items))
            }
        }
        deserializer.deserialize_seq(Items(PhantomData))
    }
}
