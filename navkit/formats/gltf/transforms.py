"""Affine transforms in space, many at a time.

A transform is a (4, 3) array: where it takes the x, y and z axes, and then the origin. Products
are written out term by term, because NumPy's `@` rounds differently from one machine to the next.
"""

import numpy as np

from navkit.geometry.arguments import FloatArray

IDENTITY = np.eye(4, 3)


def from_matrices(matrices: FloatArray) -> FloatArray:
    """The transforms for (n, 16) matrices, which glTF lists column by column."""
    return matrices.reshape(len(matrices), 4, 4)[..., :3]


def from_parts(translations: FloatArray, rotations: FloatArray, scales: FloatArray) -> FloatArray:
    """The transforms that scale, then turn by an (x, y, z, w) quaternion, and then move."""
    x, y, z, w = rotations.T
    # Dividing by the length keeps a rounded quaternion from scaling too. All zeros turns nothing.
    length = x * x + y * y + z * z + w * w
    s = 2 / np.where(length == 0, 1, length)
    axes = [
        [1 - s * (y * y + z * z), s * (x * y + z * w), s * (x * z - y * w)],
        [s * (x * y - z * w), 1 - s * (x * x + z * z), s * (y * z + x * w)],
        [s * (x * z + y * w), s * (y * z - x * w), 1 - s * (x * x + y * y)],
    ]
    scaled = np.moveaxis(np.array(axes), -1, 0) * scales[:, :, None]
    return np.concatenate([scaled, translations[:, None]], axis=1)


def applied(transforms: FloatArray, points: FloatArray) -> FloatArray:
    """The (..., 3) points after the (..., 4, 3) transforms. The leading axes broadcast."""
    return _turned(transforms, points) + transforms[..., 3, :]


def composed(outer: FloatArray, inner: FloatArray) -> FloatArray:
    """The transforms that do `inner` and then `outer`."""
    product = _turned(outer[..., None, :, :], inner)
    product[..., 3, :] += outer[..., 3, :]
    return product


def _turned(transforms: FloatArray, vectors: FloatArray) -> FloatArray:
    x, y, z = (vectors[..., axis, None] * transforms[..., axis, :] for axis in range(3))
    return np.asarray(x + y + z)
