"""Each workload with NumPy, by hand. `w` is an array of bytes."""

from math import isqrt

import numpy as np


def _depths(w, openers):
    return np.cumsum(np.where(np.isin(w, list(openers)), 1, -1), dtype=np.int32)


def dyck1(w):
    depth = _depths(w, b"(")
    return depth[-1] == 0 and depth.min() >= 0


def dyck2(w):
    depth = _depths(w, b"([")
    if depth[-1] != 0 or depth.min() < 0:
        return False
    closers = {ord("("): ord(")"), ord("["): ord("]")}
    return all(
        w[x + 1 + np.argmax(depth[x + 1 :] < depth[x])] == closers[w[x]]
        for x in np.flatnonzero(np.isin(w, list(closers)))
    )


def until(w):
    def following(letter):
        return np.minimum.accumulate(np.where(w == ord(letter), np.arange(len(w)), len(w))[::-1])[::-1]

    return (following("b") < following("c"))[w == ord("a")].all()


def squarefree(w):
    for period in range(1, len(w) // 2 + 1):
        differences = np.flatnonzero(w[period:] != w[:-period])
        if np.diff(differences, prepend=-1, append=len(w) - period).max() > period:
            return False
    return True


def progressions(w):
    a, n = w == ord("a"), len(w)
    return sum(np.count_nonzero(a[: n - 2 * d] & a[d : n - d] & a[2 * d :]) for d in range(1, (n + 1) // 2)) % 2 == 0


def majority(w):
    a, n = w == ord("a"), len(w)
    bit = np.arange(2 * n) >> 2 & 1 == 1
    return 2 * sum(2 * np.count_nonzero(bit[x : x + n] == a) > n for x in range(n)) > n


def triangle(w):
    nodes = isqrt(len(w))
    edges = (w[: nodes * nodes] == ord("1")).reshape(nodes, nodes)
    rows = np.packbits(edges, axis=1)
    return any((rows[edges[x]] & rows[x]).any() for x in range(nodes))
