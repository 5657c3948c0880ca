"""A placement rule of one's own: time each op once, then give it to the device with the least work."""

import collections

import tensorglass as tf
from tensorglass import glass


def measured_costs(session, fetches):
    metadata = tf.RunMetadata()
    session.run(fetches, options=tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), run_metadata=metadata)
    return {
        op.node_name: op.all_end_rel_micros
        for device in metadata.step_stats.dev_stats
        for op in device.node_stats
    }


def least_loaded(costs):
    load = collections.Counter()

    def rule(nodes, candidates):
        device = min(candidates, key=lambda candidate: load[candidate])
        reason = f"that device had the least work, {load[device]} microseconds"
        load[device] += sum(costs.get(node.name, 0) for node in nodes)
        return device, reason

    return rule


matrix = tf.random_uniform([300, 300], seed=1)
total = tf.add_n([tf.linalg.inv(matrix + shift, name="inverse") for shift in range(4)])
session = tf.Session(config=tf.ConfigProto(device_count={"CPU": 2}))
with glass.place_with(least_loaded(measured_costs(session, total))):
    session.run(total)
    explanation = glass.explain(session, total)
print(explanation)
