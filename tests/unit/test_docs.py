import re
import runpy
import shlex
from pathlib import Path

import jsonschema
import pytest
import typer
import yaml

from ortbuild import load_recipe
from ortbuild.catalog import SHIPPED, recipes_in
from ortbuild.cli import app
from ortbuild.recipe.schema import recipe_schema

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in PAGES)


@pytest.mark.parametrize("text", re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL), ids=lambda text: text[:30])
def test_each_recipe_fits_the_schema_and_loads(text):
    assert list(jsonschema.Draft202012Validator(recipe_schema()).iter_errors(yaml.safe_load(text))) == []
    for name in re.findall(r"[\w/*.-]+\.(?:onnx|npz|py|so|patch|png|txt|config)\b", text):
        file = Path("recipes", name.replace("*", "any"))
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()
    Path("recipes").mkdir(exist_ok=True)
    Path("recipes/r.yaml").write_text(text, encoding="utf-8")
    assert load_recipe("r").targets


@pytest.mark.parametrize(
    "line",
    re.findall(
        r"^ortbuild ((?:build|audit|repair|verify|doctor|fetch|cache|lock|matrix|index|init|bench) .*)", MANUAL, re.M
    ),
)
def test_each_command_parses(line):
    name, *arguments = shlex.split(line, comments=True)
    assert typer.main.get_command(app).commands[name].make_context(name, arguments).params


def test_the_page_of_keys_is_the_schemas():
    generator = runpy.run_path(str(ROOT / "docs/generate.py"))
    assert generator["PAGE"].read_text(encoding="utf-8") == generator["page"](), "run `nox -s docs`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_page_and_a_heading(page):
    for name, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        headings = re.findall(r"^#+ (.*)", (page.parent / name if name else page).read_text(encoding="utf-8"), re.M)
        assert anchor in {"", *(re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings)}, name


def test_each_nox_session_exists():
    sessions = set(re.findall(r"^def (\w+)", (ROOT / "noxfile.py").read_text(encoding="utf-8"), re.M))
    assert {name for names in re.findall(r"nox -s ([a-z]+(?: [a-z]+)*)", MANUAL) for name in names.split()} <= sessions


def test_each_shipped_recipe_is_listed():
    table = (ROOT / "docs/recipes.md").read_text(encoding="utf-8")
    assert [name for name in recipes_in(SHIPPED) if f"`{name}`" not in table] == []


def test_the_table_of_finding_codes_is_exact():
    source = "\n".join(file.read_text(encoding="utf-8") for file in ROOT.glob("ortbuild/**/*.py"))
    table = (ROOT / "docs/checks.md").read_text(encoding="utf-8").partition("## Finding codes")[2]
    documented = {code for row in re.findall(r"^\| (`.*?) \|", table, re.M) for code in re.findall(r"[a-z-]+", row)}
    assert set(re.findall(r'[Ff]inding\(\s*"([a-z-]+)"', source)) <= documented
    assert [code for code in documented if f'"{code}"' not in source] == []
