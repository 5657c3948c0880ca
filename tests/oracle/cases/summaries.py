"""Summary ops, the event writer, gfile and TFRecord files."""

import os
import tempfile

import numpy as np

from oracle.cases.saving import _in_a_new_folder, _outcome, _text
from oracle.observe import ramp, values_only


def _parsed(tf, summary):
    return tf.Summary.FromString(tf.Session().run(summary))


def names_and_values(tf):
    x = tf.constant([0, -1, 1, 1e-13, 1.1, 1.15, 3e21])
    with tf.name_scope("outer"):
        tf.summary.scalar("/a b", x[1])
        tf.summary.scalar("a_b", 3, family="f")
        tf.summary.histogram("h", x)
        tf.summary.histogram("empty", np.zeros(0))
        tf.summary.audio("sound", ramp(2, 3), 8000, max_outputs=1)
        tf.summary.text("t", tf.constant(["a", "b"]))
        tf.summary.tensor_summary("whole", x, display_name="d", summary_description="about")
        apart = tf.summary.scalar("apart", 1.5, collections=[])
    merged = [
        tf.summary.merge_all(),
        tf.summary.merge([apart], name="named"),
        tf.summary.merge_all(scope="outer/h"),
    ]
    return [[_text(value) for value in _parsed(tf, one).value] for one in merged[:2]], tf.summary.merge_all(
        "none"
    )


def images(tf):
    pictures = [ramp(2, 2, 3, 1), np.abs(ramp(1, 2, 2, 4)), np.array([[[[np.nan, 0, 0], [1, 2, 3]]]], "f")]
    summaries = [tf.summary.image("i", picture, max_outputs=len(picture)) for picture in pictures]
    values = [value for summary in summaries for value in _parsed(tf, summary).value]
    return [
        (v.tag, v.image.width, v.image.colorspace, tf.image.decode_png(v.image.encoded_image_string))
        for v in values
    ]


def refusals(tf):
    once = tf.summary.scalar("once", 1)
    return [
        tf.summary.histogram("nan", [np.nan]),
        tf.summary.scalar("vector", [1.0, 2.0]),
        tf.summary.image("flat", tf.placeholder_with_default(ramp(2, 2), None)),
        tf.summary.merge([once, once]),
        lambda: tf.summary.text("number", tf.constant(1)),
    ]


@values_only
@_in_a_new_folder
def file_writer(tf):
    text = tf.Session().run(tf.summary.text("t", tf.constant("a")))
    with tf.summary.FileWriter("logs", tf.get_default_graph(), filename_suffix=".x") as writer:
        writer.add_summary(text, np.int64(1))
        writer.add_summary(text, 2.0)
        writer.add_summary(tf.Summary(value=[tf.Summary.Value(tag="v", simple_value=2)]))
        writer.add_run_metadata(tf.RunMetadata(), "step")
        writer.add_session_log(tf.SessionLog(status=tf.SessionLog.START), 3)
        repeated = _outcome(writer.add_run_metadata, tf.RunMetadata(), "step")
    (name,) = os.listdir("logs")
    events = list(tf.train.summary_iterator("logs/" + name))
    shared = tf.summary.FileWriterCache.get("more") is tf.summary.FileWriterCache.get("more")
    tf.summary.FileWriterCache.clear()
    seen = [(event.WhichOneof("what"), event.step, _text(event.summary)) for event in events]
    return seen, repeated, name[:20], name[-2:], shared, writer.get_logdir()


@values_only
@_in_a_new_folder
def gfile(tf):
    old, new = tf.gfile, tf.io.gfile
    old.MakeDirs("a/b")
    old.MkDir("a")
    with old.GFile("a/f", "w") as file:
        file.write("one\r\n")
        file.write("twö".encode())
    old.Copy("a/f", "a/b/g")
    new.rename("a/b/g", "a/b/h")
    with old.Open("a/f") as text, old.FastGFile("a/f", "rb") as binary:
        binary.seek(-2, 2)
        seen = [list(text), text.size(), binary.tell(), binary.read(), _outcome(text.write, "x")]
    seen += [sorted(old.Walk("a")), sorted(new.listdir("a")), old.Stat("a/f").length, old.IsDirectory("a/f")]
    seen += [sorted(old.Glob(pattern)) for pattern in ("a/*", "?", "*/*/[^g]", ["a/f", "a/x"])]
    failing = [
        (old.Glob, "no/*"),
        (old.ListDirectory, "no"),
        (old.Remove, "a"),
        (old.DeleteRecursively, "no"),
    ]
    seen += [_outcome(*one) for one in [*failing, (old.Rename, "a/f", "a/b/h"), (old.GFile("no").read,)]]
    session = tf.Session()
    session.run(tf.write_file("c/d", "made"))
    seen += [session.run([tf.read_file("c/d"), tf.matching_files(["c/*", "a/f"])])]
    seen += [_outcome(session.run, tf.read_file("no"))]
    old.DeleteRecursively("a")
    return [*seen, old.Exists("a"), tf.io.write_graph(tf.Graph(), "graphs", "g.pbtxt")]


@values_only
@_in_a_new_folder
def records(tf):
    io, seen = tf.python_io, []
    for options in None, "ZLIB", io.TFRecordOptions(io.TFRecordCompressionType.GZIP, compression_level=1):
        with io.TFRecordWriter("r", options) as writer:
            writer.write(b"a")
            writer.flush()
            writer.write(b"")
        seen += [
            list(io.tf_record_iterator("r", options)),
            io.TFRecordOptions.get_compression_type_string(options),
        ]
    return [
        *seen,
        _outcome(io.TFRecordOptions, "SNAPPY"),
        _outcome(lambda: list(io.tf_record_iterator("no"))),
    ]


def printing(tf):
    x = tf.constant(ramp(2, 2))
    path = os.path.join(tempfile.mkdtemp(), "printed")
    with open(path, "w+") as file:
        stream = "file://" + path
        tf.Session().run(tf.print("{}", x, [x[0], 2], {"k": x[0, 0]}, output_stream=stream, sep="|", end="!"))
        text = file.read()
    os.remove(path)
    os.rmdir(os.path.dirname(path))
    return text, tf.gradients(tf.Print(x * x, [x, 1], "message", first_n=0), x)


def match_filenames_once(tf):
    return tf.size(tf.io.match_filenames_once(os.devnull))


@values_only
@_in_a_new_folder
def recording_from_a_graph(tf):
    summary, step = tf.contrib.summary, tf.train.get_or_create_global_step()
    writer = summary.create_file_writer("logs")
    with writer.as_default(), tf.Session() as session:
        summary.scalar("unrecorded", 0.0)
        with summary.record_summaries_every_n_global_steps(2), tf.name_scope("scope"):
            summary.scalar("loss", tf.cast(step, tf.float32) / 4, family="f")
        with summary.always_record_summaries():
            once = summary.histogram("values", [1.0, 2.0], step=9)
        session.run(step.initializer)
        summary.initialize(tf.get_default_graph())
        outcomes = [session.run(once)]
        for number in range(3):
            step.load(number)
            outcomes.append(session.run(summary.all_summary_ops()[:2]))
        session.run(writer.close())
    (name,) = os.listdir("logs")
    events = tf.train.summary_iterator("logs/" + name)
    return (
        outcomes,
        name[-3:],
        [(event.WhichOneof("what"), event.step, _text(event.summary)) for event in events],
    )
