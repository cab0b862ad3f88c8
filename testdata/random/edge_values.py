"""Values at the edges of irtool's representations, which the generators of idioms share."""

import random

NUMBERS = [0, 1, 1, 2, 7, 9, 10, 16, 255, 1000, -1, -12, 0.5, -0.25, 1e-7, 2**31, 2**53, 1e21]
BLANKS = ["", "", " ", "  ", "\t", "\n", "\u00a0", "\ufeff"]
FLAGS = ["true", "TRUE", "True", "false", "FALSE", "true ", "1", "0"]
NUMERIC_TEXT = [
    *["7", "007", " 1", "1 ", "+1", "1.", "1.0", ".5", "0.50", "-0", "00", "16", "1000"],
    *["1e3", "1E3", "1e21", "1e+21", "1e-7", "1e999", "0x10", "0X10", "0b11", "0o7"],
    *["Infinity", "-Infinity", "9007199254740993", "00000000000000000001"],
    # These only look like numbers.
    *["infinity", "INFINITY", "NaN", "nan", "-", ".", "e", "1e", "-0x10", "1 2", "1,5", "٣"],
]
# "_" and "[" lie between the upper-case letters and the lower-case ones.
WORDS = [
    "a",
    "A",
    "b",
    "Z",
    "_",
    "[",
    "@",
    "ab",
    "aB",
    "apple",
    "Apple",
    "APPLES",
    "Triangle",
    "a1",
]
NON_LATIN = [
    *["é", "É", "ÿ", "Ÿ", "µ", "ß", "ẞ", "SS", "ж", "Ж", "привет", "ПРИВЕТ", "中", "\uff21"],
    # Sigma lowers by its place in a word, dotted I to two units, and the Kelvin sign to ASCII.
    *["Σ", "σ", "ς", "ΟΔΟΣ", "οδος", "οδοσ", "ΣΑΣ Α", "İ", "i\u0307", "ı", "I", "i", "\u212a", "k"],
    # Surrogate pairs. The last two are the cases of one letter.
    *["😀", "😁", "a😀", "\U00010400", "\U00010428"],
]
ALPHABETS = ["ab", "abcXYZ_", "0123456789", "01 .-e", "aéÉÿ\x7f\x80", "aЖж\u0100", "aΣİ", "a😀"]
LENGTHS = [*range(10), 14, 15, 16, 17, 31, 32, 33, 63, 64, 65]

POWERS_OF_TWO = [1, 2, 8, 256, 2**16, 2**31, 2**32, 2**47, 2**53, 2**63, 2**64]
WHOLE = [0, 3, 7, 10, 360, 1000, 2**31 - 1, 2**32 - 1, 2**32 + 1, 2**47 - 1, 2**53 - 1]
FRACTIONAL_OR_HUGE = [0.5, 0.1, 2.5, 2**32 + 0.5, 5e-324, 1e21, 1e308]


def units(text: str) -> int:
    """The length of a text in UTF-16 code units."""
    return len(text.encode("utf-16-le")) // 2


def sized_text(rng: random.Random, longest: int = 65) -> str:
    """A text whose length is near a size at which its storage may change."""
    size = rng.choice([size for size in LENGTHS if size <= longest])
    alphabet = rng.choice(ALPHABETS)
    text = "".join(rng.choices(alphabet, k=size))
    if text and rng.random() < 0.2:
        # One wide unit decides how all the others are stored.
        at = rng.choice([0, size // 2, size - 1])
        text = text[:at] + rng.choice("éЖ") + text[at + 1 :]
    while units(text) > size:
        text = text[:-1]
    return text


def similar_text(rng: random.Random, text: str) -> str:
    """The same text, perhaps in another case or with one end changed."""
    return rng.choice([text, text.upper(), text.lower(), text[:-1], text[:-1] + "b", text + "a"])


def digit_count(rng: random.Random) -> int:
    """Few digits, or about as many as a 32-bit integer or a double holds exactly."""
    return rng.choice([1, 2, 2, 3, 4, 7, 8, 9, 10, 14, 15, 16, 17, 18, 19, 20, 22])


def remainder_operands(rng: random.Random, count: int) -> list[float]:
    """Often of one sign and one sort, so that a range analysis has something to find."""
    sorts: list[list[float]] = [[*POWERS_OF_TWO], [*WHOLE], [*WHOLE[:6]], FRACTIONAL_OR_HUGE]
    pool = [number for sort in rng.sample(sorts, rng.randint(1, 2)) for number in sort]
    signs = rng.choice([[1], [-1], [1, -1], [1, -1]])
    return [float(rng.choice(pool)) * rng.choice(signs) for _ in range(count)]
