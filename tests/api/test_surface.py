"""A program that was written against a release keeps working. Facts may be added, and never taken away."""

from pathlib import Path

import pytest
from support.wheels import ORT, published
from surface import output_facts, static_facts

RELEASED = set((Path(__file__).parents[1] / "data/released/surface.txt").read_text().splitlines())
OUTPUTS = {fact for fact in RELEASED if fact.startswith(("json ", "result ", "output "))}


def test_functions_flags_keys_names_and_finding_codes():
    assert sorted(RELEASED - OUTPUTS - static_facts()) == []


@pytest.mark.needs("linux")
def test_the_json_of_every_command_and_the_results_of_every_function(venv):
    python = venv("--no-deps", published(ORT), "numpy")
    assert sorted(OUTPUTS - set(output_facts(python))) == []
