"""Shared bases, and the commands that take every recipe."""

from pathlib import Path

import pytest
from support.folders import write_files
from support.wheelhouse import release, use_only

from ortbuild import load_recipe
from ortbuild.catalog import SHIPPED
from ortbuild.errors import BadInput

BASES = {
    "_common.yaml": "python: 3.11\nstrip: false\nwheel: {name: acme}",
    "_runtime.yaml": "extends: _common\npython: 3.12\nruntime: {pip: onnxruntime}\nwheel: {local_version: first}",
    "_board.yaml": "extends: [_common.yaml]\ntarget: rpi4\nwheel: {local_version: second}",
}


def test_a_later_base_wins_and_a_shared_one_counts_once():
    write_files("recipes", BASES | {"r.yaml": "extends: [_runtime, _board.yaml]\nstrip: true"})
    recipe = load_recipe("r")
    assert (recipe.name, recipe.targets[0].name, recipe.strip) == ("r", "rpi4", True)
    assert (recipe.wheel.name, recipe.wheel.local_version) == ("acme", "second")
    assert recipe.python == ("3.12",)  # `_board` does not bring back the value that `_runtime` changed
    assert {file.name for file in recipe.read_files} == {"r.yaml", "rpi4.yaml", *BASES}


@pytest.mark.parametrize(
    ("entry", "problem"),
    [("_bord", "Did you mean `_board`"), ("r2", "forms a cycle"), ("[_board]", "a list of names")],
)
def test_a_wrong_entry_of_extends_is_named_by_its_line(entry, problem):
    write_files("recipes", BASES | {"r.yaml": f"extends:\n- _runtime\n- {entry}", "r2.yaml": "extends: r"})
    with pytest.raises(BadInput, match=problem) as raised:
        load_recipe("r")
    assert ("r2.yaml:1" if entry == "r2" else "r.yaml:3") in raised.value.message


@pytest.mark.parametrize("is_named", [False, True])
def test_commands_take_every_recipe_and_no_base(cli, own_cache, monkeypatch, is_named):
    use_only(Path("wheels").absolute(), monkeypatch)
    release("wheels", "numpy", "1.0")
    release("wheels", "onnxruntime", "1.26.0", ["numpy"], files={"onnxruntime/capi/onnxruntime_pybind11_state.so": b""})
    write_files("recipes", BASES | dict.fromkeys(["a.yaml", "b.yml"], "extends: _runtime\npython:"))
    names = sorted(Path("recipes").iterdir()) if is_named else []

    def recipes_of(key, *command):
        return [entry["recipe"] for entry in cli(*command, *names, "--json", expect=0).json[key]]

    assert recipes_of("include", "matrix") == ["a", "b"]
    assert recipes_of("locks", "lock") == ["a", "b"]
    assert recipes_of("fetched", "fetch", "--locked") == ["a", "b"]
    assert recipes_of("plans", "build", "--locked", "--dry-run") == ["a", "b"]


def test_the_shipped_recipes_are_built_only_by_name(cli):
    Path("recipes").symlink_to(SHIPPED, target_is_directory=True)
    assert "ortbuild build cpu-wheel" in cli("build", "--offline", expect=2).err
    assert not Path("dist").exists()


def test_a_base_is_not_listed_and_is_built_only_when_named_alone(cli):
    write_files("recipes", BASES)
    assert "_common" not in cli("list", expect=0).out
    assert "no recipes in ./recipes" in cli("build", expect=2).err
    assert cli("matrix", "recipes/_runtime.yaml", expect=0).json == {"include": []}
    assert "_runtime for host" in cli("build", "_runtime", "--dry-run", expect=0).out
