"""What is said about data files that are missing or wrong."""

import io
import pickle

import pytest

import tensorglass as tf
from tensorglass.api.datasets import mnist


def test_missing_mnist_files_are_named(tmp_path):
    with pytest.raises(tf.errors.NotFoundError, match=f"t10k-labels-idx1-ubyte.gz into {tmp_path}"):
        mnist.read_data_sets(tmp_path)


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"<html>Not found", "not an idx"),
        (b"\0\0\x08\x01\0\0\0\x02\x07", "1 values"),
        (b"\x1f\x8b", "cut short"),
    ],
)
def test_wrong_idx_file(data, complaint):
    with pytest.raises(ValueError, match=complaint):
        mnist.extract_labels(io.BytesIO(data))


def test_pickled_vocabulary_is_refused(tmp_path):
    (tmp_path / "words").write_bytes(pickle.dumps({"words": []}))
    with pytest.raises(ValueError, match="pickles"):
        tf.contrib.learn.preprocessing.VocabularyProcessor.restore(tmp_path / "words")
