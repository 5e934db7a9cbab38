"""Prepares the process for the app. Written by ortbuild; its settings are at the end."""

import os
import sys

_CERTIFICATES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def prepare(telemetry: bool, own_python: bool, imports: "list[str]") -> None:
    if not telemetry:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if own_python and os.name != "nt":
        # A relocated Python looks for these where it was built.
        for bundle in filter(os.path.exists, _CERTIFICATES):
            os.environ.setdefault("SSL_CERT_FILE", bundle)
        os.environ.setdefault("PYTHONTZPATH", "/usr/share/zoneinfo")
        os.environ.setdefault("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo")
    if sys.argv[1:] == ["--ortbuild-check-imports"]:
        for module in imports:
            __import__(module)
        sys.exit(0)
