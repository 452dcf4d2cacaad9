"""Polynomials in n with no negative coefficient, as bounds on sizes and on work.

They are not sympy's, because `check` uses them and must start quickly.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import zip_longest

_HUGE = 1e150  # coefficients stop here, so that their products stay finite
_MOST_TERMS = 257


@dataclass(frozen=True)
class Growth:
    coefficients: tuple[float, ...] = ()  # the constant first, and no zero at the end

    @staticmethod
    def of(*coefficients: float) -> Growth:
        kept = [float(min(coefficient, _HUGE)) for coefficient in coefficients[:_MOST_TERMS]]
        while kept and not kept[-1]:
            kept.pop()
        return Growth(tuple(kept))

    @property
    def degree(self) -> int:
        return max(0, len(self.coefficients) - 1)

    def __add__(self, other: Growth) -> Growth:
        return Growth.of(*map(sum, zip_longest(self.coefficients, other.coefficients, fillvalue=0.0)))

    def __or__(self, other: Growth) -> Growth:
        """A bound on both."""
        return Growth.of(*map(max, zip_longest(self.coefficients, other.coefficients, fillvalue=0.0)))

    def __and__(self, other: Growth) -> Growth:
        """The one that is smaller in the end."""
        return min(self, other, key=lambda each: (len(each.coefficients), each.coefficients[::-1]))

    def __mul__(self, other: Growth) -> Growth:
        product = [0.0] * (len(self.coefficients) + len(other.coefficients))
        for i, a in enumerate(self.coefficients):
            for j, b in enumerate(other.coefficients):
                product[i + j] += a * b
        return Growth.of(*product)

    def at(self, n: int) -> float:
        value = 0.0
        for coefficient in reversed(self.coefficients):
            value = value * n + coefficient
        return value

    def __str__(self) -> str:
        terms = []
        for power, coefficient in enumerate(self.coefficients):
            factor = f"{coefficient:.3g}" if coefficient != 1 or not power else ""
            monomial = "n" * (power > 0) + f"^{power}" * (power > 1)
            terms += [f"{factor} {monomial}".strip()] * (coefficient > 0)
        return " + ".join([*terms[:-4:-1], *["..."] * (len(terms) > 3)]) or "0"


NOTHING, ONCE, LENGTH = Growth(), Growth.of(1), Growth.of(0, 1)
