"""Numbers as their bits, and digests of them."""

import cython

from navkit.geometry.records import Vec
from navkit.native import f64, kernel, memcpy, u64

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
def hash_number(digest: u64, number: f64) -> u64:
    """One round of a multiplicative hash. The two zeros count alike."""
    digest = (digest ^ float_to_bits(number + 0.0)) * GOLDEN_MULTIPLIER
    return digest ^ (digest >> 29)


@kernel(inline=True)
def hash_vec(digest: u64, pair: Vec) -> u64:
    return hash_number(hash_number(digest, pair.x), pair.y)
