"""Seeded random shapes of each class in shapes.txt, for finding cliffs."""

import math
import random

from .calls import Call

Range = tuple[int, int]

# The ranges of m, n and k; a class may have several forms.
FORMS: dict[str, list[tuple[Range, Range, Range]]] = {
    "tiny": [((3, 32), (3, 32), (3, 32))],
    "small": [((33, 256), (33, 256), (33, 256))],
    "decode": [((1, 32), (768, 8192), (768, 4096))],
    "attention": [
        ((1, 8), (512, 4096), (64, 128)),
        ((1, 8), (64, 128), (512, 4096)),
        ((128, 1024), (128, 1024), (32, 128)),
        ((128, 1024), (32, 128), (128, 1024)),
    ],
    "skinny": [
        ((10000, 100000), (8, 64), (16, 160)),
        ((2048, 4096), (1, 16), (2048, 4096)),
        ((8, 64), (8, 64), (20000, 100000)),
        ((1024, 2048), (1024, 2048), (4, 32)),
    ],
    "layer": [((48, 768), (768, 4096), (512, 4096))],
    "large": [((512, 2048), (512, 2048), (512, 2048))],
}
LAYOUTS = {"column_major": (0, 1), "beta": (0, 1), "pow2": (0, 0, 1), "pad": (0, 0, 1, 8), "offset": (0, 2, 16, 34)}


def shapes(per_class: int, seed: int) -> list[Call]:
    generator = random.Random(seed)
    calls = []
    for group, forms in FORMS.items():
        for index in range(per_class):
            ranges = forms[index % len(forms)]
            m, n, k = (int(math.exp(generator.uniform(math.log(low), math.log(high + 1)))) for low, high in ranges)
            calls.append(Call(m, n, k, generator.randrange(2), generator.randrange(2), group))
    return calls


def with_random_layout(call: Call, seed: int) -> Call:
    generator = random.Random(f"{seed} {call}")
    return call.but(**{key: generator.choice(values) for key, values in LAYOUTS.items()})
