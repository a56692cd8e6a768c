import pytest

from watchgraph import UsageError, load_site
from watchgraph.review.site_edit import save_entries

STEP = [[0.1, 0.5], [0.6, 0.5], [0.4, 1.0]]
RULE = {"camera": "door", "in": "step", "hours": "22:00-06:00"}
ENTRIES = {("cameras", "door", "zones", "step"): STEP, ("rules", "visitor"): RULE}
TYPED = """\
# The shop
timezone: Europe/London              # of times that name none
cameras:
    door:
        stream: rtsp://admin:${DOOR_PASSWORD}@door.example/1   # ask before changing
        aspect: 4:3
        zones:
            # by the mat
            mat: [[0, 0], [1, 0], [1, 1]]

    # The back
    yard: {files: "yard/**", stream: rtsp://admin:${YARD}@yard.example/1}

rules:
    loitering:     {in: mat, for: 60}
"""
LAYOUTS = {
    "as typed": TYPED,
    "from Notepad": "\ufeff" + TYPED.replace("\n", "\r\n"),
    "empty": "",
    "only comments": "# one\n# two",
    "a marker": "---\n# one\n",
    "empty sections": "cameras:   # one\n  door:\n    zones:  # two\nrules: ~  # three\n",
    "an empty last key": "cameras:\n  door:\n    lines:\n\n# one\nrules:\n",
    "on one line": "cameras: {door: {zones: {}}, yard: }  # one\n",
    "an empty camera on one line": "cameras: {door: , yard: {}}\n",
    "capitals": "Cameras:\n  door:\n    Zones:\n      mat: 0,0,1,1\n",
    "to replace": "cameras:\n  door:\n    zones:\n      step:  # one\n      - [0, 0]  # two\n      - [1, 0]\n"
    "      - [1, 1]  # three\n# four\nrules:\n  visitor:\n    label: person  # five\n",
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_entries_are_added_and_comments_kept(tmp_path, text):
    path = tmp_path / "site.yaml"
    path.write_bytes(text.encode())
    save_entries(path, ENTRIES, ["door"])
    site, saved = load_site(path), path.read_bytes().decode()
    assert site.cameras["door"].zones["step"] == STEP and site.rules["visitor"] == RULE
    assert all(line[line.index("#") :] in saved for line in text.splitlines() if "#" in line)


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_entries_are_removed_and_comments_kept(tmp_path, text):
    path = tmp_path / "site.yaml"
    path.write_bytes(text.encode())
    save_entries(path, ENTRIES, ["door"])
    for keys in reversed(ENTRIES):
        save_entries(path, {keys: None}, ["door"])
    site, saved = load_site(path), path.read_bytes().decode()
    assert "step" not in site.cameras["door"].zones and "visitor" not in site.rules
    assert all(line[line.index("#") :] in saved for line in text.splitlines() if "#" in line)
    assert saved == text or "loitering" not in text


@pytest.mark.parametrize("name", "abc")
def test_an_entry_is_removed_from_any_place_within_braces(tmp_path, name):
    path = tmp_path / "site.yaml"
    path.write_text("rules: {a: {for: 1},\n  b: {for:  # one\n    2}  # two\n  , c: {for: 3}}")
    assert set(save_entries(path, {("rules", name): None}, []).rules) == set("abc") - {name}
    assert path.read_text().count("#") == 2


def test_every_line_stays_as_it_was_and_no_password_is_spelt_out(tmp_path, monkeypatch):
    monkeypatch.setenv("DOOR_PASSWORD", "hunter2")
    real, text = tmp_path / "real.yaml", LAYOUTS["from Notepad"]
    real.write_bytes(text.encode())
    real.chmod(0o600)
    (tmp_path / "site.yaml").symlink_to(real)
    save_entries(tmp_path / "site.yaml", ENTRIES, [])
    lines = real.read_bytes().decode().splitlines(keepends=True)
    assert "".join(line for line in lines if "step" not in line) == text
    assert real.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["no", "12", "a: b", "# x", "入口", "[x]", "it's", "*x", "null"])
def test_a_name_stays_text(tmp_path, name):
    site = save_entries(tmp_path / "site.yaml", {("cameras", name, "zones", name): STEP}, [])
    assert site.cameras[name].zones == {name: STEP}


@pytest.mark.parametrize(
    ("text", "entries", "message"),
    [
        (TYPED, {("rules", "x"): {"in": "nowhere"}}, "no zone 'nowhere'"),
        (TYPED, {("cameras", "door", "zones", "mat"): None}, "delete that rule first.*loitering"),
        (TYPED, {("rules", "x"): None}, "no 'x'"),
        (TYPED, {("cameras", "door", "zones", "x"): [[0, 0], [1, 1], [0.5, 0.5]]}, "no area"),
        ("cameras:\n  door: &same {aspect: 4:3}\n  yard: *same\n", ENTRIES, "by hand"),
        ("cameras:\n  door:\n    stream: rtsp://admin:hunter2@x: [\n", ENTRIES, "not valid YAML"),
    ],
)
def test_what_would_spoil_the_file_is_refused(tmp_path, text, entries, message):
    (tmp_path / "site.yaml").write_text(text)
    with pytest.raises(UsageError, match=message) as refusal:
        save_entries(tmp_path / "site.yaml", entries, [])
    assert (tmp_path / "site.yaml").read_text() == text and "hunter2" not in str(refusal.value)
