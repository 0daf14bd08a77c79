"""LangGraph's filters on values and conditions on namespaces.

The server's own filter on fields ignores case and has no ranges, so it cannot stand in for these.
"""

import operator
from collections.abc import Callable
from typing import Any

from langgraph.store.base import MatchCondition

RANGES: dict[str, Callable[[float, float], bool]] = {
    "$gt": operator.gt,
    "$gte": operator.ge,
    "$lt": operator.lt,
    "$lte": operator.le,
}


def passes_filter(value: dict[str, Any], filter: dict[str, Any]) -> bool:
    """Whether each field that the filter names fits. A missing field counts as None."""
    return all(_fits(value.get(key), wanted) for key, wanted in filter.items())


def meets_condition(namespace: tuple[str, ...], condition: MatchCondition) -> bool:
    """Whether the namespace starts or ends with the labels, of which `*` stands for any one."""
    if condition.match_type not in ("prefix", "suffix"):
        raise ValueError(f"unknown match type {condition.match_type!r}")
    spare = len(namespace) - len(condition.path)
    labels = namespace if condition.match_type == "prefix" else namespace[spare:]
    pairs = zip(condition.path, labels, strict=False)
    return spare >= 0 and all(wanted in ("*", label) for wanted, label in pairs)


def _fits(found: object, wanted: object) -> bool:
    if isinstance(wanted, dict):
        if any(key.startswith("$") for key in wanted):
            return all(_compare(found, name, operand) for name, operand in wanted.items())
        return isinstance(found, dict) and passes_filter(found, wanted)
    if isinstance(wanted, list | tuple):
        if not isinstance(found, list) or len(found) != len(wanted):
            return False
        return all(map(_fits, found, wanted))
    return found == wanted


def _compare(found: Any, name: str, operand: Any) -> bool:  # noqa: ANN401
    if name in ("$eq", "$ne"):
        return bool(found == operand) == (name == "$eq")
    if name not in RANGES:
        raise ValueError(f"unknown filter operator {name!r}: use $eq, $ne, {', '.join(RANGES)}")
    bound = float(operand)
    try:
        return RANGES[name](float(found), bound)
    except (OverflowError, TypeError, ValueError):
        # One item without a number in this field must not make the whole search fail.
        return False
