"""`repair`, `index`, `init` and `lock` replace their own earlier results, and no other file."""

import itertools
import shutil
from functools import partial
from pathlib import Path

import pytest
from support.folders import names_in, read_files, write_files
from support.kills import killed_at
from support.wheels import make_wheel

from ortbuild.errors import BadInput
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.output.publish import publish_repaired
from ortbuild.pipeline.lockfile import write_lock
from ortbuild.recipe import load_recipe
from ortbuild.store import Store
from ortbuild.tools.index.update import update_index

pytestmark = [pytest.mark.usefixtures("own_cache"), pytest.mark.needs("linux")]
WHEEL = "demo-1.0-py3-none-any.whl"
any_artifact = pytest.mark.parametrize("name", ["app", "app.zip", "app.tar.gz", WHEEL])


@pytest.fixture
def repair(cli):
    def run(name, text, *options, expect=0):
        """Make an artifact whose one file has this text, and repair it into `out`."""
        write_files("app", {"main.py": text})
        shutil.make_archive("app", "zip", base_dir="app")
        shutil.make_archive("app", "gztar", base_dir="app")
        demo_wheel(text)
        return cli("repair", name, "--target=linux-x86_64", "--out=out", *options, expect=expect)

    return run


def demo_wheel(text="ok = 1", folder=Path()):
    folder.mkdir(parents=True, exist_ok=True)
    return make_wheel({"main.py": text.encode()}, "py3-none-any", folder=folder)


def file_of(name):
    return "app/main.py" if name == "app" else name


@any_artifact
def test_repair_replaces_its_own_result_whatever_the_cache(repair, name, monkeypatch):
    repair(name, "first")
    first = read_files("out")[file_of(name)]
    monkeypatch.setenv("ORTBUILD_CACHE_DIR", "other cache")

    repair(name, "second")

    assert read_files("out")[file_of(name)] != first
    assert names_in("out") == [f".{name}.ortbuild.json", name]


@any_artifact
def test_repair_refuses_a_file_that_it_did_not_write(repair, name):
    mine = {file_of(name): "mine"}
    write_files("out", mine)

    assert file_of(name) in repair(name, "first", expect=2).err
    assert read_files("out") == mine


@any_artifact
def test_repair_refuses_its_result_once_that_is_signed(repair, name):
    repair(name, "first")
    write_files("out", {file_of(name): "signed"})

    assert "would lose" in repair(name, "first", expect=2).err
    assert read_files("out")[file_of(name)] == "signed"


@any_artifact
def test_repair_needs_no_receipt_to_write_the_same_again(repair, name):
    repair(name, "first")
    before = read_files("out")[file_of(name)]
    Path("out", f".{name}.ortbuild.json").unlink()

    repair(name, "first")

    assert read_files("out")[file_of(name)] == before


def test_repair_drops_what_its_input_no_longer_has(repair):
    write_files("app", {"old/gone.py": "old"})
    Path("app/logs").mkdir()
    repair("app", "first")
    write_files("out/app", {"__pycache__/main.cpython-311.pyc": "from a run"})
    shutil.rmtree("app")

    repair("app", "second")

    assert names_in("out/app") == ["main.py"]
    assert names_in("out") == [".app.ortbuild.json", "app"]


@any_artifact
@pytest.mark.parametrize("link", ["folder", "artifact"])
def test_repair_never_reaches_its_input_through_a_link(repair, name, link):
    if link == "folder":
        Path("out").symlink_to(".")
    else:
        Path("out").mkdir()
        Path("out", name).symlink_to(f"../{name}")

    assert "would replace" in repair(name, "first", expect=2).err


def test_repair_does_not_replace_the_libraries_that_it_reads(repair):
    repair("app", "first")
    assert "would replace out/app" in repair("app", "second", "--lib-path=out/app", expect=2).err


def test_repair_refuses_a_cache_inside_its_input(repair, monkeypatch):
    monkeypatch.setenv("ORTBUILD_CACHE_DIR", "app/cache")
    assert "ORTBUILD_CACHE_DIR" in repair("app", "first", expect=2).err
    assert names_in("app") == ["main.py"]


def test_a_repaired_folder_goes_where_a_link_points(repair, other_disk):
    (other_disk / "deployed").mkdir()
    Path("out").mkdir()
    Path("out/app").symlink_to(other_disk / "deployed")

    repair("app", "first")
    repair("app", "second")

    assert Path("out/app").is_symlink()
    assert read_files(other_disk / "deployed") == {"main.py": "second"}


@pytest.mark.parametrize("name", ["app", "app.zip"])
def test_a_repair_that_is_killed_at_any_step_can_be_run_again(name):
    def publish(text, out):
        finished = write_files(f"{out}-{text}", {file_of(name): text}) / name
        publish_repaired(Store(), finished, Path(out, name))

    for step in itertools.count():
        out = str(step)
        publish("old", out)
        was_killed = killed_at(step, partial(publish, "new", out))

        Store().recover_outputs()
        assert read_files(out)[file_of(name)] in ("old", "new")
        publish("newer", out)
        assert read_files(out)[file_of(name)] == "newer"
        if not was_killed:
            break


@pytest.mark.parametrize("name", ["index.html", "demo/index.html", "demo", f"demo/{WHEEL}", f"demo/{WHEEL}.metadata"])
@pytest.mark.parametrize("is_broken_link", [False, True])
def test_index_refuses_a_file_that_it_did_not_write(cli, name, is_broken_link):
    write_files("site", {name: "mine"})
    if is_broken_link:
        Path("site", name).unlink()
        Path("site", name).symlink_to("nowhere")
    before = read_files("site")

    assert f"site/{name}" in cli("index", demo_wheel(), "--out=site", expect=2).err
    assert read_files("site") == before


@pytest.mark.parametrize(
    ("page", "old", "new"),
    [("index.html", "<body>", "<body><h1>Our wheels</h1>"), ("demo/index.html", '">demo', '" data-yanked="">demo')],
)
def test_index_refuses_a_page_that_was_edited(cli, page, old, new):
    cli("index", demo_wheel(), expect=0)
    write_files("index", {page: Path("index", page).read_text().replace(old, new)})
    before = read_files("index")

    assert "has been edited" in cli("index", WHEEL, expect=2).err
    assert read_files("index") == before


def test_index_leaves_the_rest_of_a_site_alone(cli):
    mine = {"downloads/index.html": "mine", "downloads/tool-1.0-py3-none-any.whl": "mine", f"demo/{WHEEL}.asc": "mine"}
    write_files("site", mine)

    cli("index", demo_wheel(), "--out=site", expect=0)
    result = cli("index", WHEEL, "--out=site", "--json", expect=0)

    assert result.json["indexes"][0]["wheels"] == [WHEEL]
    assert read_files("site").items() >= mine.items()


def test_a_wheel_that_was_deleted_from_an_index_can_be_added_anew(cli):
    cli("index", demo_wheel("first"), expect=0)
    Path("index/demo", WHEEL).unlink()

    cli("index", demo_wheel("second"), expect=0)

    assert Path("index/demo", WHEEL).read_bytes() == Path(WHEEL).read_bytes()


@pytest.mark.parametrize(("link", "below"), [("dist/r/rpi4", "."), ("dist/r", "rpi4")])
def test_index_finds_an_output_behind_a_link(cli, link, below):
    demo_wheel(folder=write_files(Path("disk", below), {"manifest.json": "{}"}))
    Path(link).parent.mkdir(parents=True)
    Path(link).symlink_to(Path("disk").absolute())

    cli("index", "--by-target", expect=0)

    assert Path("index/rpi4/demo", WHEEL).exists()


def test_an_index_that_is_killed_at_any_step_is_completed_by_the_next_run():
    wheels = [demo_wheel()]
    update_index(Store(), Path("whole"), wheels)

    for step in itertools.count():
        index = Path(str(step))
        was_killed = killed_at(step, partial(update_index, Store(), index, wheels))

        update_index(Store(), index, wheels)
        assert read_files(index) == read_files("whole")
        if not was_killed:
            break


def test_init_keeps_a_broken_link(cli):
    Path("noxfile.py").symlink_to("../shared/noxfile.py")
    assert "Kept noxfile.py" in cli("init", expect=0).out
    assert Path("noxfile.py").is_symlink()


def test_init_writes_nothing_if_a_file_is_in_the_way(cli):
    write_files(".", {".github": "mine"})
    assert ".github is a file" in cli("init", "--github=acme/ortbuild@v1", expect=2).err
    assert names_in(".") == [".github"]


@pytest.mark.parametrize("text", ["", "version = 1\n", "inputs: {}\n"])
def test_another_programs_lock_file_is_not_replaced(text):
    write_files(".", {"uv.yaml": "runtime: {pip: onnxruntime==1.23.2}", "uv.lock": text})

    with pytest.raises(BadInput, match=r"uv\.lock"):
        write_lock(load_recipe("uv.yaml"), Fetcher(Store()))
    assert Path("uv.lock").read_text() == text
