"""`where --source` and `map --source`, as typed."""

import json
import subprocess

import pytest

from tensorglass.glass.cli import main


@pytest.fixture
def run(capsys):
    def run(folder, *arguments):
        status = main([*arguments, "--source", str(folder)])
        return status, *capsys.readouterr()

    return run


def test_the_answer_for_a_person(tree, run):
    status, out, _ = run(tree.root, "where", "Whisk")
    assert status == 0
    assert tree.place("tensorflow/core/kernels/whisk_op.cc", "class WhiskOp") in out
    assert "*bowl *= 2" in out
    assert "gen_kitchen_ops.py is not in the tree" in out
    assert "whisk_op_gpu.cu.cc (compiled for //tensorflow/core/kernels:whisk)" in out
    assert "SYCL (not in a stock build)" in out


def test_json(tree, run):
    answer = json.loads(run(tree.root, "where", "tf.total", "--json")[1])
    assert (answer["query"], answer["ops"]) == ("tf.total", ["Sum"])
    assert [(hop["role"], hop.get("op")) for hop in answer["hops"]][1:] == [
        ("python", None),
        ("wrapper", "Sum"),
        ("op", "Sum"),
    ]


def test_all_gives_a_line_for_each_op_and_name(tree, run):
    answers = [json.loads(line) for line in run(tree.root, "where", "--all", "--json")[1].splitlines()]
    ops = {(answer["kind"], answer["query"]): answer["ops"] for answer in answers}
    assert ops["op", "Peel"] == ["Peel"]
    assert ops["symbol", "tf.Recipe"] == []
    assert ops["symbol", "tf.total"] == ["Sum"]


def test_an_unknown_name_gets_near_ones(tree, run):
    status, out, _ = run(tree.root, "where", "tf.totl", "--json")
    answer = json.loads(out)
    assert (status, answer["ops"], answer["hops"], answer["suggestions"][0]) == (1, [], [], "tf.total")


@pytest.mark.parametrize("command", [["where", "Tile"], ["map"]])
@pytest.mark.parametrize("folder", [".", "missing"])
def test_another_folder_gets_one_line(tmp_path, run, command, folder):
    status, out, err = run(tmp_path / folder, *command)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert "tensorflow/core/kernels" in err


def test_text_stays_text(new_tree, run):
    tree = new_tree()
    tree.write("tensorflow/python/loud.py", "def loud():\n  return '[bold]\x1b[2J'")
    assert "'[bold]?[2J'" in run(tree.root, "where", "loud")[1]
    assert "[/red]?" in run(tree.root, "where", "[/red]\x1b")[1]


def test_links_use_the_commit_or_else_the_tag(new_tree):
    tree = new_tree()
    tail = "tensorflow/python/ops/kitchen_ops.py#L15"
    assert (
        tree.trace("tf.total", links=True).hops[0].url
        == f"https://github.com/tensorflow/tensorflow/blob/v1.99.0/{tail}"
    )

    def git(*arguments):
        settings = ["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        return subprocess.check_output(["git", *settings, *arguments], cwd=tree.root, text=True).strip()

    git("init", "-q")
    git("remote", "add", "origin", "git@github.com:example/fork.git")
    git("commit", "-q", "--allow-empty", "-m", "Start")
    url = tree.trace("tf.total", links=True).hops[0].url
    assert url == f"https://github.com/example/fork/blob/{git('rev-parse', 'HEAD')}/{tail}"


def test_the_map_is_measured(tree, run):
    found = json.loads(run(tree.root, "map", "--json")[1])
    directories = {directory["path"]: directory for directory in found["directories"]}
    runtime = directories["tensorflow/core/common_runtime"]
    assert (runtime["files"], runtime["uses"]) == (1, {"tensorflow/core/framework": 1})
    assert directories["tensorflow/python/ops"]["uses"] == {"tensorflow/python/framework": 1}
    assert "tensorflow/lite" not in directories
    assert [(entry["symbol"], entry["line"]) for entry in found["entry_points"]] == [("Placer::Run", 2)]
    out = run(tree.root, "map")[1]
    assert "common_runtime/placer.cc:2" in out
    assert "not in this tree" in out
