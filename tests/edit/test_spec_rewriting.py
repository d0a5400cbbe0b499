import dataclasses
import json

import pytest

from lockstep_smt.edit.spec_orderings import repaired_spec
from lockstep_smt.load.spec import load_spec
from lockstep_smt.support.errors import InputError
from lockstep_smt.support.files import write_whole

JSON = '"agents": [{"name": "a"}, {"name": "b", "cost": 1.50}]'
YAML = "# top\nagents:\n- name: a  # first\n- name: b\n"
TOML = '[[agents]]  # first\nname = "a"\n[[agents]]\nname = "b"\n'

# What is between the guillemets is added; the rest is the source.
EDITS = [
    ("json", f'{{{JSON}«, "orderings": [["a", "b"]]»}}'),
    ("json", f'{{\n\t{JSON}«,\n\t"orderings": [["a", "b"]]»\n}}\n'),
    ("json", f'{{"orderings": [«["a", "b"]»], {JSON}}}'),
    ("json", f'{{"orderings": [\n  ["b", "a"]«,\n  ["a", "b"]»\n], {JSON}}}'),
    ("json", '{"nodes": [{"id": "a"}, {"id": "b"}], "edges": [["START", "a"]]«, "orderings": [["a", "b"]]»}'),
    ("yaml", f'{YAML}«orderings:\n  - ["a", "b"]\n»# end\n...\n'),
    ("yaml", f'{YAML}description: |\n  text\n«orderings:\n  - ["a", "b"]\n»'),
    ("yaml", f'{YAML}«orderings:\n  - ["a", "b"]\n»description: |\n  text'),
    ("yaml", f'orderings: [«["a", "b"]»]  # none\n{YAML}'),
    ("yaml", f'orderings: [[b, a]«, ["a", "b"]»,]\n{YAML}'),
    ("yaml", f'orderings:\n- - b\n  - a  # why\n«- ["a", "b"]\n»{YAML}'),
    ("yaml", f'orderings:\n    - [b, a]\n«    - ["a", "b"]\n»{YAML}'),
    ("yaml", f'{{{JSON}«, "orderings": [["a", "b"]]»}}'),
    ("toml", f'orderings = [["b", "a"]«, ["a", "b"]»]  # why\n{TOML}'),
    ("toml", f'name = "n"\n«orderings = [["a", "b"]]\n»\n{TOML}'),
    ("toml", '«orderings = [["a", "b"]]\n»[[agents]]\nname = "a"\n[channels.x]\n# about b\n[[agents]]\nname = "b"\n'),
]


@pytest.mark.parametrize(("suffix", "edit"), EDITS)
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_only_the_orderings_are_added(tmp_path, suffix, edit, encoding, newline):
    before, added, after = edit.replace("\n", newline).replace("»", "«").split("«")
    (path := tmp_path / f"spec.{suffix}").write_bytes((before + after).encode(encoding))
    assert repaired_spec(path, [("a", "b")], path) == (before + added + after).encode(encoding)
    assert repaired_spec(path, [], path) == path.read_bytes()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"])
@pytest.mark.parametrize("mark", ["", "\ufeff"])
def test_the_byte_order_and_its_mark_are_kept(tmp_path, encoding, mark):
    (path := tmp_path / "spec.yaml").write_bytes((mark + YAML).encode(encoding))
    assert repaired_spec(path, [], path) == path.read_bytes()


@pytest.mark.parametrize("source", ["json", "yaml", "toml"])
@pytest.mark.parametrize("target", ["json", "yaml", "toml"])
def test_another_format_and_folder(tmp_path, source, target):
    (tmp_path / "out").mkdir()
    (tmp_path / "rules.py").write_text("def keep(a, b): return a\n")
    names = ["no", "1e3", "\u2028\x85 \U0001f600: #"]
    spec = {"agents": [{"name": name} for name in names], "channels": {"c": {"reducer": "rules.py:keep"}}}
    first, path, output = tmp_path / "first.json", tmp_path / f"spec.{source}", tmp_path / f"out/spec.{target}"
    first.write_text(json.dumps(spec))
    write_whole(path, repaired_spec(first, [], path))
    write_whole(output, repaired_spec(path, [(names[2], names[0])], output))
    graph = load_spec(path)
    channels = {"c": dataclasses.replace(graph.channels["c"], reducer="../rules.py:keep")}
    assert load_spec(output) == dataclasses.replace(graph, orderings=((names[2], names[0]),), channels=channels)


def test_an_edit_that_would_change_something_else_is_refused(tmp_path):
    (path := tmp_path / "spec.yaml").write_text(f"orderings: &both [[b, a]]\nedges: *both\n{YAML}")
    with pytest.raises(InputError, match="without changing something else"):
        repaired_spec(path, [("a", "b")], path)


def test_toml_has_no_null(tmp_path):
    (path := tmp_path / "spec.json").write_text('{"agents": [{"name": "a", "writes": {"x": null}}]}')
    with pytest.raises(InputError, match="null"):
        repaired_spec(path, [], tmp_path / "spec.toml")


def test_writing_keeps_links_and_permissions(tmp_path):
    (real := tmp_path / "real").write_text("old")
    real.chmod(0o640)
    (link := tmp_path / "link").symlink_to(real)
    write_whole(link, "new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o640)


def test_a_failed_write_leaves_the_old_file(tmp_path, monkeypatch):
    def disk_full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "file").write_text("old")
    monkeypatch.setattr("os.fsync", disk_full)
    with pytest.raises(InputError, match="cannot write it: no space left"):
        write_whole(path, "new")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_writing_to_standard_output(capsys):
    write_whole("/dev/stdout", "text")
    assert capsys.readouterr().out == "text"
