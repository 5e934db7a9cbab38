"""Prepares the process for the app. Written by ortbuild; its settings are at the end."""

import os
import sys

_CERTIFICATES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
)


def prepare(name: str, providers: str, telemetry: bool, own_python: bool) -> None:
    os.environ["ORTBUILD_PROVIDERS"] = providers
    if hasattr(sys, "_MEIPASS"):
        os.environ["ORTBUILD_APP_FOLDER"] = sys._MEIPASS
    if os.name != "nt":
        provide_home(name)
    if not telemetry:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    if own_python and os.name != "nt":
        # A relocated Python looks for these where it was built.
        for bundle in filter(os.path.exists, _CERTIFICATES):
            os.environ.setdefault("SSL_CERT_FILE", bundle)
        os.environ.setdefault("PYTHONTZPATH", "/usr/share/zoneinfo")
        os.environ.setdefault("TERMINFO_DIRS", "/etc/terminfo:/lib/terminfo:/usr/share/terminfo")


def provide_home(name: str) -> None:
    """A service's user or a container's may have no home folder, and many libraries keep a cache there."""
    home = os.path.expanduser("~")
    if home not in ("/", "~") and (os.path.isdir(home) or os.access(os.path.dirname(home), os.W_OK)):
        return

    folder = os.path.join(os.environ.get("TMPDIR") or "/tmp", f"{name}-home-{os.geteuid()}")
    try:
        os.makedirs(folder, 0o700, exist_ok=True)
        status = os.lstat(folder)
        if status.st_uid != os.geteuid() or status.st_mode & 0o077:  # another user has made it, or can write to it
            import tempfile

            folder = tempfile.mkdtemp(prefix=f"{name}-home-")
    except OSError:
        return
    os.environ["HOME"] = folder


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
        gui = __import__(f"{toolkit}.QtGui").QtGui
        application = gui.QGuiApplication([])
        window = gui.QWindow()
        window.show()
        application.processEvents()
    sys.exit(0)
