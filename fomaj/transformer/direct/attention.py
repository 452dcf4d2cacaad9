"""One head, from its queries, keys and values. Positions with the same scores share their work."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, assert_never

from gmpy2 import mpq

from fomaj.transformer.direct.system import Advance, Row, Scalar, System, real
from fomaj.transformer.graph.operations import Attend, Visibility


def seen_from(visible: Visibility, i: int, keys: int) -> range:
    """What position i sees. Without a window, the order makes each such range a prefix of the longer ones."""
    low, high = (0, keys) if visible.window is None else (max(0, i + 1 - visible.window), min(keys, i + visible.window))
    match visible.mask:
        case "none":
            return range(low, high)
        case "causal":
            return range(low, min(high, i + 1))
        case "strict":
            return range(low, min(high, i))
        case "anticausal":
            return range(high - 1, max(low, i) - 1, -1)
        case "antistrict":
            return range(high - 1, max(low - 1, i), -1)
        case _:
            assert_never(visible.mask)


class HeadRun(NamedTuple):
    """The last three have a row for each query or one for all, and likewise a column for each key or one."""

    system: System
    head: Attend
    keys: list[Row]
    values: list[Row]
    width: int  # of a value
    scale: list[Row] | None = None
    bias: list[Row] | None = None
    allowed: list[list[bool]] | None = None

    def outputs(self, queries: list[Row], first: int, advance: Advance) -> list[Row]:
        """The output for each query. The first one is at the position `first`."""
        system = self.system
        first_with: dict[Hashable, int] = {}
        twin = [first_with.setdefault(system.identity(key), j) for j, key in enumerate(self.keys)]
        # Constructed models leave most coordinates of a value at zero.
        columns: dict[int, Sequence[Scalar]] = {
            c: column for c, column in enumerate(zip(*self.values, strict=True)) if not all(map(system.is_zero, column))
        }
        weigh = self._softmax if self.head.kind == "softmax" else self._hard
        outputs = [[system.zero] * self.width for _ in queries]
        for group in self._alike(queries):
            views = [self._attended(r, first + r) for r in group]
            order = max(views, key=len)
            scores = self._scores(group[0], queries[group[0]], order, twin)
            lengths = sorted({*map(len, views)} - {0})
            by_length = dict(zip(lengths, weigh(scores, order, lengths, columns), strict=True))
            for r, view in zip(group, views, strict=True):
                for c, entry in by_length[len(view)].items() if view else ():
                    outputs[r][c] = entry
            advance(len(group) * len(self.keys) * (len(queries[0]) + self.width))
        return outputs

    def _alike(self, queries: list[Row]) -> Iterable[list[int]]:
        """The queries, in groups that have the same scores."""
        if len(queries) == 1:
            return [[0]]
        extras = filter(None, (self.scale, self.bias, self.allowed))
        may_share = self.head.visible.window is None and all(len(extra) == 1 for extra in extras)
        groups: dict[Hashable, list[int]] = defaultdict(list)
        for r, query in enumerate(queries):
            groups[self.system.identity(query) if may_share else r].append(r)
        return groups.values()

    def _attended(self, r: int, i: int) -> Sequence[int]:
        seen = seen_from(self.head.visible, i, len(self.keys))
        if self.allowed is None:
            return seen
        allowed = self._row(self.allowed, r)
        return [j for j in seen if allowed[j]]

    def _row(self, extra: list[list[Any]], r: int) -> list[Any]:
        row = extra[r % len(extra)]
        return row * len(self.keys) if len(row) == 1 else row

    def _scores(self, r: int, query: Row, order: Sequence[int], twin: list[int]) -> Row:
        system = self.system
        distinct = {j: system.dot(query, self.keys[j]) for j in {twin[j] for j in order}}
        if self.scale is not None:
            (scale,) = self.scale[r % len(self.scale)]
            distinct = {j: system.multiply(score, scale) for j, score in distinct.items()}
        if self.bias is None:
            return [distinct[twin[j]] for j in order]
        bias = self._row(self.bias, r)
        return [system.add(distinct[twin[j]], bias[j]) for j in order]

    def _softmax(
        self, scores: Row, order: Sequence[int], lengths: list[int], columns: dict[int, Sequence[Scalar]]
    ) -> Iterator[dict[int, Scalar]]:
        """The output for each of the prefixes of `order` that have these lengths."""
        system = real(self.system)
        rank, function = system.rough_rank, system.transcendental
        powers: Row = []
        top = None
        for length in lengths:
            best = max(scores[len(powers) : length], key=rank)
            if top is None or rank(best) > rank(top):
                top, powers = best, []
            powers += [function("exp", system.subtract(score, top)) for score in scores[len(powers) : length]]
            total = system.sum(powers)
            weights = [system.divide(power, total) for power in powers]
            yield {c: system.dot(weights, map(column.__getitem__, order)) for c, column in columns.items()}

    def _hard(
        self, scores: Row, order: Sequence[int], lengths: list[int], columns: dict[int, Sequence[Scalar]]
    ) -> Iterator[dict[int, Scalar]]:
        system = self.system
        ranks = [*map(system.rank, scores)]
        top, seen = None, 0
        winners: list[int] = []
        terms: dict[int, Row] = {}
        for length in lengths:
            best = max(ranks[seen:length])
            if top is None or best > top:
                top, winners, terms = best, [], {c: [] for c in columns}
            new = [order[k] for k in range(seen, length) if ranks[k] == top]
            winners += new
            seen = length
            if self.head.kind == "average-hard":
                count = system.constant(mpq(len(winners)))
                terms = {c: system.condensed(terms[c] + [column[j] for j in new]) for c, column in columns.items()}
                yield {c: system.divide(system.sum(terms[c]), count) for c in columns}
            else:
                j = (min if self.head.kind == "leftmost-hard" else max)(winners[0], winners[-1])
                yield {c: column[j] for c, column in columns.items()}
