import random

import pytest

from fuzz.targets import TARGETS


def mutated(data, generator):
    """With a few bytes changed, dropped or repeated."""
    data = bytearray(data)
    for _ in range(generator.randint(1, 3)):
        at = generator.randrange(len(data) or 1)
        one = data[at : at + 1]
        nearby = bytes([(sum(one) + generator.choice([-1, 1])) % 256])
        data[at : at + 1] = generator.choice([b"", one * 2, nearby, nearby, b"\0", b"\x7f", b"\xff"])
    return bytes(data)


@pytest.mark.parametrize("name", TARGETS)
def test_a_mutated_input_is_read_or_refused(name):
    target, generator = TARGETS[name], random.Random(0)
    seeds = target.seeds()
    assert all(map(target.attempt, seeds))
    outcomes = {target.attempt(mutated(generator.choice(seeds), generator)) for _ in range(600)}
    assert outcomes == {True, False}
