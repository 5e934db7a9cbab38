"""Compare ortbuild's audit and repair with auditwheel's, on the published onnxruntime-gpu wheel."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from measure import BYTES_PER_MEGABYTE, ORTBUILD, check_goal, measure, side_by_side

WHEEL = "onnxruntime-gpu==1.32.0"
TARGET = "{base: linux-x86_64, cuda: 13.0, cudnn: 9, tensorrt: 10, cuda_architectures: 90}"
RUNS = 3
MAX_REPAIR_CPU_RATIO = 0.3
MAX_AUDIT_MEGABYTES = 200

AUDITWHEEL = (sys.executable, "-m", "auditwheel")
ORTBUILD_OPTIONS = ("--target", "gpu.yaml", "--provider", "cuda", "--provider", "tensorrt")
# auditwheel must be told to leave NVIDIA's libraries to the target.
AUDITWHEEL_EXCLUDES = ("--exclude", "libcu*", "--exclude", "libnv*")

# This is the least that any check of RECORD must do. `auditwheel show` does not do it.
HASH_ONLY_SCRIPT = """import hashlib, sys, zipfile
with zipfile.ZipFile(sys.argv[1]) as wheel:
    for name in wheel.namelist():
        hashlib.sha256(wheel.read(name))
"""


def download_wheel(folder: Path) -> Path:
    subprocess.run([sys.executable, "-m", "pip", "download", "-q", "--no-deps", "-d", folder, WHEEL], check=True)
    return wheel_in(folder)


def wheel_in(folder: Path) -> Path:
    (wheel,) = folder.glob("*.whl")
    return wheel


def compare_audit(wheel: Path, folder: Path) -> bool:
    run_ours = partial(measure, *ORTBUILD, "audit", wheel, *ORTBUILD_OPTIONS, cwd=folder)
    run_theirs = partial(measure, *AUDITWHEEL, "show", wheel, cwd=folder)
    run_hash_only = partial(measure, sys.executable, "-c", HASH_ONLY_SCRIPT, wheel)
    ours, theirs, hash_only = side_by_side(run_ours, run_theirs, run_hash_only, runs=RUNS)

    print(f"audit, CPU: {ours.cpu:.2f} s against {theirs.cpu:.2f}, ratio {ours.cpu / theirs.cpu:.2f}")
    memory_is_met = check_goal("audit, peak memory", ours.megabytes, MAX_AUDIT_MEGABYTES, unit="MB")
    print(f"only inflating and hashing each member: {hash_only.cpu:.2f} s, ratio {hash_only.cpu / theirs.cpu:.2f}")
    print(f"auditwheel show peaks at {theirs.megabytes:.0f} MB")
    return memory_is_met


def compare_repair(wheel: Path, folder: Path) -> bool:
    run_ours = partial(measure, *ORTBUILD, "repair", wheel, *ORTBUILD_OPTIONS, "--out", "ours", cwd=folder)
    run_theirs = partial(measure, *AUDITWHEEL, "repair", wheel, *AUDITWHEEL_EXCLUDES, "-w", "theirs", cwd=folder)
    ours, theirs = side_by_side(run_ours, run_theirs, runs=RUNS)

    our_size = wheel_in(folder / "ours").stat().st_size / BYTES_PER_MEGABYTE
    their_size = wheel_in(folder / "theirs").stat().st_size / BYTES_PER_MEGABYTE

    cpu_is_met = check_goal("repair, CPU", ours.cpu, theirs.cpu, unit="s", max_ratio=MAX_REPAIR_CPU_RATIO)
    print(f"repair peaks at {ours.megabytes:.0f} MB against {theirs.megabytes:.0f}")
    print(f"the repaired wheel is {our_size:.0f} MB against {their_size:.0f}")
    return cpu_is_met


def main() -> int:
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        wheel = download_wheel(folder)
        (folder / "gpu.yaml").write_text(TARGET)
        goals_met = [compare_audit(wheel, folder), compare_repair(wheel, folder)]
    return 0 if all(goals_met) else 1


if __name__ == "__main__":
    sys.exit(main())
