"""Seeded random inputs. ORTBUILD_TEST_ROUNDS multiplies their number."""

import os
import random

ROUNDS = int(os.environ.get("ORTBUILD_TEST_ROUNDS", "1"))


def seeds(count):
    return map(random.Random, range(count * ROUNDS))


def mutated(content, chance, reach=None):
    data = bytearray(content)
    for _ in range(chance.randint(1, 8)):
        place = chance.randrange(min(reach or len(data), len(data)))
        data[place : place + 4] = chance.choice(
            [b"\xff" * 4, bytes(4), chance.randbytes(4), data[place : place + 4][::-1]]
        )
    return data[: chance.randrange(len(data))] if chance.random() < 0.2 else data
