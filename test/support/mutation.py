"""Seeded damage to bytes, for fuzz tests."""


def mutated(rng, data, words=(b"\xff\xff\xff\xff", b"\0\0\0\0", b"\x7f\xff")):
    """`data` with a few bytes changed, cut, doubled or replaced by one of the `words`, often early on."""
    data = bytearray(data)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, rng.choice([len(data), min(len(data), 40)]))
        piece, word = data[at : at + rng.randint(1, 12)], rng.choice(words)
        changes = [(1, rng.randbytes(1)), (len(piece), b""), (0, piece), (0, word), (len(word), word)]
        length, new = rng.choice(changes * 2 + [(len(data), b"")])
        data[at : at + length] = new
    return bytes(data)
