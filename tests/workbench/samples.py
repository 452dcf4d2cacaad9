"""Small languages, each with a plain recogniser."""

from itertools import accumulate, product

DYCK = """\
alphabet "()"
def depth(x) := count(y <= x. w[y] = "(") - count(y <= x. w[y] = ")")
accept depth(n - 1) = 0 and forall x. depth(x) >= 0
"""
MAJORITY = 'alphabet "ab" accept M x. Q_a(x)'
SENTENCES = 'alphabet ["the", "cat"] accept exists x. w[x] = "the" and w[x + 1] = "cat"'


def is_balanced(string):
    depths = [0, *accumulate(1 if letter == "(" else -1 for letter in string)]
    return depths[-1] == 0 and min(depths) >= 0


def strings_up_to(alphabet, length):
    return ["".join(letters) for n in range(length + 1) for letters in product(alphabet, repeat=n)]
