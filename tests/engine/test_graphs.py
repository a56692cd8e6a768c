import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.engine import PROBES

from watchgraph import UsageError, load_graph
from watchgraph.core.yamlfile import parse_overrides
from watchgraph.graph.document import Document, find_graph, shipped_graphs
from watchgraph.plan.stages import make_plan

SOUND = """\
params: {level: 100, extra: false}
nodes:
  video: {use: source.video, rate: 1e1}
  gray: {use: image.gray, from: video}
  mask: {use: ./probes.py:Threshold, from: gray, level: "${level}"}
  area: {use: ./probes.py:Area, from: mask}
  plus: {use: ./probes.py:Plus, from: area, when: "${extra}"}
  out: {use: ./probes.py:Write, from: plus or area}
"""


@pytest.fixture
def load(tmp_path):
    shutil.copy(PROBES, tmp_path)

    def load(text=SOUND, *overrides):
        (tmp_path / "graph.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return make_plan(load_graph(tmp_path / "graph.yaml", parse_overrides(overrides))).graph

    return load


@pytest.mark.parametrize(
    ("right", "wrong", "line", "says"),
    [
        ("from: video}", "from: area}", "[456]", ["cycle", "gray > mask > area", "Remove"]),
        ("image.gray", "image.grey", 4, ["no node type 'image.grey'", "Did you mean 'image.gray'"]),
        ("image.gray", "gray", 4, ["no graph 'gray'", "family.method"]),
        ("Threshold", "Treshold", 5, ["Did you mean 'Threshold'"]),
        ("./probes.py:Area", "./gone.py:Area", 6, ["cannot read", "gone.py"]),
        ("from: gray,", "from: {picture: gray},", 5, ["no input 'picture'", "image: Gray"]),
        ("from: gray,", "from: gray.colour,", 5, ["no output 'colour'", "gray"]),
        ("from: gray,", "from: grey,", 5, ["no node 'grey'", "Did you mean 'gray'"]),
        (" from: gray,", "", 5, ["lacks its input", "image: Gray", "Add `from"]),
        (
            "from: mask",
            "from: gray",
            6,
            ["'area'", "mask: Mask", "'gray'", "gray: Gray", "Take it from: mask"],
        ),
        ('level: "', 'levle: "', 5, ["no setting 'levle'", "Did you mean 'level'"]),
        ("level: 100", "level: 300", 1, ["'level' of 'mask'", "300", "255"]),
        ("${level}", "${levels}", 5, ["no param 'levels'", "Did you mean 'level'"]),
        ("  area:", "  mask:", 6, ["'mask' is already given on line 5"]),
        ("  area:", "\tarea:", 6, ["tabs"]),
        ("nodes:", "node:", 2, ["Did you mean 'nodes'"]),
        ("use: image.gray, ", "", 4, ["needs `use:`"]),
        ("from: area,", "from: area, file: gone.txt,", 7, ["there is no file"]),
        ("rate: 1e1", "rate: !!python/object/apply:os.getpid []", 3, ["tags"]),
        ("params:", "format: 2\nparams:", 1, ["Upgrade"]),
        ("  out: {use: ./probes.py:Write, from: plus or area}\n", "", 1, ["writes nothing"]),
    ],
)
def test_a_fault_is_one_message_with_file_line_and_remedy(load, right, wrong, line, says):
    with pytest.raises(UsageError, match=rf"^\S*graph\.yaml:{line}: [^\n]*$") as caught:
        load(SOUND.replace(right, wrong), *["extra=true"] * ("params" not in right and "nodes" not in right))
    for words in says:
        assert words in str(caught.value)


def test_a_node_whose_inputs_are_all_optional_needs_one(load):
    extra = "  events: {use: events.threshold}\n  table: {use: sink.events, from: events}"
    with pytest.raises(UsageError, match=r"graph\.yaml:9: 'events' .* has no input"):
        load(SOUND + extra)


def test_pixels_cannot_wait_for_a_second_pass(load):
    extra = "  peak: {use: ./probes.py:Highest, from: area}\n"
    extra += "  scene: {use: background.mean, from: gray}\n"
    extra += "  late: {use: ./probes.py:LatePixels, from: [scene.background, peak]}"
    with pytest.raises(UsageError, match=r"graph\.yaml:11: 'late'.*self\.reader"):
        load(SOUND + extra)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + SOUND.encode(),
        SOUND.replace("\n", "\r\n\r\n"),
        "# A title\n---\n" + SOUND.rstrip(),
        SOUND.replace('"', ""),
        SOUND.replace(" ", "\xa0"),
        SOUND.replace("1e1", "10.0").replace("false", "No"),
        SOUND.replace("nodes", "Nodes")
        .replace("use:", "Use:")
        .replace("rate", "RATE")
        .replace("image.g", "Image.G"),
    ],
)
def test_a_graph_as_people_save_it_is_the_same_graph(load, saved):
    assert load(saved).resolved() == load().resolved()


def test_when_leaves_out_a_node_and_what_then_feeds_no_sink(load):
    assert "plus" not in load().steps
    assert load(SOUND, "extra=yes").steps["out"].links[0].node == "plus"
    second = "  kept: {use: ./probes.py:Level, from: gray}\n  table: {use: ./probes.py:Write, from: kept}"
    assert list(load(SOUND + second, "out.when=false").steps) == ["video", "gray", "kept", "table"]
    assert list(load(SOUND + second, "mask.when=a == b").steps)[:3] == ["video", "gray", "kept"]


def test_a_conditional_setting_otherwise_keeps_its_default(load):
    text = SOUND.replace("1e1", "5 if ${extra}")
    rates = [
        load(text, *typed).steps["video"].resolved["rate"] for typed in ([], ["extra=true"], ["video.rate=2"])
    ]
    assert rates == [0, 5, 2]


def test_set_reaches_params_settings_and_types(load, tmp_path, monkeypatch):
    assert load(SOUND, "level=7").steps["mask"].resolved["level"] == 7
    assert load(SOUND, "Video.Size = 64").steps["video"].resolved["size"] == 64
    monkeypatch.chdir(tmp_path)
    swapped = load(SOUND, "mask.use=./probes.py:Level", "area.use=./probes.py:Odd")
    assert swapped.steps["mask"].type.load().__name__ == "Level"
    with pytest.raises(UsageError, match=r"--set levl: .*Did you mean 'level'"):
        load(SOUND, "levl=7")
    with pytest.raises(UsageError, match=r"--set level: .*'high'"):
        load(SOUND, "level=high")


def test_a_path_starts_from_where_it_was_written(load, tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    for folder in (tmp_path, tmp_path / "here"):
        (folder / "n.txt").write_text("1")
    monkeypatch.chdir(tmp_path / "here")
    text = SOUND.replace("extra: false", "extra: true, file: n.txt").replace(
        "from: area,", "from: area, file: ${file},"
    )
    assert load(text).steps["plus"].files == (tmp_path / "n.txt",)
    assert load(text, "file=n.txt").steps["plus"].files == (tmp_path / "here" / "n.txt",)


def test_a_graph_is_a_node_and_set_reaches_into_it(load, tmp_path):
    (tmp_path / "base.yaml").write_text(SOUND)
    (tmp_path / "twice.yaml").write_text(
        "inputs: [value]\noutput: b\nnodes:\n"
        "  a: {use: ./probes.py:Plus, from: value}\n  b: {use: ./probes.py:Plus, from: a}"
    )
    outer = """nodes:
      base: {use: ./base.yaml, level: 5}
      more: {use: ./twice.yaml, from: base.area, a.amount: 3}
      out: {use: ./probes.py:Write, from: more}"""
    steps = load(outer, "more.b.amount=4", "base.extra=true").steps
    assert steps["base.mask"].resolved["level"] == 5
    assert [steps[name].resolved["amount"] for name in ("base.plus", "more.a", "more.b")] == [1, 3, 4]
    assert [steps[name].links[0].node for name in ("more.a", "out")] == ["base.area", "more.b"]


def test_an_outer_node_takes_the_place_of_an_inner_one(load, tmp_path):
    (tmp_path / "base.yaml").write_text(SOUND)
    outer = """nodes:
      base: {use: ./base.yaml, from: {area: mine}}
      mine: {use: ./probes.py:Level, from: base.gray}"""
    graph = load(outer)
    assert list(graph.network.edges) == [
        ("base.video", "base.gray"),
        ("base.gray", "mine"),
        ("mine", "base.out"),
    ]
    assert graph.unused == ("base.mask", "base.area")
    between = load(outer.replace("Level, from: base.gray", "Plus, from: base.area"))
    assert list(between.steps)[-3:] == ["base.area", "mine", "base.out"]
    assert between.steps["base.out"].links[0].node == "mine"
    assert (
        "base.out"
        not in load(outer.replace("area:", "out:") + "\n      w: {use: ./probes.py:Write, from: mine}").steps
    )
    with pytest.raises(UsageError, match=r"graph\.yaml:2: .*no input or node 'arae'. Did you mean 'area'"):
        load(outer.replace("area:", "arae:"))


@pytest.mark.parametrize(
    ("text", "says"),
    [
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
            "aliases",
        ),
        ("a: &a [*a]", "nested"),
        ("[" * 5000, "nested"),
        ("nodes: {me: {use: ./graph.yaml}}", "use itself"),
        ("nodes:\n" + "".join(f"  n{n}: {{use: image.gray}}\n" for n in range(501)), "500 nodes at most"),
        ("#" * 300_000, "larger than"),
        (SOUND.encode("utf-16"), "UTF-8"),
    ],
    ids=range(7),
)
def test_limits_are_refused(load, text, says):
    with pytest.raises(UsageError, match=says):
        load(text)


@settings(max_examples=200)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(SOUND)), st.integers(0, 9), st.text("{}[]:,-&*!|$. \n\t\0a1", max_size=3)
        ),
        max_size=3,
    )
)
def test_a_corrupted_graph_loads_or_gives_a_clear_error(load, edits):
    text = SOUND
    for place, cut, inserted in edits:
        text = text[:place] + inserted + text[place + cut :]
    try:
        assert load(text).steps
    except UsageError as error:
        assert "graph.yaml" in str(error)


@pytest.mark.parametrize("name", [name for name in shipped_graphs() if not name.startswith("parts/")])
def test_every_shipped_graph_is_sound(name):
    document = Document.read(find_graph(name))
    assert document.description
    assert make_plan(load_graph(name, {"box": "1,2,30,40"} if "box" in document.params else {})).stages


@pytest.mark.parametrize(
    ("overrides", "says"),
    [
        (["extra=flase"], "true or false"),
        (["plus.when=${level} > 5"], "`when` cannot be"),
        (["plus.when=flase"], "`when` cannot be"),
        (["plus.amount=3"], "'plus' is left out"),
        (["level=7", "mask.use=image.gray", "mask.from=video"], "no setting 'level'"),
    ],
)
def test_nothing_typed_is_passed_over_in_silence(load, overrides, says):
    with pytest.raises(UsageError, match=says):
        load(SOUND, *overrides)
