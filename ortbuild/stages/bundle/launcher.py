"""The launcher, and the Python code that it starts. Recipe text enters them only as Python literals."""

from pathlib import Path

from ortbuild.stages.bundle.imports import Need
from ortbuild.stages.bundle.inputs import BundleInputs
from ortbuild.stages.bundle.windows_exe import write_exe

CHECK_IMPORTS = "--ortbuild-check-imports"
SYSTEM_PACKAGES = "packages"
_TEMPLATES = Path(__file__).parent / "templates"


def prelude(inputs: BundleInputs) -> str:
    at_start = [each.module for each in inputs.settings.app.imports if each.need == Need.AT_START and each.exact]
    imports = ["onnxruntime", *at_start, *filter(None, [inputs.settings.options.entry.module])]
    call = (
        f"prepare({inputs.settings.options.telemetry}, {inputs.prefix is not None}, {list(dict.fromkeys(imports))!a})"
    )
    return f"{_template('prelude.py')}\n\n{call}\n"


def write_launcher(inputs: BundleInputs, folder: Path) -> None:
    entry, version = inputs.settings.options.entry, inputs.settings.python
    where = (inputs.settings.name, entry.script and entry.script.name, entry.module, entry.function or "")
    start = (
        f"{_template('start.py')}\n\n"
        "HOME = os.path.dirname(os.path.abspath(__file__))\n"
        f"set_up_paths(HOME, {version!a}, {None if inputs.prefix else SYSTEM_PACKAGES!a})\n\n{prelude(inputs)}"
        'if __name__ == "__main__":  # not in the workers of multiprocessing\n'
        f"    run(HOME, *{where!a})\n"
    )
    (folder / "start.py").write_text(start, encoding="ascii", newline="\n")
    launcher = folder / inputs.settings.launcher_name
    if inputs.settings.target.os == "windows":
        write_exe(launcher, inputs.settings.target, inputs.settings.options)
        return
    find = f'python="$home/python/bin/python{version}"'
    if inputs.prefix is None:
        lack = f'{{ echo "This app needs Python {version}." >&2; exit 127; }}'
        find = f"python=$(command -v python{version} || command -v python3) || {lack}"
    launcher.write_text(_template("launcher.sh").replace("@FIND_PYTHON@", find), encoding="ascii", newline="\n")
    launcher.chmod(0o755)


def _template(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="ascii")
