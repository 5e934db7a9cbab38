"""The shipped builders' Dockerfiles. Debian stands in for the vendors' bases, and empty packages for their SDKs."""

import io
import tarfile
import tempfile
from hashlib import sha256

import pytest
from support import images
from support.machine import output_of
from support.server import serving

from ortbuild import OrtbuildError, load_recipe
from ortbuild.containers.choice import choose_placement, fetch_container
from ortbuild.inputs.fetcher import Fetcher
from ortbuild.planning.options import BuildOptions
from ortbuild.planning.resolve import make_plans
from ortbuild.store import Store

pytestmark = [pytest.mark.heavy, pytest.mark.needs("engine", "gpg", "dpkg-deb"), pytest.mark.xdist_group("engine")]
TENSORRT_VERSIONS = ["10.1.0.27-1+cuda13.0", "10.14.1.48-1+cuda12.9", "10.14.1.48-1+cuda13.0", "11.3.0.99-1+cuda13.4"]
# Each package, and the one that it needs in its own version.
TENSORRT_PACKAGES = {
    "libnvinfer-headers-dev": None,
    "libnvinfer-dev": "libnvinfer-headers-dev",
    "libnvinfer-plugin-dev": "libnvinfer-dev",
    "libnvonnxparsers-dev": "libnvinfer-dev",
}


def package(folder, name, version, needs=None):
    """Return the entry for an index of packages, and the content of the .deb file."""
    control = f"Package: {name}\nVersion: {version}\nArchitecture: all\nMaintainer: test\nDescription: test\n"
    if needs:
        control += f"Depends: {needs} (= {version})\n"
    (folder / "root/DEBIAN").mkdir(parents=True, exist_ok=True)
    (folder / "root/DEBIAN/control").write_text(control)
    output_of("dpkg-deb", "--build", folder / "root", folder / "new.deb")
    return control, (folder / "new.deb").read_bytes()


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A signed apt repository that is laid out like NVIDIA's for Jetson. Yields its address."""
    folder = tmp_path_factory.mktemp("apt")
    packages = [package(folder, "cuda-toolkit-13-2", "1"), package(folder, "libcudnn9-dev-cuda-13", "1")]
    for version in TENSORRT_VERSIONS:
        packages += [package(folder, name, version, needs) for name, needs in TENSORRT_PACKAGES.items()]

    files = {}
    index = ""
    for number, (control, content) in enumerate(packages):
        files[f"/common/{number}.deb"] = files[f"/som/{number}.deb"] = content
        index += f"{control}Filename: {number}.deb\nSize: {len(content)}\nSHA256: {sha256(content).hexdigest()}\n\n"

    index_line = f" {sha256(index.encode()).hexdigest()} {len(index)} main/binary-amd64/Packages"
    release = f"Suite: r39.2\nDate: Thu, 01 Jan 2015 00:00:00 UTC\nComponents: main\nSHA256:\n{index_line}\n"
    key, signed_release = sign(release)
    files["/jetson-ota-public.asc"] = key.encode()
    for part in ("common", "som"):
        files[f"/{part}/dists/r39.2/InRelease"] = signed_release.encode()
        files[f"/{part}/dists/r39.2/main/binary-amd64/Packages"] = index.encode()

    with serving(files) as site:
        yield site.url


def sign(text):
    """Return a new public key, and the text signed with it."""
    with tempfile.TemporaryDirectory() as home:  # the path of gpg's socket must be short
        gpg = ["gpg", "--homedir", home, "--batch", "--passphrase="]
        try:
            output_of(*gpg, "--quick-generate-key", "test", "ed25519")
            return output_of(*gpg, "--export", "--armor"), output_of(*gpg, "--clearsign", input=text)
        finally:
            output_of("gpgconf", "--homedir", home, "--kill", "gpg-agent")


def stand_in(engine, name, files, changes=None):
    """Give the engine a Debian image under a vendor's name, so that nothing is pulled."""
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode="w") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(path)
            member.size = len(text)
            member.mode = 0o755
            archive.addfile(member, io.BytesIO(text.encode()))

    container = engine.client.containers.create(engine.image, "true")
    container.put_archive("/", content.getvalue())
    container.commit(*name.rsplit(":", 1), changes=changes)
    container.remove()


def output_in(engine, settings, *command):
    """Build the image for cpu-wheel with these settings, and run a command in it."""
    (plan,) = make_plans(load_recipe("cpu-wheel", settings), BuildOptions(runner="docker"))
    image = fetch_container(Fetcher(Store()), plan, choose_placement(plan)).container.image
    return images.output_of_container(engine.client, image.id, *command)


def test_a_cuda_13_target_gets_its_base_and_its_tensorrt_for_that_cuda(engine, repository):
    sources = {"etc/apt/sources.list": f"deb [trusted=yes] {repository}/common r39.2 main\n"}
    stand_in(engine, "nvidia/cuda:13.0.2-cudnn-devel-ubuntu22.04", sources, changes="ENV CUDA_VERSION=13.0.2")

    def installed_for(tensorrt):
        settings = ["image=cuda", f"target={{base: host, cuda: '13.0', tensorrt: '{tensorrt}'}}"]
        return output_in(engine, settings, "dpkg-query", "--show", "--showformat=${Version} ", *TENSORRT_PACKAGES)

    assert installed_for("10.14").split() == ["10.14.1.48-1+cuda13.0"] * 4
    assert installed_for("10.1").split() == ["10.1.0.27-1+cuda13.0"] * 4
    with pytest.raises(OrtbuildError, match=r"(?s)no TensorRT 10\.7 for CUDA 13.*They have: 10\.1\.0\.27"):
        installed_for("10.7")


def test_jetpack_7_is_installed_from_the_signed_repository_unless_the_base_has_it(engine, repository):
    no_debian = {"etc/apt/sources.list": ""}
    stand_in(engine, "ubuntu:24.04", no_debian)
    stand_in(engine, "own/jetpack:7", no_debian | {"usr/local/cuda/bin/nvcc": ""})
    settings = ["target=jetpack7", f"image={{name: jetson, args: {{JETPACK_REPOSITORY: '{repository}'}}}}"]

    installed = output_in(engine, settings, "dpkg-query", "--show").split()
    assert {"cuda-toolkit-13-2", "libcudnn9-dev-cuda-13", *TENSORRT_PACKAGES} <= set(installed)
    assert "libnvinfer" not in output_in(engine, [*settings, "image.base=own/jetpack:7"], "dpkg-query", "--show")


def test_the_gcc_argument_becomes_the_compiler_that_cmake_and_nvcc_find(engine):
    settings = [f"image={{name: jetson, base: '{engine.image}', args: {{GCC: 11}}}}"]
    script = "for compiler in cc gcc c++ g++; do $compiler -dumpversion; done"
    assert output_in(engine, settings, "sh", "-c", script).split() == ["11"] * 4
