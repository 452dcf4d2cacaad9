"""Polynomials in n with integer coefficients: the P of `--precision` and the K of `--error-bits`.

They are not sympy's, which would add half a second to every `verify`.
"""

from dataclasses import dataclass
from itertools import pairwise, zip_longest
from math import comb


@dataclass(frozen=True)
class Polynomial:
    coefficients: tuple[int, ...]  # of n^0, n^1, ...; the last is not 0

    @staticmethod
    def of(*coefficients: int) -> "Polynomial":
        while coefficients and coefficients[-1] == 0:
            coefficients = coefficients[:-1]
        return Polynomial(coefficients)

    @property
    def is_constant(self) -> bool:
        return len(self.coefficients) <= 1

    def __call__(self, n: int) -> int:
        return sum(coefficient * n**power for power, coefficient in enumerate(self.coefficients))

    def __add__(self, other: "Polynomial") -> "Polynomial":
        return Polynomial.of(*map(sum, zip_longest(self.coefficients, other.coefficients, fillvalue=0)))

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        product = [0] * (len(self.coefficients) + len(other.coefficients))
        for power, a in enumerate(self.coefficients):
            for other_power, b in enumerate(other.coefficients):
                product[power + other_power] += a * b
        return Polynomial.of(*product)

    def __str__(self) -> str:
        """As a user writes it: `2*n^2+16`."""
        return "".join(self._signed_terms("", powers=True)) or "0"

    def as_term(self) -> str:
        """As a term of a formula: `2 * n * n + 16`."""
        return " ".join(self._signed_terms(" ", powers=False)) or "0"

    def first_below(self, least: int) -> int | None:
        """The least n >= 0 at which the value is below `least`, if there is one."""
        shifted = self + Polynomial.of(-least)
        if shifted(0) < 0:
            return 0
        # By Cauchy's bound, the sign does not change past `end`.
        end = 2 + max(map(abs, shifted.coefficients), default=0)
        return next(iter(shifted._sign_changes(end)), None)

    def _sign_changes(self, end: int) -> list[int]:
        """Each n in 1..end at which being negative differs from n - 1."""
        if self.is_constant:
            return []
        changes = []
        # Where its difference keeps a sign, a polynomial is monotone, so bisection finds the one change there.
        for low, high in pairwise([0, *self._difference()._sign_changes(end), end]):
            if (self(low) < 0) != (self(high) < 0):
                while high - low > 1:
                    middle = (low + high) // 2
                    low, high = (middle, high) if (self(middle) < 0) == (self(low) < 0) else (low, middle)
                changes.append(high)
        return changes

    def _difference(self) -> "Polynomial":
        """P(n + 1) - P(n)."""
        terms = list(enumerate(self.coefficients))
        return Polynomial.of(*(sum(c * comb(power, k) for power, c in terms[k + 1 :]) for k, _ in terms))

    def _signed_terms(self, space: str, powers: bool) -> list[str]:
        terms: list[str] = []
        for power, coefficient in reversed(list(enumerate(self.coefficients))):
            if coefficient:
                factors = [f"n^{power}"] if powers and power > 1 else ["n"] * power
                if abs(coefficient) != 1 or not factors:
                    factors.insert(0, str(abs(coefficient)))
                sign = "-" if coefficient < 0 else "+" if terms else ""
                terms.append(sign + (space if terms else "") + f"{space}*{space}".join(factors))
        return terms
