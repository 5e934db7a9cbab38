import re
import shlex
from pathlib import Path

import jsonschema
import pytest
import typer
import yaml

from ortbuild.cli import app
from ortbuild.recipe.schema import recipe_schema

ROOT = Path(__file__).parents[2]
MANUAL = "\n".join(page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])


@pytest.mark.parametrize("text", re.findall(r"```yaml\n(.*?)```", MANUAL, re.DOTALL), ids=lambda text: text[:30])
def test_each_recipe_fits_the_schema(text):
    assert list(jsonschema.Draft202012Validator(recipe_schema()).iter_errors(yaml.safe_load(text))) == []


@pytest.mark.parametrize(
    "line",
    re.findall(
        r"^ortbuild ((?:build|audit|repair|verify|doctor|fetch|cache|lock|matrix|index|init|bench) .*)", MANUAL, re.M
    ),
)
def test_each_command_parses(line):
    name, *arguments = shlex.split(line, comments=True)
    assert typer.main.get_command(app).commands[name].make_context(name, arguments).params


def test_the_table_of_finding_codes_is_exact():
    source = "\n".join(file.read_text(encoding="utf-8") for file in ROOT.glob("ortbuild/**/*.py"))
    table = (ROOT / "docs/checks.md").read_text(encoding="utf-8").partition("## Finding codes")[2]
    documented = {code for row in re.findall(r"^\| (`.*?) \|", table, re.M) for code in re.findall(r"[a-z-]+", row)}
    assert set(re.findall(r'[Ff]inding\(\s*"([a-z-]+)"', source)) <= documented
    assert [code for code in documented if f'"{code}"' not in source] == []
