"""YAML's merges, aliases and nulls, and values that could be taken for something else."""

import re
from pathlib import Path

import pytest

from ortbuild import load_recipe, yamlfile
from ortbuild.errors import BadInput

PIP = "runtime: {pip: onnxruntime}\n"


def load(text, *settings):
    Path("r.yaml").write_text(text, encoding="utf-8")
    return load_recipe("r.yaml", settings)


def test_a_list_of_mappings_is_merged():
    text = "target:\n- &a {base: rpi4, glibc: 2.31}\n- &b {base: rpi5, python: 3.13}\n- {<<: [*a, *b], name: both}"
    merged = load(PIP + text).targets[2]
    assert (merged.name, merged.cpu, merged.glibc, merged.python) == ("both", "cortex-a72", "2.31", "3.13")


def test_a_mappings_own_keys_win_and_then_those_of_the_first_that_is_merged():
    text = "a: &a {x: a, y: a}\nb: &b {x: b, y: b, z: b}\nc: {x: c, <<: [*a, *b]}"
    assert yamlfile.parse(text, "text", Path())["c"] == {"x": "c", "y": "a", "z": "b"}


@pytest.mark.parametrize("value", ["word", "[{strip: false}, word]", ""])
def test_only_mappings_are_merged(value):
    with pytest.raises(BadInput, match=r"r\.yaml:2: `<<` merges mappings only"):
        load(f"{PIP}<<: {value}")


@pytest.mark.parametrize("repeated", ["*a", "{*a : x}", "{<<: *m}"], ids=["value", "key", "merge"])
def test_aliases_of_a_long_text_are_refused(repeated):
    text = f"wheel: &m {{name: &a {'x' * 100_000}}}\nmodels: [{', '.join([repeated] * 20)}]"
    with pytest.raises(BadInput, match="more than 1,000,000 characters"):
        load(PIP + text)


def test_a_flood_of_mistakes_makes_a_short_message():
    keys = "".join(f"key{number}: x\n" for number in range(2000))
    with pytest.raises(BadInput, match="and 1,951 more") as error:
        load(f"{PIP}python: {'x' * 50_000}\n{keys}")
    assert len(error.value.message) < 30_000


def test_null_is_text_in_a_list_and_as_a_key():
    recipe = load(
        "runtime: {source: {version: 1.21, args: [--a, NULL], defines: {NULL: 1}}}\n"
        "bundle:\n  entry: app:main\n  test:\n  - --name\n  - null\n  -\n  - ~\n  - ''"
    )
    assert recipe.bundle.test == ("--name", "null", "~", "")
    assert (recipe.runtime.source.args, recipe.runtime.source.defines) == (("--a", "NULL"), {"NULL": "1"})


def test_null_still_resets_a_key():
    assert load(f"{PIP}bundle: {{entry: app:main, test: [a]}}", "bundle.test=null").bundle.test is None


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("1.23.2", "onnxruntime==1.23.2"),
        ("v1.20", "onnxruntime==1.20"),
        ("1.23.*", "onnxruntime==1.23.*"),
        ("==1.23.2", "onnxruntime==1.23.2"),
        ("'>=1.20'", "onnxruntime>=1.20"),
        ("onnxruntime-gpu", "onnxruntime-gpu"),
    ],
)
def test_a_version_alone_is_that_of_onnxruntime(written, meant):
    assert load(f"runtime:\n  pip: {written}").runtime.pip == meant


@pytest.mark.parametrize(
    ("setting", "advice"),
    [
        ("runtime.pip=onnxruntime-1.23.2", "Write onnxruntime==1.23.2"),
        ("runtime.pip=onnxruntime.tar.gz", "is not a wheel"),
        ("verify.reference=1.23.2", "Write NAME==1.23.2"),
        ("bundle.requirements=[numpy, 1.26]", "Write NAME==1.26"),
        ("bundle.requirements=requirements.lock", "write `-r requirements.lock`"),
        ("bundle.requirements=pyproject.toml", "write `-r pyproject.toml`"),
    ],
)
def test_a_version_or_a_file_is_not_taken_for_a_package(setting, advice):
    with pytest.raises(BadInput, match=re.escape(advice)):
        load(f"{PIP}bundle: {{entry: app:main}}", setting)


def test_packages_with_dots_and_digits_in_their_names_are_accepted():
    names = ("ruamel.yaml", "2captcha-python", "nvidia-cudnn-cu12", "requirements-parser", "zc.lockfile")
    assert load(f"{PIP}bundle: {{entry: app:main, requirements: [{', '.join(names)}]}}").bundle.requirements == names


def test_a_wildcard_skips_environments_hidden_folders_and_outputs_unless_they_are_named(monkeypatch):
    monkeypatch.setenv("ORTBUILD_CACHE_DIR", "cache")
    own = ["a.onnx", "models/env/b.onnx"]
    others = [".venv/lib/site-packages/p/c.onnx", "env/d.onnx", "conda/e.onnx", "out/r/host/f.onnx", "cache/g.onnx"]
    signs = [".venv/pyvenv.cfg", "env/pyvenv.cfg", "conda/conda-meta/history"]
    signs += [f"out/r/host/{name}" for name in ("manifest.json", "SHA256SUMS", "sbom.cdx.json")]
    for name in (*own, *others, *signs, ".git/h.onnx", "node_modules/i.onnx"):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()

    def matched(pattern):
        return [path.relative_to(Path.cwd()).as_posix() for path in load(f"{PIP}models: '{pattern}'").models]

    assert matched("**/*.onnx") == own
    assert matched(".venv/**/*.onnx") == others[:1]
