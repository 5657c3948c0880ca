"""Vocabularies, lines and CSV, as editors and spreadsheets save them."""

import pytest

import tensorglass as tf

SAVED_AS = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "classic mac": lambda text: text.replace("\n", "\r"),
    "no last line end": str.rstrip,
}


def run(tensor):
    with tf.Session() as session:
        session.run(tf.tables_initializer())
        return session.run(tensor)


def all_of(dataset):
    return run(dataset.batch(99).make_one_shot_iterator().get_next())


def ids(path):
    return run(tf.contrib.lookup.index_table_from_file(path).lookup(tf.constant(["the", "café"]))).tolist()


def columns(path):
    return [one.tolist() for one in all_of(tf.data.experimental.CsvDataset(path, [[""], [0]]))]


@pytest.fixture
def file_with(tmp_path):
    def write(text):
        (tmp_path / "input").write_bytes(text.encode())
        return str(tmp_path / "input")

    return write


@pytest.mark.parametrize("save", SAVED_AS.values(), ids=SAVED_AS)
def test_each_form_gives_the_clean_files_result(file_with, save):
    assert ids(file_with(save("the\ncat\ncafé\n"))) == [0, 2]
    assert all_of(tf.data.TextLineDataset(file_with(save("a\nb c\n")))).tolist() == [b"a", b"b c"]
    assert columns(file_with(save('a,1\n"b,c",2\n'))) == [[b"a", b"b,c"], [1, 2]]


@pytest.mark.parametrize(
    ("read", "text", "cause"),
    [
        (ids, "the\ncat\n\n", "line 3 of .* is empty"),
        (columns, "a,1\n\n", "record 2 of .* is blank"),
        (columns, "a;1\n", "b'a;1' has 1 fields, but 2 split by b',' are expected"),
    ],
)
def test_what_tensorflow_refuses_is_refused_with_the_cause(file_with, read, text, cause):
    with pytest.raises(tf.errors.InvalidArgumentError, match=cause):
        read(file_with(text))
