"""The LangGraph store, alone, beside LangGraph's own, and in a graph."""

import asyncio
import json
import random
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypedDict

import httpx
import pytest
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.base import BaseStore, GetOp, Item, PutOp
from langgraph.store.memory import InMemoryStore

from commonplace import Client
from commonplace.langgraph import CommonplaceStore
from proxy import Forward, Proxy
from waiting import eventually

ODD_NAMES = ["a", "A", "a/b", "a%2Fb", "*", " ", "é", "e\u0301", "窯", "index", "log", "\\\n\t"]
ODD_NAMES += ["x" * 2000, "x" * 2001, "\ud800"]
ODD_VALUE = {
    "": None,
    "numbers": [0, -0.0, 1.0, 1e300, 10**30, True],
    "nested": {"a.b": [[], {}, [["x"]]]},
    "markup": '```\n%%\n{"a": 1}\n%%\n---\n# [[link]] [a](b.md) %%% \\[[ <!--',
    "characters": "\x00\r\n\x85\u2028\ufeff\ud800🏺",
}


@pytest.fixture
def store(client: Client, bundle: str) -> CommonplaceStore:
    return CommonplaceStore(client, bundle=bundle)


def keys(items: list[Item]) -> list[str]:
    return [item.key for item in items]


def test_any_value_key_and_label_comes_back_exactly(store: CommonplaceStore) -> None:
    places = [((name, "inner"), name) for name in ODD_NAMES]
    places += [(("a",), key) for key in ["", ".", "..", "a.md", "\x00", *ODD_NAMES]]
    values = [{**ODD_VALUE, "place": number} for number in range(len(places))]
    store.batch([PutOp(*place, value) for place, value in zip(places, values, strict=True)])

    items = store.batch([GetOp(*place) for place in places])
    assert [(item.namespace, item.key) for item in items] == places
    assert json.dumps([item.value for item in items]) == json.dumps(values)
    assert store.list_namespaces() == sorted({namespace for namespace, _ in places})
    assert len(store.search((), limit=100)) == len(places)
    assert keys(store.search(("é",))) == ["é"]


@pytest.mark.parametrize("value", [{"a": {1: "x"}}, {"a": float("nan")}, {"a": b"bytes"}])
def test_a_value_that_is_not_json_spoils_its_batch(store: CommonplaceStore, value: dict) -> None:
    with pytest.raises((TypeError, ValueError)):
        store.batch([PutOp(("n",), "good", {}), PutOp(("n",), "bad", value)])
    assert store.search(()) == []


def test_an_update_keeps_the_time_of_creation(store: CommonplaceStore) -> None:
    store.put(("n",), "k", {})
    first = store.get(("n",), "k")
    store.put(("n",), "k", {"v": 2})
    second = store.get(("n",), "k")
    assert first.created_at == first.updated_at == second.created_at < second.updated_at


def test_a_batch_reads_before_it_writes_and_is_one_revision(
    store: CommonplaceStore, client: Client, bundle: str
) -> None:
    ops = [PutOp(("n",), "k", {"v": 1}), PutOp(("n",), "k", {"v": 2}), PutOp(("n",), "j", {})]
    assert store.batch([*ops, PutOp(("n",), "absent", None), GetOp(("n",), "k")]) == [None] * 5
    assert store.get(("n",), "k").value == {"v": 2}
    assert len(client.history(bundle=bundle).revisions) == 1


def test_a_query_finds_by_meaning_and_the_rest_follows(store: CommonplaceStore) -> None:
    store.put(("user", "1"), "a", {"text": "Loves pizza and pasta.", "sure": True})
    store.put(("user", "1"), "c", {"text": "Has a golden retriever.", "sure": True})
    store.put(("user", "1"), "b", {"text": "Works as a plumber.", "sure": False})
    store.put(("user", "10"), "d", {"text": "Favourite Italian food is risotto."})

    eventually(lambda: keys(store.search(("user", "1"), query="what dog?", limit=1)) == ["c"])
    found = store.search(("user", "1"), query="favourite Italian food")
    assert (found[0].key, sorted(keys(found))) == ("a", ["a", "b", "c"])
    assert found[0].score > 0
    assert keys(store.search(("user", "1"), query="favourite Italian food", offset=1)) == keys(
        found[1:]
    )
    assert keys(store.search(("user",), query="pizza", filter={"sure": False})) == ["b"]
    assert keys(store.search(("user", "1"), query="plumber é " * 2000, limit=1)) == ["b"]


def test_only_indexed_fields_are_searched(
    store: CommonplaceStore, client: Client, bundle: str
) -> None:
    value = {"odd": ODD_VALUE["markup"], "shown": "celadon", "hidden": "tenmoku"}
    store.put(("n",), "all", value)
    store.put(("n",), "some", value, index=["odd", "shown"])
    store.put(("n",), "none", value, index=False)

    def paths(word: str) -> list[str]:
        return sorted(hit.path for hit in client.search(word, bundle=bundle, mode="words").hits)

    assert (paths("celadon"), paths("tenmoku")) == (["n/all.md", "n/some.md"], ["n/all.md"])
    assert "\n- shown: celadon\n" in client.read(bundle, "n/all.md").content
    assert store.get(("n",), "none").value == value


def test_other_documents_in_the_bundle_are_passed_over(
    store: CommonplaceStore, client: Client, bundle: str
) -> None:
    client.write(bundle, "n/damaged.md", "---\ntype: langgraph\n---\n%%\n[]\n%%\n")
    store.put(("n",), "k", {})
    client.write(bundle, "n/note.md", "A note.")
    client.write(bundle, "m/copy.md", client.read(bundle, "n/k.md").content)
    assert (keys(store.search(())), store.list_namespaces()) == (["k"], [("n",)])


def test_a_range_passes_over_items_without_a_number(store: CommonplaceStore) -> None:
    for key, value in {"a": {"n": 2}, "b": {"n": "many"}, "c": {}}.items():
        store.put(("n",), key, value)
    assert keys(store.search((), filter={"n": {"$gt": 1}})) == ["a"]
    with pytest.raises(ValueError, match="unknown filter operator"):
        store.search((), filter={"n": {"$near": 1}})


def test_concurrent_puts_to_one_key_all_land(
    store: CommonplaceStore, client: Client, bundle: str
) -> None:
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda number: store.put(("n",), "k", {"v": number}), range(12)))
    assert len(client.history(bundle=bundle).revisions) == 12


def test_a_listing_of_several_pages_is_whole_despite_a_write(
    store: CommonplaceStore, client: Client, proxied: Client, proxy: Proxy, bundle: str
) -> None:
    store.batch([PutOp(("n",), str(number), {}, index=False) for number in range(1050)])
    [oldest] = store.search((), offset=1049)

    def then_update_the_oldest(forward: Forward) -> httpx.Response:
        response = forward()
        store.put(("n",), oldest.key, {})
        return response

    proxy.faults = [then_update_the_oldest]
    found = CommonplaceStore(proxied, bundle=bundle).search(("n",), limit=2000)
    assert sorted(map(int, keys(found))) == list(range(1050))
    client.delete_bundle(bundle)


@pytest.mark.parametrize("seed", [1, 2])
def test_it_answers_as_the_in_memory_store_does(store: CommonplaceStore, seed: int) -> None:
    rng, reference = random.Random(seed), InMemoryStore()
    scalars = [None, True, 0, 1, 1.0, "1", "a", "A"]
    shapes = [*scalars, [], ["a"], ["a", 1], {}, {"x": 1}, {"x": "a", "y": ["a"]}]

    def labels(least: int, most: int, *more: str) -> tuple[str, ...]:
        return tuple(rng.choices(["a", "ab", "a/b", *more], k=rng.randint(least, most)))

    def some_filter() -> dict[str, Any]:
        ranges = rng.sample(["$gt", "$gte", "$lt", "$lte"], rng.randint(1, 2))
        choices = [
            ("v", rng.choice(shapes)),
            ("v", {rng.choice(["$eq", "$ne"]): rng.choice(shapes)}),
            ("v", {"x": {"$ne": 1}}),
            ("n", {name: rng.randint(0, 4) for name in ranges}),
            ("absent", rng.choice([None, 1])),
        ]
        return dict(rng.sample(choices, rng.choice([0, 1, 1, 2])))

    def facts(items: list[Item]) -> list[str]:
        return sorted(repr((item.namespace, item.key, item.value)) for item in items)

    found = 0
    for _ in range(10):
        values = [{"v": rng.choice(shapes), "n": rng.choice([0, 1, 2.5, "3", 4])} for _ in range(9)]
        puts = [PutOp(labels(1, 3), rng.choice("jk"), it) for it in [*values, None, None, None]]
        assert store.batch(puts) == reference.batch(puts)
        for _ in range(6):
            prefix, wanted = labels(0, 2), some_filter()
            expected = facts(reference.search(prefix, filter=wanted, limit=1000))
            # The order is each store's own, but pages must add up to the whole.
            pages = store.search(prefix, filter=wanted, limit=2)
            pages += store.search(prefix, filter=wanted, offset=2, limit=1000)
            assert facts(pages) == expected, (prefix, wanted)
            found += len(expected)

        # The reference goes on listing a namespace whose items are gone, so its items are copied.
        live = InMemoryStore()
        live.batch(PutOp(it.namespace, it.key, {}) for it in reference.search((), limit=1000))
        for _ in range(4):
            options = {
                "prefix": labels(0, 2, "*"),
                "suffix": labels(0, 2, "*"),
                "max_depth": rng.choice([None, 1, 2]),
                "offset": rng.choice([0, 0, 1]),
                "limit": rng.choice([2, 100]),
            }
            assert store.list_namespaces(**options) == live.list_namespaces(**options), options
    assert found > 100


class State(TypedDict, total=False):
    said: str
    recalled: list[str]


def test_a_compiled_graph_recalls_an_earlier_run(store: CommonplaceStore) -> None:
    async def recall(state: State, runtime: Runtime) -> State:
        found = await runtime.store.asearch(("facts",), query=state["said"], limit=1)
        return {"recalled": [item.value["text"] for item in found]}

    def keep(state: State, *, store: BaseStore) -> None:
        store.put(("facts",), state["said"], {"text": state["said"]})

    builder = StateGraph(State).add_sequence([recall, keep]).add_edge(START, "recall")
    graph = builder.compile(store=store)

    def say(said: str) -> list[str]:
        # Each run has an event loop of its own.
        return asyncio.run(graph.ainvoke({"said": said}))["recalled"]

    assert say("I am allergic to peanuts.") == []
    say("My bicycle has a flat tyre.")
    eventually(lambda: store.search(("facts",), query="nuts", limit=1)[0].score)
    assert say("Which nuts are unsafe for me?") == ["I am allergic to peanuts."]
