"""Prepares the process for the app. Written by ortbuild; its settings are at the end."""

import os
import sys

_CERTIFICATES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def prepare(telemetry: bool, own_python: bool) -> None:
    if not telemetry:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if own_python and os.name != "nt":
        # A relocated Python looks for these where it was built.
        for bundle in filter(os.path.exists, _CERTIFICATES):
            os.environ.setdefault("SSL_CERT_FILE", bundle)
        os.environ.setdefault("PYTHONTZPATH", "/usr/share/zoneinfo")
        os.environ.setdefault("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo")


def check_imports(statements: "list[str]", own_statements: "list[str]") -> None:
    """Make the imports that the app makes at its start, and exit.

    The app's own modules may stop for want of a camera or a setting. That is no fault of the bundle.
    """
    del sys.argv[1:]
    for statement in statements:
        exec(statement, {"sys": sys})
    for statement in own_statements:
        try:
            exec(statement, {})
        except (ImportError, AttributeError, NameError, SyntaxError):
            raise
        except (Exception, SystemExit) as error:
            print(f"ortbuild: the app's own code stopped with {error!a}", file=sys.stderr)
    sys.exit(0)


def check_window(toolkit: str) -> None:
    """Show an empty window, and exit. The toolkit is named by a string, so that PyInstaller does not bundle both."""
    if toolkit == "tk":
        root = __import__("tkinter").Tk()
        root.wait_visibility()
        root.destroy()
    else:
        gui = __import__("PySide6.QtGui").QtGui
        application = gui.QGuiApplication([])
        window = gui.QWindow()
        window.show()
        application.processEvents()
    sys.exit(0)
