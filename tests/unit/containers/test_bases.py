"""The base image and the build arguments that a shipped builder gets for a target and a release."""

import shutil
from pathlib import Path

import pytest
import yaml

from ortbuild import load_recipe
from ortbuild.containers.base_table import base_table
from ortbuild.containers.bases import NoFittingBaseError, check_has_base, fitted_image
from ortbuild.inputs.images.fetch import base_of
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.recipe.image import BUILDERS, REFERENCE
from ortbuild.targets.compatibility import openvino_for

UBUNTU_22 = {"base": "linux-x86_64", "glibc": "2.35", "glibcxx": "3.4.30"}
UBUNTU_24 = {"base": "linux-x86_64", "glibc": "2.39", "glibcxx": "3.4.33"}
DEFAULT_CUDA = "nvidia/cuda:12.6.3-cudnn-devel-ubuntu22.04"
DEFAULT_JETPACK = "nvcr.io/nvidia/l4t-jetpack:r36.4.0"
DEFAULT_OPENVINO = "openvino/ubuntu22_dev:2024.6.0"


def plan_of(image, target, provider, version="1.23.2", **source):
    recipe = {
        "image": image,
        "target": target,
        "providers": [provider],
        "runtime": {"source": {"version": version, **source}},
    }
    Path("r.yaml").write_text(yaml.safe_dump(recipe))
    (plan,) = make_plans(load_recipe("r.yaml"), BuildOptions())
    return plan


def fitted(plan, pinned=()):
    check_has_base(plan.container.image, plan)
    image = fitted_image(plan.container.image, plan, [f"image {name}" for name in pinned])
    return base_of(image), image.args


def refusal(plan):
    with pytest.raises(NoFittingBaseError) as raised:
        fitted(plan)
    return str(raised.value)


@pytest.fixture
def patches():
    Path("fit.patch").write_text("--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n")
    return ["fit.patch"]


@pytest.mark.parametrize(
    ("stack", "tag"),
    [
        ({}, "12.6.3-cudnn"),
        ({"cuda": "12"}, "12.6.3-cudnn"),
        ({"cuda": "12", "cuda_architectures": [120]}, "12.8.1-cudnn"),
        ({"cuda": "12.2", "cudnn": "8"}, "12.2.2-cudnn8"),
        ({"cuda": "12.2", "cudnn": "9"}, "12.4.1-cudnn"),
        ({"cuda": "12.2"}, "12.4.1-cudnn"),
        ({"cuda": "12.6.77", "cudnn": "9.3"}, "12.6.3-cudnn"),
        ({"cuda": "12.7"}, "12.6.3-cudnn"),
        ({"cuda": "12.8"}, "12.8.1-cudnn"),
        ({"cuda": "13"}, "13.0.2-cudnn"),
        ({"cuda": "13.2", "cudnn": "9"}, "13.2.1-cudnn"),
    ],
)
def test_the_cuda_base_follows_the_target(stack, tag, patches):
    plan = plan_of("cuda", UBUNTU_22 | stack, "cuda", patches=patches)
    assert fitted(plan) == (f"nvidia/cuda:{tag}-devel-ubuntu22.04", {"TENSORRT": ""})


@pytest.mark.parametrize(
    ("stack", "provider", "source", "version"),
    [
        ({"cuda": "12.6", "tensorrt": "10.3"}, "tensorrt", {}, "10.3"),
        ({"cuda": "12.6"}, "tensorrt", {}, "10.7"),
        ({"cuda": "13.0"}, "tensorrt", {}, "10.14"),
        ({"cuda": "12.6"}, "cuda", {"args": ["--use_tensorrt"]}, "10.7"),
    ],
)
def test_tensorrt_follows_the_target(stack, provider, source, version):
    _base, arguments = fitted(plan_of("cuda", UBUNTU_22 | stack, provider, **source))
    assert arguments == {"TENSORRT": version}


@pytest.mark.parametrize(
    ("target", "version", "base", "arguments"),
    [
        ("jetpack5", "1.16.3", "nvcr.io/nvidia/l4t-jetpack:r35.4.1", {}),
        ("jetpack6", "1.21.0", DEFAULT_JETPACK, {}),
        ("jetpack7", "1.25.1", "ubuntu:24.04", {"JETPACK_SUITE": "r39.2", "JETPACK_CUDA": "13.2"}),
    ],
)
def test_each_jetpack_has_its_own_base(target, version, base, arguments):
    assert fitted(plan_of("jetson", target, "tensorrt", version)) == (base, arguments)


@pytest.mark.parametrize("version", ["1.18.1", "1.23.2"])
def test_a_patched_release_gets_the_newer_compiler_of_jetpack_5(version, patches):
    _base, arguments = fitted(plan_of("jetson", "jetpack5", "cuda", version, patches=patches))
    assert arguments == {"GCC": "10"}


@pytest.mark.parametrize(
    ("version", "target", "base"),
    [
        ("1.21.0", UBUNTU_22, DEFAULT_OPENVINO),
        ("1.22.0", UBUNTU_24, f"openvino/ubuntu22_runtime:{openvino_for('1.22.0')}"),
        ("1.23.2", UBUNTU_24, f"openvino/ubuntu24_runtime:{openvino_for('1.23.2')}"),
        ("1.32.0", UBUNTU_24, f"openvino/ubuntu24_runtime:{openvino_for('1.32.0')}"),
    ],
)
def test_the_openvino_base_follows_the_release_and_its_compiler(version, target, base):
    assert fitted(plan_of("openvino", target, "openvino", version)) == (base, {})


def test_the_cross_compiler_is_no_older_than_the_sysroot():
    trixie = {"base": "rpi5", "glibc": "2.41", "glibcxx": "3.4.33", "python": "3.13"}
    assert fitted(plan_of("arm-cross", trixie, "cpu")) == ("debian:trixie-slim", {})
    assert fitted(plan_of("arm-cross", "rpi4", "cpu")) == ("debian:bookworm-slim", {})


def test_a_plan_that_no_base_fits_is_refused_with_the_reason():
    assert "no base image with CUDA 14.0" in refusal(plan_of("cuda", UBUNTU_22 | {"cuda": "14.0"}, "cuda"))
    assert "which has glibc 2.28" in refusal(plan_of("cuda", {"base": "linux-x86_64", "cuda": "12.6"}, "cuda"))

    error = refusal(plan_of("openvino", UBUNTU_22, "openvino", "1.23.2"))
    assert "No older base has the GCC 13" in error
    assert "Describe a target with glibc 2.39" in error


def test_the_recipes_own_base_and_arguments_win():
    image = {"name": "cuda", "base": "example.org/cuda:14", "args": {"TENSORRT": "11.1"}}
    plan = plan_of(image, UBUNTU_22 | {"cuda": "14.0", "tensorrt": "11"}, "tensorrt", "1.28.0")
    assert fitted(plan) == ("example.org/cuda:14", {"TENSORRT": "11.1"})


def test_a_users_folder_of_the_same_name_is_left_alone():
    shutil.copytree(BUILDERS / "cuda", "cuda")
    assert fitted(plan_of("cuda", UBUNTU_22 | {"cuda": "13.0"}, "cuda")) == (DEFAULT_CUDA, {})


@pytest.mark.parametrize(
    ("image", "target", "provider", "version", "default"),
    [
        ("cuda", UBUNTU_22 | {"cuda": "12.8"}, "cuda", "1.21.0", DEFAULT_CUDA),
        ("jetson", "jetpack7", "cpu", "1.21.0", DEFAULT_JETPACK),
        ("openvino", UBUNTU_22, "openvino", "1.22.0", DEFAULT_OPENVINO),
    ],
)
def test_a_lock_that_pins_the_default_base_keeps_it_until_it_is_renewed(image, target, provider, version, default):
    plan = plan_of(image, target, provider, version)
    unlocked_base, _arguments = fitted(plan)

    assert unlocked_base != default
    assert fitted(plan, pinned=[default])[0] == default
    assert fitted(plan, pinned=[default, unlocked_base])[0] == unlocked_base


def test_a_lock_never_gives_a_target_another_major_version_of_cuda():
    base, _arguments = fitted(plan_of("cuda", UBUNTU_22 | {"cuda": "13.0"}, "cuda"), pinned=[DEFAULT_CUDA])
    assert base.startswith("nvidia/cuda:13.0")


def test_each_row_names_an_image_of_a_known_system_with_the_oldest_cuda_first():
    table = base_table()
    for bases in table.cuda_bases.values():
        assert bases == sorted(bases, key=lambda base: [int(part) for part in base.cuda.split(".")])
        assert [base for base in bases if base.system not in table.systems] == []
        assert [base for base in bases if not REFERENCE.fullmatch(base.image)] == []
