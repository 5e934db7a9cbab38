"""Recipes and archives with seeded random contents."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from support.chance import mutated, seeds
from support.wheels import ORT

from ortbuild import load_recipe
from ortbuild.binary.archives.pack import write_tar, write_zip
from ortbuild.binary.archives.unpack import unpack
from ortbuild.errors import BadInput
from ortbuild.files import files_under, remove
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.recipe.schema import recipe_schema

WORDS = ["", " ", "3.10", "ON", "-1", "1e999", "9" * 5000, "rpi4", "host", "cuda", "models", "é", "a\0b", "a" * 300]
WORDS += ["*", "**x", "[", "a/../b", "~nobody-here/x", "main.py", "a:b", "http://[", ORT, "x.whl", "\n", "12"]


def key_paths(schema, definitions, path=()):
    yield path
    for form in [schema, *schema.get("anyOf", ())]:
        if "$ref" in form:
            yield from key_paths(definitions[form["$ref"].rpartition("/")[2]], definitions, path)
        for key, inner in form.get("properties", {}).items():
            yield from key_paths(inner, definitions, (*path, key))


def any_value(chance, depth=0):
    kind = chance.random() if depth < 2 else 0
    if kind < 0.7:
        return chance.choice([*WORDS, None])
    items = [any_value(chance, depth + 1) for _ in range(chance.randrange(3))]
    return items if kind < 0.85 else {chance.choice([*WORDS, "base", "path", "from"]): item for item in items}


def test_any_value_for_any_key_gives_a_plan_or_a_message():
    schema, planned = recipe_schema(), 0
    paths = sorted(set(key_paths(schema, schema["$defs"])) - {()})
    Path("main.py").touch()
    for chance in seeds(1500):
        *parents, key = chance.choice(paths)
        runtime = {"source": {"version": "1.21.0"}} if "source" in parents else {"pip": ORT}
        place = document = {"runtime": runtime} | ({"bundle": {"entry": "main.py"}} if "bundle" in parents else {})
        for parent in parents:
            place = place.setdefault(parent, {})
        place[key] = any_value(chance)
        Path("r.yaml").write_text(yaml.safe_dump(document))
        with suppress(BadInput):
            planned += bool(make_plans(load_recipe("r.yaml"), BuildOptions()))
    assert planned > 100


def test_a_damaged_recipe_loads_or_is_named():
    original, refused = (
        b"extends: cpu-wheel\ntarget: [rpi4, {base: rpi5, glibc: '2.41'}]\nwheel: &w {name: \"a\"}\n",
        [],
    )
    for chance in seeds(300):
        Path("r.yaml").write_bytes(mutated(original, chance))
        try:
            load_recipe("r.yaml")
        except BadInput as error:
            refused.append(error.message)
    assert len(refused) > 100
    assert [message for message in refused if "r.yaml" not in message] == []


def random_folder(folder, chance):
    entries = {}
    for number in range(chance.randint(1, 10)):
        name = "/".join([*chance.choices(["a b", "é", "-x", "深", "d" * 120], k=chance.randrange(3)), f"{number}.bin"])
        entries[name] = chance.randbytes(chance.choice([0, 1, 700])) * chance.choice([1, 99]), chance.random() < 0.3
    for name in chance.sample(sorted(entries), len(entries)):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(entries[name][0])
        (folder / name).chmod(0o700 if entries[name][1] else 0o600)
    (folder / "link").symlink_to(name)
    return folder


def described(folder):
    return {f.relative_to(folder): (f.is_symlink(), f.read_bytes(), os.access(f, os.X_OK)) for f in files_under(folder)}


@pytest.mark.needs("linux")
@pytest.mark.parametrize(("write", "name"), [(write_zip, "a.zip"), (write_tar, "a.tar.gz")])
def test_an_archive_comes_back_as_it_was_or_is_refused(write, name):
    for chance in seeds(25):
        for folder in ("in", "ours", "theirs"):
            remove(Path(folder))
        write(random_folder(Path("in"), chance), Path(name))
        unpack(Path(name), Path("ours"))
        assert described(Path("ours")) == described(Path("in"))
        shutil.unpack_archive(name, "theirs")
        assert {file.read_bytes() for file in files_under(Path("theirs"))} >= {
            f.read_bytes() for f in files_under(Path("in"))
        }
        original = Path(name).read_bytes()
        write(Path("ours"), Path(name))
        assert Path(name).read_bytes() == original
        for _ in range(12):
            Path(name).write_bytes(mutated(original, chance))
            remove(Path("ours"))
            with suppress(BadInput):
                unpack(Path(name), Path("ours"))
        assert {path.name for path in Path().iterdir()} <= {"in", "ours", "theirs", name}
