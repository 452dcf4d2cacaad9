import random

import pytest

import fomaj


def test_the_labels_follow_their_strings(tmp_path):
    parity = fomaj.load("parity")
    data = fomaj.sample(parity, 20, 9, which="mixed")
    assert data.accepted[:2] == [True, False]
    random.Random(0).shuffle(data)
    assert data.accepted == data.uniform == [string.count("1") % 2 == 1 for string in data]
    data.sort()
    del data[5:]
    data.save(tmp_path / "data.csv")
    assert fomaj.score(parity, strings=tmp_path / "data.csv").right == 5
    data.append("1")
    with pytest.raises(fomaj.FomajError, match="has no label"):
        data.save(tmp_path / "data.csv")
