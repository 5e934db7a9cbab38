"""Published wheels get no error from the audit but those that the target's loader would raise too."""

from pathlib import Path

import pytest
from support.wheels import published

LINES = Path(__file__).parents[2].joinpath("data", "popular-wheels.txt").read_text().splitlines()
REQUIREMENTS = [line for line in LINES if not line.startswith("#")]
TARGETS = ["linux-x86_64", "linux-aarch64", "windows-x64", "macos-arm64"]

# This leaves OpenMP to the system, and a minimal one does not have it.
NEED_OPENMP = {"lightgbm"}
# These leave the C++ runtime to Windows, which does not come with it.
NEED_VC_RUNTIME = {"ctranslate2", "lightgbm", "numba", "onnxruntime-genai", "pyclipper", "pymupdf", "scikit-image"}


def every_pair():
    """Each package is a heavy test on one target, in turn, and a slow one on the other three."""
    for number, requirement in enumerate(REQUIREMENTS):
        for target in TARGETS:
            is_its_turn = target == TARGETS[number % len(TARGETS)]
            yield pytest.param(requirement, target, marks=pytest.mark.heavy if is_its_turn else pytest.mark.slow)


def true_errors(project, target):
    if target == "windows-x64":
        return {"vc-runtime-missing"} if project in NEED_VC_RUNTIME else set()
    return {"library-missing"} if project in NEED_OPENMP else set()


@pytest.mark.parametrize(("requirement", "target"), list(every_pair()))
def test_a_popular_wheel_gets_no_false_error(audit, requirement, target):
    project, _, _version = requirement.partition("==")
    result = audit(published(requirement, target), target, "--python", "3.11")
    assert result.codes() == true_errors(project, target)
    assert "symbol-missing" not in result.codes("warning")


@pytest.mark.heavy
def test_programs_whose_dynamic_table_is_past_its_segment(audit):
    """The wheel's RECORD is out of date, which is its only fault."""
    assert audit(published("sherpa-onnx==1.10.46")).codes() == {"record-mismatch"}
