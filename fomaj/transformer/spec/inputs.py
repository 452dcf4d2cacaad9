"""From the letters to what the first block reads: the alphabet, the markers, the embedding and the positions."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from fomaj.logic.alphabets import composed
from fomaj.transformer.graph import building as build
from fomaj.transformer.graph.composites import add
from fomaj.transformer.graph.indices import N
from fomaj.transformer.graph.nodes import at_place
from fomaj.transformer.graph.operations import Element, GraphNode, LengthGuard
from fomaj.transformer.graph.real_entries import real_entries
from fomaj.transformer.graph.rearranging import concatenate, stretch
from fomaj.transformer.spec.assembly import Assembly, Width, entries, refusal, sides, width_of
from fomaj.transformer.spec.documents import key_path
from fomaj.transformer.spec.expressions import Compare, Constant, Variable
from fomaj.transformer.spec.fields import RawVector, TokenNames, TokenRows, WrittenTable
from fomaj.transformer.spec.numerals import quote
from fomaj.transformer.spec.parsed import Matrix, Vector
from fomaj.transformer.spec.schema import TransformerKeys


@dataclass(frozen=True)
class ModelInput:
    alphabet: tuple[str, ...]
    start: tuple[str, ...]  # the names of the markers
    end: tuple[str, ...]
    x: GraphNode | None  # None in a spec with no embedding


def model_input(keys: TransformerKeys, spec: Assembly) -> ModelInput:
    alphabet, embedding = _alphabet(keys, spec)
    start, end = (_names(raw, key) for raw, key in ((keys.start, "start"), (keys.end, "end")))
    spec.markers, spec.ids = len(start) + len(end), {token: index for index, token in enumerate(alphabet)}
    with at_place("embedding"):
        letters = spec.tokens["letters"] = build.letters(spec.markers)
    with at_place("ids"):
        spec.tokens["ids"] = concatenate([*_ids(start, spec), letters, *_ids(end, spec)], 0)
    if embedding is None:
        for key in ("start", "end", "position"):
            if not isinstance(getattr(keys, key), TokenNames | None):
                remedy = "add it in the graph" if key == "position" else "give the marker's name, or {tokens: names}"
                raise refusal(key, f"this spec has no embedding, so {remedy}")
        return ModelInput(alphabet, start, end, None)
    with at_place("embedding"):
        x = build.gather(build.stored(embedding), letters, is_within=True)
    before, after = (_markers(raw, key, embedding, spec) for raw, key in ((keys.start, "start"), (keys.end, "end")))
    with at_place("input"):
        x = concatenate([*before, x, *after], 0)
    with at_place("position"):
        return ModelInput(alphabet, start, end, _with_positions(keys, x, width_of(x), spec))


def _alphabet(keys: TransformerKeys, spec: Assembly) -> tuple[tuple[str, ...], Matrix | None]:
    raw = keys.embedding
    if raw is None:
        if keys.alphabet is None:
            raise refusal("the top level", "the key 'embedding' is missing")
        letters = composed(keys.alphabet) if isinstance(keys.alphabet, str) else keys.alphabet
        return _distinct(letters, "alphabet"), None
    if keys.alphabet is not None:
        raise refusal("alphabet", "the embedding already gives the alphabet")
    if isinstance(raw, TokenRows):
        matrix = spec.tensor(raw.rows, "embedding", rank=2)
        if len(matrix) != len(raw.tokens):
            raise refusal("embedding", f"there are {len(raw.tokens)} tokens, but the tensor is {sides(matrix)}")
        return _distinct(raw.tokens, "embedding"), matrix
    return _distinct(raw, "embedding"), spec.rows([(key_path(("embedding", token)), row) for token, row in raw.items()])


def _distinct(tokens: Iterable[str], path: str) -> tuple[str, ...]:
    written: dict[str, str] = {}
    for token in tokens:
        if not token:
            raise refusal(path, "a token must not be empty")
        normal = composed(token)
        if written.get(normal) == token:
            raise refusal(path, f"the token {quote(token)} is repeated")
        if normal in written:
            pair = f"{written[normal][:60]!a} and {token[:60]!a}"
            raise refusal(path, f"the tokens {pair} are the same text in two Unicode normal forms")
        written[normal] = token
    if not written:
        raise refusal(path, "the alphabet needs at least one token")
    return tuple(written)


def _names(raw: RawVector | TokenNames | None, key: str) -> tuple[str, ...]:
    if isinstance(raw, TokenNames):
        return tuple(composed(token) for token in raw.tokens)
    return () if raw is None else (f"<{key}>",)


def _ids(markers: tuple[str, ...], spec: Assembly) -> list[GraphNode]:
    """A marker that is no letter takes the next id after the alphabet."""
    ids = [spec.ids.setdefault(marker, len(spec.ids)) for marker in markers]
    return [build.stored(np.array(ids, np.int64), Element.INTEGER)] if ids else []


def _markers(raw: RawVector | TokenNames | None, path: str, embedding: Matrix, spec: Assembly) -> list[GraphNode]:
    vectors: list[Vector] = []
    if isinstance(raw, TokenNames):
        for token in _names(raw, path):
            if spec.ids[token] >= len(embedding):
                raise refusal(path, f"{quote(token)} has no embedding; give the marker's vector")
            vectors.append(embedding[spec.ids[token]])
    elif raw is not None:
        vectors = [spec.vector(raw, path, Width(count := len(embedding[0]), f"the model's width is {count}"))]
    with at_place(path):
        return [build.stored((own,) if isinstance(own, tuple) else own[np.newaxis]) for own in vectors]


def _with_positions(keys: TransformerKeys, x: GraphNode, width: Width, spec: Assembly) -> GraphNode:
    raw = keys.position
    if raw is None:
        return x
    if isinstance(raw, WrittenTable):
        table = spec.matrix(raw.rows, "position.table", width)
        reason = f"the string needs {{N}} positions, and the position table has {len(table)} rows"
        spec.guards.append(LengthGuard(Compare("<=", Variable("N"), Constant.of(len(table))), reason))
        return add(x, stretch(build.stored(table), 0, 0, N))
    if len(raw) != width.count:
        raise refusal("position", f"has {entries(len(raw))}, but {width.reason}")
    return add(x, real_entries(raw))
