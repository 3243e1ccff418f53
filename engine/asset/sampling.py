"""Settings of a family's parameters that meet its constraints: its corners, and any number spread evenly."""

import random
from collections.abc import Collection, Iterator
from itertools import combinations, count

from .family import Family
from .parameters import Setting

MAX_MISSES = 3000  # draws in a row that are repeats or break a constraint, after which there is taken to be no more
_PRIMES = [n for n in range(2, 320) if all(n % divisor for divisor in range(2, n))]
# The corners in which a parameter is at its upper end. In seven, any two of ten parameters meet in all four ways.
CORNERS = 7
_UPPER = [(1, *rows) for rows in combinations(range(2, CORNERS), 2)]


def _halton(base: int, rng: random.Random) -> Iterator[float]:
    """With each digit's values shuffled, which keeps two large bases from rising together."""
    shuffles = [rng.sample(range(base), base) for _ in range(max(5, 40 // base.bit_length()))]
    for index in count():
        yield sum(one[index // base**place % base] / base ** (place + 1) for place, one in enumerate(shuffles))


def spread(family: Family, seed: int | str, held: Collection[str] = ()) -> Iterator[Setting]:
    """All different, and uniform over what the constraints allow. The `held` parameters keep their values."""
    rng, free = random.Random(str(seed)), {name: one for name, one in family.parameters.items() if name not in held}
    # The smallest bases are the most even, which sizes need more than options do.
    bases = dict(zip(sorted(free, key=lambda name: free[name].range is None), _PRIMES, strict=False))
    shares = {name: _halton(base, rng) for name, base in bases.items()}
    seen, misses = set(), 0
    while misses < MAX_MISSES:
        values = family.values | {name: one.at(next(shares[name])) for name, one in free.items()}
        misses += 1
        if (key := tuple(values.values())) not in seen:
            seen.add(key)
            if family.allows(values):
                misses = 0
                yield values


def towards(family: Family, target: Setting, start: Setting | None = None) -> Setting:
    """As near to the target as the constraints let each parameter come, options and counts first."""
    if family.allows(target):
        return target
    values = dict(start or family.values)
    order = sorted(target, key=lambda name: isinstance(target[name], float))
    for name in order * 2:  # one parameter's move can make room for another's
        steps = (family.parameters[name].between(values[name], target[name], n / 8) for n in range(8, 0, -1))
        values = next((moved for step in steps if family.allows(moved := values | {name: step})), values)
    return values


def corners(family: Family, number: int = CORNERS, held: Collection[str] = ()) -> list[Setting]:
    """Settings with every range at an end: more than `number`, if it takes that to try each option."""
    free = {name: one for name, one in family.parameters.items() if name not in held}
    found: list[Setting] = []
    for row in range(max([number, *(len(one.choices or ()) for one in free.values())])):
        target = dict(family.values)
        for column, (name, one) in enumerate(free.items()):
            end = row % CORNERS in _UPPER[column % len(_UPPER)]
            many = one.choices and len(one.choices) > 2
            target[name] = one.choices[(row + column) % len(one.choices)] if one.choices and many else one.at(end)
        if (values := towards(family, target)) not in (*found, family.values):
            found.append(values)
    return found
