"""From a failed run to its likely cause."""

import re

from ortbuild.models.session import TIMEOUT, Outcome
from ortbuild.process import last_lines
from ortbuild.results import Finding

_ILLEGAL = (
    "the code uses an instruction that this CPU lacks",
    "Use a build that is made for this CPU: another release, or a source build without newer -march flags.",
)
_MEMORY = (
    "a library is damaged, or two do not fit together, as with NumPy 2 and ONNX Runtime before 1.19",
    "`ortbuild audit` finds damaged and mismatched libraries.",
)
# Numbers, since the target's signals are not this machine's. Windows reports exceptions as exit codes.
_CRASHES = {
    -4: ("SIGILL", *_ILLEGAL),
    -6: ("SIGABRT", "native code gave up", "Its last words are above."),
    -7: ("SIGBUS", "a library is truncated, or memory is accessed unaligned", _MEMORY[1]),
    -8: ("SIGFPE", "native code divided an integer by zero", "Check the inputs."),
    -9: ("SIGKILL", "the machine ran out of memory", "Free memory, or use smaller inputs."),
    -11: ("SIGSEGV", *_MEMORY),
    0xC000001D: ("an illegal instruction", *_ILLEGAL),
    0xC0000005: ("an access violation", "a DLL is damaged, or an old msvcp140.dll was loaded first", _MEMORY[1]),
}
_KNOWN_ERRORS = (
    (r"executable stack", "`ortbuild repair` clears the executable stack."),
    (r"_ARRAY_API|compiled using NumPy 1|numpy\.core\.multiarray failed", "Install numpy<2, or ORT 1.19 or later."),
    (r"version `\w+_[\d.]+' not found", "Build it on a system as old as the target."),
    (r"cannot open shared object|DLL load failed", "`ortbuild audit` names what is missing; `repair` adds it."),
    (r"Unsupported model IR version|opset \d+ is under development|Opset \d+", "Use a newer ONNX Runtime."),
    (r"No module named", "Add its package to the requirements, or take it out of `exclude_modules`."),
    (r"NOT_IMPLEMENTED|not a registered function", "This build lacks that operator. Add it to `operators`."),
)
_TELLING = re.compile(r"\[E:|EP Error|Failed to|err:module|cannot open shared|not found|Error:")


def telling_lines(log: str) -> str:
    """The loader's or the provider's own words, which reach only the log."""
    lines = [
        re.sub(r"^.*?\[[EW]:onnxruntime[^\]]*\] *", "", line) for line in log.splitlines() if _TELLING.search(line)
    ]
    return "\n".join(list(dict.fromkeys(line.strip()[:600] for line in lines))[:4])


def explain_failure(outcome: Outcome, path: str, machine: str) -> Finding:
    during = f"while {outcome.stage or 'exiting'}, on {machine}"
    if outcome.code is None:
        return Finding("run-timeout", "error", path, f"No end after {TIMEOUT} s {during}.", "Use smaller inputs.")
    if outcome.code in _CRASHES or outcome.code < 0:
        name, cause, fix = _CRASHES.get(outcome.code, (f"signal {-outcome.code}", "it was ended", "Run it again."))
        message = f"Crashed with {name} {during}. Likely cause: {cause}.\n{last_lines(outcome.log, 3)}"
        return Finding("run-crashed", "error", path, message.strip(), fix)
    detail = [outcome.error, telling_lines(outcome.log)] if outcome.error else [last_lines(outcome.log, 6)]
    message = "\n".join(filter(None, [f"Failed {during}:", *detail]))
    fixes = (fix for pattern, fix in _KNOWN_ERRORS if re.search(pattern, message + outcome.log))
    return Finding("run-failed", "error", path, message, next(fixes, "`ortbuild audit` may name the cause."))
