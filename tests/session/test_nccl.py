import pytest

import tensorglass as tf
from tensorglass.api import nccl


@pytest.mark.parametrize(
    ("reduce", "expected"),
    [(nccl.all_sum, [4, 7]), (nccl.all_prod, [3, 10]), (nccl.all_min, [1, 2]), (nccl.all_max, [3, 5])],
)
def test_each_device_gets_the_reduction(reduce, expected):
    with tf.Graph().as_default(), tf.Session(config=tf.ConfigProto(device_count={"CPU": 2})) as session:
        parts = []
        for index, value in enumerate([[1, 5], [3, 2]]):
            with tf.device(f"/cpu:{index}"):
                parts.append(tf.constant(value))
        results = reduce(parts)
        assert [one.device for one in results] == [one.device for one in parts]
        assert [one.tolist() for one in session.run(results)] == [expected, expected]
        with pytest.raises(ValueError, match="devices"):
            reduce([tf.constant(1)])
