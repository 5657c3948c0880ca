import pytest

from tensorglass.glass.alias import finder, table


@pytest.mark.parametrize(
    "source", sorted({source for sources in table.ALIASES.values() for source in sources})
)
def test_every_source_in_the_table_exists(source):
    assert all(module.__name__.startswith("tensorglass") for module in finder._modules([source]))


@pytest.mark.parametrize(
    ("module", "exists"),
    [
        ("tensorflow.python.training.adam", True),
        ("tensorflow.python.training.training.Saver", False),
        ("tensorflow.python.ops.gen_nn_ops", True),
        ("tensorflow.python.ops.gen_invented_ops", False),
        ("tensorflow.core.protobuf.config_pb2", True),
        ("tensorflow.compat.v1.nn.rnn_cell", True),
        ("tensorflow.nn.relu", False),
    ],
)
def test_a_pattern_stands_only_for_modules_that_tensorflow_has(module, exists):
    assert finder._exists(module) == exists
