"""Random block-sparse tensors."""

import numpy as np
from libraries import random_array

from einloom.blocks import BlockTensor

SECTIONS = {"a": [2, 3], "b": [4, 0, 1], "c": [1, 2, 3], "d": [19, 2], "e": [3]}


def random_blocks(rng, labels, dtype="float64", share=0.6, array=np.asarray):
    sections = [SECTIONS[label] for label in labels]
    coordinates = [x for x in np.ndindex(*map(len, sections)) if rng.random() < share]
    rng.shuffle(coordinates)
    size = sum(
        int(np.prod([own[i] for own, i in zip(sections, x, strict=True)])) for x in coordinates
    )
    return BlockTensor.from_flat(sections, coordinates, array(random_array(rng, size, dtype)))


def densified(tensor, numpy=np.asarray):
    """Without the library's kernels."""
    dense = np.zeros(tensor.shape, numpy(tensor.data).dtype)
    starts = [np.cumsum((0, *extents)) for extents in tensor.sections]
    for coordinate in tensor.coordinates:
        place = tuple(slice(own[i], own[i + 1]) for own, i in zip(starts, coordinate, strict=True))
        dense[place] = numpy(tensor[coordinate])
    return dense
