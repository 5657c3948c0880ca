import json
import os
import shutil
import subprocess

import numpy as np
import pytest

import tensorglass as tf
from tensorglass import glass
from tensorglass.api.platform.timeline import Timeline

SEVEN = ["Const", "Sub/y", "Sub", "Add/y", "Add", "Mul/y", "Mul"]


def four_lines_and_an_unused_op():
    a = tf.constant(1.0)
    d = tf.multiply(tf.add(tf.subtract(a, 1.0), 2.0), 3)
    tf.square(a, name="unused")
    return a, d


def test_keeps_seven_nodes_prunes_the_other_and_gives_reasons():
    _, d = four_lines_and_an_unused_op()
    explanation = glass.explain(tf.Session(), d)
    facts = json.loads(json.dumps(explanation.to_dict()))
    assert (facts["kept"], facts["pruned"]) == (SEVEN, ["unused"])
    assert facts["walk"][:2] == [{"name": "Mul", "needed_by": None}, {"name": "Add", "needed_by": "Mul"}]
    for name in SEVEN:
        assert facts["placement"][name]["device"].endswith("CPU:0")
        assert facts["placement"][name]["reason"]
    assert "pruned: unused" in str(explanation)


@pytest.mark.parametrize(("mode", "kinds"), [("off", ["numpy"] * 3), ("auto", ["fused"])])
def test_it_reports_the_steps_that_ran(monkeypatch, mode, kinds):
    monkeypatch.setenv("TENSORGLASS_JIT", mode)
    a, d = four_lines_and_an_unused_op()
    session, metadata = tf.Session(), tf.RunMetadata()
    for _ in range(3):
        session.run(d, {a: 2}, tf.RunOptions(trace_level=tf.RunOptions.FULL_TRACE), metadata)
    steps = glass.explain(session, d, {a: 2}).to_dict()["steps"]
    events = json.loads(Timeline(metadata.step_stats).generate_chrome_trace_format())["traceEvents"]
    assert [step["name"] for step in steps] == [
        event["args"]["name"] for event in events if event["ph"] == "X"
    ]
    assert [step["kind"] for step in steps] == kinds
    assert [name for step in steps for name in step["nodes"]] == ["Sub", "Add", "Mul"]


def test_a_large_graph_is_summarised_by_scope():
    x = start = tf.placeholder(tf.float32, [2])
    for _ in range(1000):
        with tf.name_scope("layer"):
            x = tf.tanh(x) + start
    text = str(glass.explain(tf.Session(), x, {start: None}))
    assert "layer/ (2000)" in text
    assert text.count("\n") < 40


def test_eager_calls_are_traced_to_their_kernels():
    tf.enable_eager_execution()
    (call,) = glass.explain(lambda: tf.matmul(np.ones((2, 3)), np.ones((3, 1)))).to_dict()["calls"]
    assert (call["op"], call["outputs"]) == ("MatMul", ["float64(2, 1)"])
    assert call["line"].startswith(__file__)
    assert call["dispatch"][0].startswith("matmul ")
    assert call["dispatch"][-1].startswith("kernel MatMul ")


PROGRAM = """
import tensorflow as tf
x = tf.placeholder(tf.float32, [64, 64], name="x")
y = tf.matmul(x, x, name="y")
tf.io.write_graph(tf.get_default_graph(), ".", "graph.pbtxt")
with tf.Session() as session:
    for _ in range(5):
        session.run(y, {x: [[1] * 64] * 64})
print("done")
"""


def test_an_unmodified_program_and_its_saved_graph_are_explained_and_profiled(cli, tmp_path):
    done = cli(
        "run", "--explain", "--profile", "--html=run.html", "program.py", files={"program.py": PROGRAM}
    )
    assert done.stdout == "done\n"
    assert "It ran 5 times" in done.stderr
    assert 'program.py:4  y = tf.matmul(x, x, name="y")' in done.stderr
    assert "MatMul" in (tmp_path / "run.html").read_text()
    assert json.loads(cli("explain", "graph.pbtxt", "--fetch=y", "--feed=x", "--json").stdout)["kept"] == [
        "y"
    ]
    unknown = cli("explain", "graph.pbtxt", "--fetch=yy")
    assert (unknown.returncode, "nearest names are: y" in unknown.stderr) == (1, True)


def test_an_interactive_session_is_explained_too(cli):
    program = PROGRAM.replace("with tf.Session() as session:", "if session := tf.InteractiveSession():")
    assert "It ran 5 times" in cli("run", "--explain", "program.py", files={"program.py": program}).stderr


def explanation_with_markup():
    x = tf.placeholder(tf.float32, [2], name="x")
    with tf.name_scope("scope"):
        y = tf.tanh(x + 1, name="a->b")  # </script><img src=x onerror="document.title='markup ran'">
    tf.square(x, name="unused")
    session = tf.Session()
    for _ in range(3):
        session.run(y, {x: [1, 2]})
    return glass.explain(session, y, {x: [1, 2]})


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_reads_the_dot():
    drawn = json.loads(
        subprocess.check_output(["dot", "-Tjson"], input=explanation_with_markup().to_dot().encode())
    )
    assert "scope/a->b\\nTanh\\nCPU:0, step" in " ".join(node.get("label", "") for node in drawn["objects"])


@pytest.fixture
def browser(tmp_path):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = "headless disable-gpu disable-quic no-first-run"
    flags += " disable-background-networking disable-component-update"
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0
    for flag in [
        *flags.split(),
        "disable-sync",
        f"user-data-dir={tmp_path}/profile",
        *["no-sandbox"] * is_root,
    ]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


def test_the_page_answers_a_click_and_a_step(browser, tmp_path, monkeypatch):
    from selenium.webdriver import Keys

    def find(selector):
        return browser.find_element("css selector", selector)

    monkeypatch.setenv("TENSORGLASS_JIT", "auto")
    explanation_with_markup().to_html(tmp_path / "page.html")
    browser.get((tmp_path / "page.html").as_uri())
    assert "pruned" in find('[aria-label="unused"]').get_attribute("class")
    find('[aria-label="scope"]').click()
    find('[aria-label="a->b"]').click()
    assert "return np.tanh(x)" in find("#details").text
    assert "</script><img src=x" in find("#details").text
    assert browser.title == "tensorglass explain"
    find("#slider").send_keys(Keys.ARROW_RIGHT)
    assert find("#step").text == "1 of 1, fused: scope/add, scope/a->b"
    assert len(browser.find_elements("css selector", ".current")) == 2
