"""navkit's one hash function, for checksums of the world and for hash tables.

It multiplies by 2**64 over the golden ratio (Fibonacci hashing), and is the same on every platform.
Saved checksums depend on it, so it must not change.
"""

import cython

from navkit.geometry.records import Vec
from navkit.native import f64, i64, kernel, memcpy, u64

GOLDEN_MULTIPLIER: u64 = 0x9E3779B97F4A7C15


@kernel(inline=True)
def float_to_bits(number: f64) -> u64:
    bits: u64 = 0
    memcpy(cython.address(bits), cython.address(number), cython.sizeof(u64))
    return bits


@kernel(inline=True)
def float_from_bits(bits: u64) -> f64:
    number = 0.0
    memcpy(cython.address(number), cython.address(bits), cython.sizeof(u64))
    return number


@kernel(inline=True)
def hash_word(digest: u64, word: u64) -> u64:
    """Mix 64 bits into a digest. Start with a digest of 0."""
    digest = (digest ^ word) * GOLDEN_MULTIPLIER
    return digest ^ (digest >> 29)


@kernel(inline=True)
def hash_number(digest: u64, number: f64) -> u64:
    """Mix a number into a digest. 0.0 and -0.0 count as the same."""
    return hash_word(digest, float_to_bits(number + 0.0))


@kernel(inline=True)
def hash_vec(digest: u64, pair: Vec) -> u64:
    return hash_number(hash_number(digest, pair.x), pair.y)


@kernel(inline=True)
def hash_slot(digest: u64, slot_count: i64) -> i64:
    """A digest's slot in a table of up to 2**32. It uses the high bits, which are mixed best."""
    return cython.cast(i64, (digest >> 32) * cython.cast(u64, slot_count) >> 32)
