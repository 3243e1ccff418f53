"""Connected components."""

import numpy as np

from .arrays import Array


def components(count: int, links: Array) -> Array:
    """For each of `count` nodes, the lowest node that the (N, 2) links connect it to."""
    labels = np.arange(count)
    first, second = np.asarray(links, np.int64).reshape(-1, 2).T
    while (apart := labels[first] != labels[second]).any():
        first, second = labels[first[apart]], labels[second[apart]]
        np.minimum.at(labels, np.maximum(first, second), np.minimum(first, second))
        while ((higher := labels[labels]) != labels).any():
            labels = higher
    return labels


def groups(labels: Array) -> list[Array]:
    """The indices that share each label, in the labels' order."""
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1) if len(order) else []
