"""Teaches Schemathesis to send the body of an import, which is text."""

import schemathesis

schemathesis.serializer.alias("application/x-ndjson", "text/plain")
