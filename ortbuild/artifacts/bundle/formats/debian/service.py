"""The systemd unit of a package, and the scripts that start and stop it."""

from collections.abc import Sequence

from ortbuild.binary.archives.tar_layout import Written

_UNIT = """[Unit]
Description={description}
After=network.target

[Service]
ExecStart={command}
Restart=on-failure
DynamicUser=yes
SupplementaryGroups=video render
StateDirectory={name}
WorkingDirectory=%S/{name}
Environment=HOME=%S/{name}
EnvironmentFile=-/etc/default/{name}

[Install]
WantedBy=multi-user.target
"""
# DPKG_ROOT is set when the package goes into another root than the running system's.
_SCRIPT = """#!/bin/sh
set -e
[ -z "${{DPKG_ROOT:-}}" ] && command -v systemctl >/dev/null || exit 0
is_running() {{ [ -d /run/systemd/system ]; }}
{body}
"""
_BODIES = {
    "postinst": """[ "$1" = configure ] || exit 0
# The GPU's devices belong to this group and to video. systemd starts no service with a group that does not exist.
getent group render >/dev/null || groupadd --system render
# An upgrade leaves it disabled if the administrator has disabled it.
if [ -z "$2" ] || [ -e /var/lib/{name}.removed ]; then systemctl enable {name}.service || true; fi
rm -f /var/lib/{name}.removed
if is_running; then
    systemctl daemon-reload
    if systemctl is-enabled --quiet {name}.service; then systemctl restart {name}.service; fi
fi""",
    "prerm": """[ "$1" = remove ] || exit 0
if is_running; then systemctl stop {name}.service || true; fi
systemctl disable {name}.service || true
touch /var/lib/{name}.removed""",
    "postrm": """if [ "$1" = purge ]; then rm -f /var/lib/{name}.removed; fi
if is_running; then systemctl daemon-reload; fi""",
}


def unit_file(name: str, description: str, command: Sequence[str]) -> str:
    """`name` is a package's, and needs no quoting."""
    program, *arguments = command
    words = [_quoted(program), *(_quoted(argument).replace("$", "$$") for argument in arguments)]
    return _UNIT.format(name=name, description=description.replace("%", "%%").rstrip("\\"), command=" ".join(words))


def _quoted(word: str) -> str:
    for special, escaped in (("\\", "\\\\"), ('"', '\\"'), ("\n", "\\n"), ("\r", "\\r"), ("%", "%%")):
        word = word.replace(special, escaped)
    return f'"{word}"'


def maintainer_scripts(name: str) -> dict[str, Written]:
    scripts = {script: _SCRIPT.format(body=body.format(name=name)) for script, body in _BODIES.items()}
    return {script: Written(text.encode(), mode=0o755) for script, text in scripts.items()}
