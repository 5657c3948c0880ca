"""Saver, checkpoint management, meta graphs, SavedModel, freezing and warm starts."""

import functools
import os
import tempfile

from oracle.observe import ramp, values_only


def _in_a_new_folder(case):
    @functools.wraps(case)
    def moved(tf):
        home = os.getcwd()
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                return case(tf)
            finally:
                os.chdir(home)

    return moved


def _variables(tf):
    return [
        tf.Variable([1.0, 2.0], name="b"),
        tf.Variable([3, 4], name="a", use_resource=True),
        tf.get_variable(
            "p", [4, 2], initializer=tf.ones_initializer(), partitioner=tf.fixed_size_partitioner(2)
        ),
    ]


def _started(tf):
    session = tf.Session()
    session.run(tf.global_variables_initializer())
    return session


def _outcome(function, *arguments, **keywords):
    try:
        return function(*arguments, **keywords)
    except Exception as error:

        def again(error=error):
            raise error

        return again


def _text(message):
    return " ".join(str(message).split())


def _nodes(graph_def):
    return [[node.name, node.op, list(node.input)] for node in graph_def.node]


def saver_nodes(tf):
    b, a, p = _variables(tf)
    q = tf.get_variable(
        "q",
        [2],
        initializer=tf.ones_initializer(),
        partitioner=tf.fixed_size_partitioner(2),
        use_resource=True,
    )
    savers = [
        tf.train.Saver(),
        tf.train.Saver(sharded=True, max_to_keep=None),
        tf.train.Saver({"z": b, "y": a, "p": p, "q": list(q)}, name="x", reshape=True),
        tf.train.Saver([b, p], write_version=1, sharded=True, restore_sequentially=True),
    ]
    return [_text(saver.as_saver_def()) for saver in savers]


@values_only
def saver_refusals(tf):
    empty = [_outcome(tf.train.Saver), tf.train.Saver(allow_empty=True).saver_def]
    b = tf.Variable(1.0)
    return [
        empty,
        lambda: tf.train.Saver({"x": b, "y": b}),
        lambda: tf.train.Saver([b + 1]),
        lambda: tf.train.Saver({"x": [b]}),
        lambda: tf.train.Saver([b], defer_build=True),
    ]


@values_only
@_in_a_new_folder
def keeping_checkpoints(tf):
    _variables(tf)
    step = tf.Variable(7)
    saver, session = tf.train.Saver(max_to_keep=2), _started(tf)
    paths = [saver.save(session, "run/m", number) for number in (1, 2, 1, step)]
    paths.append(tf.train.Saver(pad_step_number=True).save(session, "padded/m", 3, write_meta_graph=False))
    old = tf.train.Saver(write_version=1, sharded=True)
    os.mkdir("old")
    paths.append(old.save(session, "old/m"))
    old.restore(session, tf.train.latest_checkpoint("old"))
    later = tf.train.Saver()
    later.recover_last_checkpoints(paths[:4])
    tf.train.remove_checkpoint("run/m-1")
    tf.train.update_checkpoint_state("run", "run/m-7", ["run/m-5"], "other")
    return [
        paths,
        [saver.last_checkpoints, later.last_checkpoints],
        [sorted(os.listdir(folder)) for folder in ("run", "padded", "old")],
        [_text(tf.train.get_checkpoint_state("run", name)) for name in (None, "other", "absent")],
        [tf.train.checkpoint_exists(path) for path in paths],
        len(tf.train.get_checkpoint_mtimes(paths)),
        list(tf.train.checkpoints_iterator("run", timeout=0)),
        _text(tf.train.generate_checkpoint_state_proto("/run", "/run/b", ["/run/a"], [1.0, 2.0])),
        _outcome(saver.save, session, "checkpoint"),
        _outcome(saver.restore, session, "run/absent"),
    ]


@values_only
@_in_a_new_folder
def reading_and_mismatches(tf):
    _variables(tf)
    tf.Variable("text", name="s")
    tf.train.Saver().save(_started(tf), "./m")
    reader = tf.train.NewCheckpointReader("./m")

    def restored(value, name, **options):
        with tf.Graph().as_default(), tf.Session() as session:
            variable = tf.Variable(value, name=name)
            tf.train.Saver(**options).restore(session, "./m")
            return session.run(variable)

    return [
        [reader.get_variable_to_shape_map(), reader.get_variable_to_dtype_map(), reader.has_tensor("p")],
        [reader.get_tensor("p"), reader.get_tensor("s"), _outcome(reader.get_tensor, "absent")],
        [
            tf.train.list_variables("."),
            tf.train.load_variable(".", "a:0"),
            _outcome(tf.train.load_checkpoint, "no"),
        ],
        [
            _outcome(restored, *case)
            for case in [(ramp(4, 2), "p"), (ramp(3), "b"), (ramp(2), "a"), (1.0, "c")]
        ],
        restored(ramp(2, 1), "b", reshape=True),
    ]


@values_only
@_in_a_new_folder
def meta_graphs(tf):
    x = tf.placeholder(tf.float32, [None], name="x")
    with tf.name_scope("part"):
        w = tf.Variable(3.0, name="w")
        y = tf.while_loop(lambda v: tf.reduce_sum(v) < 20, lambda v: v * w, [x])
    tf.Variable(0, trainable=False, name="frozen", use_resource=True)
    for key, value in [
        ("y", y),
        ("op", y.op),
        ("ints", 3),
        ("floats", 0.5),
        ("texts", "a"),
        ("objects", object()),
    ]:
        tf.add_to_collection(key, value)
    tf.train.Saver()
    saver = tf.train.Saver()
    saver.save(_started(tf), "./m")
    part = tf.train.export_meta_graph(export_scope="part")
    small = saver.export_meta_graph(
        collection_list=["y"], clear_extraneous_savers=True, strip_default_attrs=True
    )
    seen = [sorted(small.collection_def), [node.name for node in small.graph_def.node if node.op == "SaveV2"]]
    seen.append([sorted(node.attr) for node in small.graph_def.node if node.op == "Assign"])
    with tf.Graph().as_default() as graph, tf.Session() as session:
        tf.train.import_meta_graph("m.meta", import_scope="copy").restore(session, "./m")
        keys = ("y", "op", "ints", "floats", "texts", "variables", "trainable_variables", "while_context")
        seen.append([[getattr(item, "name", item) for item in graph.get_collection(key)] for key in keys])
        slope = tf.gradients(tf.get_collection("y")[0], tf.trainable_variables())
        seen.append(session.run([tf.get_collection("y"), slope], {"copy/x:0": [1, 2]}))
        seen.append(tf.trainable_variables()[0] is tf.global_variables()[0])
    with tf.Graph().as_default(), tf.Session() as session:
        seen.append(_outcome(tf.train.import_meta_graph, part))
        tf.train.import_meta_graph(
            part, import_scope="new", input_map={"$unbound_inputs_x": tf.constant([5.0])}
        )
        session.run(tf.global_variables_initializer())
        seen.append([tf.get_collection("y")[0].name, session.run(tf.get_collection("y")[0])])
    return [*seen, _outcome(tf.train.import_meta_graph, "absent.meta")]


@values_only
@_in_a_new_folder
def saved_models(tf):
    saved_model = tf.saved_model
    for folder in "ab":
        os.mkdir(folder)
        with open(folder + "/note", "w") as file:
            file.write("from " + folder)
    assets = [tf.constant(folder + "/note", name=folder) for folder in "ab"]
    notes = tf.Variable(["", ""], name="notes", collections=["local_variables"])
    x = tf.placeholder(tf.float32, [None], name="x")
    y = tf.multiply(x, tf.Variable(4.0), name="y")
    sparse = tf.SparseTensor([[0]], x, [3])
    signature = saved_model.predict_signature_def({"in": x}, {"out": y, "sparse": sparse})
    builder = saved_model.Builder("export")
    early = _outcome(builder.add_meta_graph, ["early"])
    main_op = tf.group(notes.assign([tf.read_file(asset) for asset in assets]))
    builder.add_meta_graph_and_variables(_started(tf), ["serve"], {"s": signature}, assets, main_op=main_op)
    builder.add_meta_graph(["serve", "gpu"])
    seen = [early, builder.save(), _outcome(saved_model.Builder, "export")]
    seen.append(sorted(os.path.join(top, name) for top, _, names in os.walk("export") for name in names))
    os.remove("a/note")
    with tf.Graph().as_default(), tf.Session() as session:
        loaded = saved_model.load(session, ["gpu", "serve"], "export", import_scope="m")
        seen += [sorted(loaded.collection_def), session.run(["m/notes:0", "m/y:0"], {"m/x:0": [1]})]
        info = signature.outputs["sparse"]
        seen.append(saved_model.get_tensor_from_tensor_info(info, import_scope="m").values.name)
        seen.append(_outcome(saved_model.load, session, ["gpu"], "export"))
    return [
        *seen,
        _text(signature),
        saved_model.contains_saved_model("export"),
        saved_model.contains_saved_model("a"),
    ]


def signatures(tf):
    saved_model = tf.saved_model
    text, number = tf.constant(["a"]), tf.constant([1.0])
    made = [
        saved_model.regression_signature_def(text, number),
        saved_model.classification_signature_def(text, None, number),
        saved_model.build_signature_def({"x": saved_model.build_tensor_info(text)}, method_name="other"),
    ]
    tf.Variable(1.0)
    return [
        [_text(signature) for signature in made],
        [saved_model.is_valid_signature(signature) for signature in made],
        lambda: saved_model.regression_signature_def(number, number),
        lambda: saved_model.classification_signature_def(text, None, None),
        lambda: saved_model.predict_signature_def({}, {"y": number}),
        saved_model.main_op.main_op(),
    ]


@values_only
def freezing(tf):
    b, a, _ = _variables(tf)
    x = tf.placeholder(tf.float32, [2], name="x")
    picked = tf.cast(tf.gather(a, [1, 0]) + a, tf.float32)
    tf.identity(tf.identity(x * b) + picked, name="y")
    session = _started(tf)
    frozen = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"])
    partly = tf.graph_util.convert_variables_to_constants(session, session.graph_def, ["y"], None, ["b"])
    lean = tf.graph_util.remove_training_nodes(frozen, ["y"])
    return [
        [sorted(_nodes(graph_def)) for graph_def in (frozen, partly, lean)],
        tf.import_graph_def(lean, {"x": tf.constant([10.0, 20.0])}, ["y:0"]),
        lambda: tf.graph_util.extract_sub_graph(frozen, ["absent"]),
        [tf.graph_util.must_run_on_cpu(node) for node in sorted(frozen.node, key=lambda node: node.name)],
        tf.graph_util.tensor_shape_from_node_def_name(x.graph, "x"),
    ]


def _pretrained(tf, **values):
    with tf.Graph().as_default():
        for name in sorted(values):
            tf.Variable(values[name], name=name.replace("_", "/"))
        tf.train.Saver().save(_started(tf), "./m")


@_in_a_new_folder
def init_from_checkpoint(tf):
    _pretrained(tf, a=[7, 8], old_w=ramp(2), old_deep_v=ramp(3), p=ramp(4, 2))
    _, a, _ = _variables(tf)
    with tf.variable_scope("new"):
        for name, size in ("w", 2), ("deep/v", 3):
            tf.get_variable(name, [size], initializer=tf.zeros_initializer())
    tf.train.init_from_checkpoint(".", {"a": a, "old/": "new/", "p": "p"})
    values = _started(tf).run(tf.global_variables())
    for variable in tf.global_variables():  # the checkpoint is about to go
        variable._initializer_op = variable.graph.get_operation_by_name("b/Assign")
    return values, _outcome(tf.train.init_from_checkpoint, ".", {"old/w": "new/deep/v"})


@values_only
@_in_a_new_folder
def warm_start(tf):
    _pretrained(tf, before=ramp(2), words=ramp(3, 2), classes=ramp(2, 3))
    for name, words in ("old", "x y z"), ("new", "z q x"):
        with open(name, "w") as file:
            file.write("\n".join(words.split()))
    with tf.Graph().as_default():
        zeros = tf.zeros_initializer()
        tf.get_variable("after", [2], initializer=zeros)
        tf.get_variable("words", [4, 2], initializer=zeros, partitioner=tf.fixed_size_partitioner(2))
        tf.get_variable("classes", [2, 3], initializer=zeros)
        tf.get_variable("untouched", [2], initializer=zeros)
        vocabularies = {
            "words": tf.train.VocabInfo("new", 3, 1, "old", backup_initializer=tf.ones_initializer()),
            "classes": tf.train.VocabInfo("new", 3, 0, "old", old_vocab_size=2, axis=1),
        }
        tf.train.warm_start(".", "after|words|classes", vocabularies, {"after": "before"})
        return _started(tf).run(tf.global_variables()), _outcome(
            tf.train.warm_start, ".", "after", {}, {"x": "y"}
        )


@values_only
@_in_a_new_folder
def object_checkpoint_in_a_graph(tf):
    def build(fill):
        weight = tf.Variable(fill, name="weight", use_resource=True)
        optimizer = tf.train.MomentumOptimizer(0.1, 0.5)
        return weight, optimizer.minimize(weight * weight), tf.train.Checkpoint(w=weight, optimizer=optimizer)

    _, step, checkpoint = build(1.0)
    with tf.Session() as session:
        checkpoint.restore(None).initialize_or_restore()
        session.run(step)
        prefix = checkpoint.save("./m")
    with tf.Graph().as_default(), tf.Session() as session:
        weight, step, checkpoint = build(9.0)
        checkpoint.restore(prefix).assert_consumed().run_restore_ops()
        session.run(step)
        seen = [session.run(weight), checkpoint.save("./m")]
        tf.train.Saver([weight]).restore(session, prefix)
        return [*seen, session.run(weight)]
