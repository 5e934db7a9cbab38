"""Seeded random inputs. ORTBUILD_TEST_ROUNDS multiplies their number."""

import os
import random
import shutil
import struct
from contextlib import suppress
from pathlib import Path

import pytest
import yaml
from support.machine import output_of, tool
from support.natives import MINGW, library
from support.wheels import ORT, published, unpacked

from ortbuild import load_recipe
from ortbuild.binary.archive import unpack
from ortbuild.binary.contents import read_binary
from ortbuild.binary.facts import Binary
from ortbuild.binary.fatbin import gpu_code
from ortbuild.binary.pack import write_tar, write_zip
from ortbuild.errors import BadInput
from ortbuild.files import files_under, remove
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.recipe.schema import recipe_schema
from ortbuild.targets import load_target

ROUNDS = int(os.environ.get("ORTBUILD_TEST_ROUNDS", "1"))
WORDS = ["", " ", "3.10", "ON", "-1", "1e999", "9" * 5000, "rpi4", "host", "cuda", "models", "é", "a\0b", "a" * 300]
WORDS += ["*", "**x", "[", "a/../b", "~nobody-here/x", "main.py", "a:b", "http://[", ORT, "x.whl", "\n", "12"]


def seeds(count):
    return map(random.Random, range(count * ROUNDS))


def mutated(content, chance, reach=None):
    data = bytearray(content)
    for _ in range(chance.randint(1, 8)):
        place = chance.randrange(min(reach or len(data), len(data)))
        data[place : place + 4] = chance.choice(
            [b"\xff" * 4, bytes(4), chance.randbytes(4), data[place : place + 4][::-1]]
        )
    return data[: chance.randrange(len(data))] if chance.random() < 0.2 else data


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


@pytest.mark.needs("linux", "gcc", "arm-linux-gnueabihf-gcc", MINGW)
@pytest.mark.parametrize("target", ["linux-x86_64", "rpi-armv7", "windows-x64", "macos-arm64"])
def test_a_damaged_binary_is_read_or_called_damaged(target):
    if target == "macos-arm64":
        original = next(unpacked(published("markupsafe", target), "mac").rglob("*.so"))
    else:
        compiler = {"rpi-armv7": "arm-linux-gnueabihf-gcc", "windows-x64": MINGW}.get(target, "gcc")
        original = library("a.dll", "int puts(const char*); int f(void) { return puts(0); }", "-s", compiler=compiler)
    machine, content, damaged = load_target(target), original.read_bytes(), 0
    assert read_binary(original, machine).suits(machine)
    for chance in seeds(100):
        Path("b.dll").write_bytes(mutated(content, chance, chance.choice([1500, None])))
        binary = read_binary(Path("b.dll"), machine)
        damaged += bool(binary and binary.damage)
        assert binary is None or all(isinstance(name, str) for name in binary.needed)
    assert 3 < damaged < 100 * ROUNDS


@pytest.mark.needs("linux", "nvcc", "g++")
def test_damaged_gpu_code_is_read_to_its_end():
    Path("k.cu").write_text("__global__ void k(float* x) { x[0] = 1; }")
    output_of(
        tool("nvcc"), "-fatbin", "-gencode=arch=compute_80,code=[sm_80,sm_86,compute_80]", "-o", "k.fatbin", "k.cu"
    )
    content, file = Path("k.fatbin").read_bytes() * 2, Path("damaged")
    assert len(gpu_code(Binary(Path("k.fatbin"), "elf", fatbin=(0, len(content))))) == 3
    for chance in seeds(1000):
        data = mutated(content, chance, chance.choice([100, None]))
        if chance.random() < 0.3:
            data[8:16] = struct.pack("<Q", chance.choice([0, 2**63, 2**64 - 1]))
        file.write_bytes(data)
        section = (chance.choice([0, 0, 3, 2**40]), chance.choice([len(content), 2**62]))
        assert len(gpu_code(Binary(file, "elf", fatbin=section))) <= len(data) // 48
