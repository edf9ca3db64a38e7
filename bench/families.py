"""Families of machines that are hard for chains of single-unit moves.

Fields are of the order of 1 over a well's units, so that several wells keep a share.
"""

from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np
import solvable
from numpy.random import Generator
from solvable import Reals, Solvable, grouped, signed

Links = dict[tuple[int, int], float]


def split(random: Generator, size: int, parts: int) -> list[int]:
    shares = random.uniform(0.7, 1.3, parts)
    sizes = 1 + ((size - parts) * shares / shares.sum()).astype(int)
    sizes[0] += size - sizes.sum()
    return [int(part) for part in sizes]


def tilts(random: Generator, sizes: list[int]) -> Reals:
    return signed(random.normal(0, 0.5, len(sizes)) / sizes)


def bistable(random: Generator, sizes: list[int]) -> Links:
    return {(g, g): random.uniform(1.4, 3) / size for g, size in enumerate(sizes)}


def curie_weiss(random: Generator, size: int) -> Solvable:
    fields = signed(random.uniform(0.1, 1.3, 1) / size)
    return grouped([size], fields, bistable(random, [size]))


def blocks(random: Generator, size: int) -> Solvable:
    count = 4 if size <= 120 else 3 if size <= 300 else 2
    sizes = split(random, size, count)
    links = bistable(random, sizes)
    # Weak links only shift the wells' shares. Strong ones of one size tie by frustration.
    strong = random.random() < 0.5
    for h in range(count):
        for g in range(h):
            total = random.choice([-0.1, 0.1]) * size / count if strong else random.normal(0, 0.7)
            links[g, h] = total / (sizes[g] * sizes[h])
    return grouped(sizes, tilts(random, sizes), links)


def many_blocks(random: Generator, size: int, chained: bool = False) -> Solvable:
    count = min(int(random.integers(8, 31)), size // 6)
    sizes = split(random, size, count)
    links = bistable(random, sizes)
    if chained:
        for g in range(1, count):
            links[g - 1, g] = random.normal(0, 1) / (sizes[g - 1] * sizes[g])
    return grouped(sizes, tilts(random, sizes), links)


def chained_blocks(random: Generator, size: int) -> Solvable:
    return many_blocks(random, size, chained=True)


def hopfield(random: Generator, size: int, copies: int = 1) -> Solvable:
    """Units with the same signs in every pattern form a class; the first pattern is all +1."""
    sizes: list[int] = []
    links: Links = {}
    for part in split(random, size, copies):
        three = part <= (120 if copies == 1 else 60)
        signs = np.array([[1, 1, 1], [1, -1, 1], [1, 1, -1], [1, -1, -1]])
        signs = signs if three else signs[:2, :2]
        strengths = random.uniform(1.6, 3) + random.normal(0, 2, signs.shape[1]) / max(part, 20)
        couplings = signs * strengths @ signs.T / part
        for g, h in combinations_with_replacement(range(len(signs)), 2):
            links[len(sizes) + g, len(sizes) + h] = couplings[g, h]
        sizes += split(random, part, len(signs))
    return grouped(sizes, tilts(random, sizes) / 2, links)


def hopfields(random: Generator, size: int) -> Solvable:
    return hopfield(random, size, copies=min(int(random.integers(3, 9)), size // 6))


def clustered_rbm(random: Generator, visible: int, groups: int, size: int) -> Solvable:
    """Each group of hidden units, when it alone is on, draws a noisy pattern of its own."""
    patterns = random.choice([-1.0, 1.0], (visible, groups)) * random.uniform(0.8, 1.5)
    patterns *= random.uniform(0.7, 1.3, patterns.shape)
    if groups >= 6 and random.random() < 0.5:
        # Two halves choose their patterns apart, which multiplies the wells.
        patterns *= np.add.outer(np.arange(visible), np.arange(groups)) % 2
    depths = random.normal(0, 1, groups) - np.log(np.cosh(patterns)).sum(0)
    return solvable.restricted(
        patterns / (2 * size), patterns.sum(1) / 2, depths / (2 * size), size
    )


def rbm(random: Generator, size: int) -> Solvable:
    hidden = min(int(random.integers(6, 15 if size <= 300 else 11)), size // 2)
    return clustered_rbm(random, size - hidden, hidden, 1)


def grouped_rbm(random: Generator, size: int) -> Solvable:
    groups = int(random.integers(2, 5 if size <= 300 else 4 if size <= 600 else 3))
    fewest, most = {2: (20, 50), 3: (14, 20), 4: (10, 11)}[groups]
    each = int(random.integers(fewest, most + 1))
    return clustered_rbm(random, max(size - groups * each, size // 2), groups, each)


def potts(random: Generator, size: int) -> Solvable:
    states = int(random.integers(3, 7 if size <= 300 else 4))
    transition = 2 * (states - 1) / (states - 2) * np.log(states - 1)
    near = random.random() < 0.5
    factor = 1 + random.uniform(-2, 2) / size if near else random.uniform(1.1, 1.6)
    fields = random.normal(0, 1, states) / size
    return solvable.mean_field_potts(size, fields, transition * factor / size)


def three_body(random: Generator, size: int) -> Solvable:
    """The field all but cancels what the triples give to the well of all +1."""
    triple = random.uniform(1, 3) / size**2
    fields = signed(random.normal(0, 0.7, 1) / size - triple * (size - 1) * (size - 2) / 6)
    return grouped([size], fields, {(0, 0): random.uniform(2.2, 3) / size}, triple)


def tree_or_ring(random: Generator, size: int, states: int = 2) -> Solvable:
    shape = random.choice(["ring", "deep tree", "bushy tree"])
    reach = {"ring": 1, "deep tree": 4, "bushy tree": size}[shape]
    edges = [(int(random.integers(max(0, j - reach), j)), j) for j in range(1, size)]
    edges += [(0, size - 1)] if shape == "ring" else []
    scale = 1 if states == 2 else 2
    links = {edge: scale * random.uniform(1.5, 4) for edge in edges}
    fields = random.normal(0, random.choice([0.05, 0.3]), (size, states))
    return grouped([1] * size, signed(fields[:, 0]) if states == 2 else fields, links)


def potts_tree_or_ring(random: Generator, size: int) -> Solvable:
    return tree_or_ring(random, size, int(random.integers(3, 7)))


def strip(random: Generator, size: int) -> Solvable:
    width = min(int(random.integers(3, 11)), size // 4)
    length = -(-size // width)
    mean, scale = random.choice([0, 1]), random.uniform(0.8, 1.6)
    pairs = solvable.lattice(length, width, periodic=False).tolist()
    links = {(i, j): random.normal(mean, scale) for i, j in pairs}
    return grouped([1] * (length * width), signed(random.normal(0, 0.1, length * width)), links)


def ferromagnet(random: Generator, size: int) -> Solvable:
    temperature = random.choice([1.5, 2.0, 2.269, 2.269, 2.6])
    return solvable.torus(int(np.ceil(size**0.5)), 1 / temperature)


def planar_glass(random: Generator, size: int) -> Solvable:
    side = int(np.ceil(size**0.5))
    signs = random.choice([-1.0, 1.0], 2 * side * (side - 1))
    return solvable.planar(side, signs * random.uniform(0.7, 1.5))


# Each family's generator, and its most units.
FAMILIES: dict[str, tuple[Callable[[Generator, int], Solvable], int]] = {
    "curie-weiss": (curie_weiss, 2000),
    "blocks": (blocks, 2000),
    "many-blocks": (many_blocks, 2000),
    "chained-blocks": (chained_blocks, 2000),
    "hopfield": (hopfield, 2000),
    "hopfields": (hopfields, 2000),
    "rbm": (rbm, 2000),
    "grouped-rbm": (grouped_rbm, 2000),
    "potts": (potts, 600),
    "three-body": (three_body, 90),
    "trees": (tree_or_ring, 2000),
    "potts-trees": (potts_tree_or_ring, 2000),
    "strips": (strip, 1990),
    "ferromagnets": (ferromagnet, 44**2),
    "planar-glasses": (planar_glass, 32**2),
}
EACH = 14


def generate(family: str, index: int) -> tuple[Solvable, Generator]:
    """A family's machine, and the stream that made it. Two of every `EACH` are large."""
    generator, most = FAMILIES[family]
    random = np.random.default_rng([index, *family.encode()])
    usual = int(np.exp(random.uniform(np.log(50), np.log(min(600, most)))))
    size = {EACH // 2 - 1: max(usual, most // 2), EACH - 1: most}.get(index % EACH, usual)
    return generator(random, size), random
