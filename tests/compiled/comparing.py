"""Runs a graph in NumPy and compiled, for the tests of the rewrites that need shapes."""

import numpy as np

import tensorglass as tf
from tensorglass import glass


def rewrites_if_equal(fetches, feeds, jit, mode, tolerance):
    """Compares a run for each feed, and then the variables. Gives the nodes of each rewrite, by its rule."""
    results = []
    for each in "off", mode:
        jit(each)
        session = tf.Session()
        session.run(tf.global_variables_initializer())
        results.append([session.run(fetches, feed) for feed in feeds] + session.run(tf.global_variables()))
    for theirs, ours in zip(*map(tf.nest.flatten, results), strict=True):
        if theirs is not None:
            scale = max(1, np.abs(theirs).max(initial=0))
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=tolerance * scale, strict=True)
    return {x["rule"]: x["nodes"] for x in glass.explain(session, fetches, feeds[-1]).to_dict()["rewrites"]}
