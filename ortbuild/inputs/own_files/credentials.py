"""Recognizing the files and folders that hold keys or credentials."""

import codecs
import re
from pathlib import Path

_BYTES_SEARCHED = 2**20
_BYTES_THAT_TELL_TEXT = 4096

_FOLDER_NAME = re.compile(r"\.(ssh|aws|azure|gcloud|gnupg|kube|docker|oci|password-store|secrets?|credentials)")
_FILE_NAME = re.compile(
    r"""
    \.env([._-].+)? | .+\.env | \.envrc | \.flaskenv
    | [._]netrc | \.(pypirc|npmrc|pgpass|my\.cnf|s3cfg|boto|dockercfg|htpasswd|git-credentials|vault-token)
    | \.\w+_history | kubeconfig | kaggle\.json | client_secret.*\.json | id_(rsa|dsa|ecdsa|ed25519)(_sk)?
    | \.?(credentials|secrets?|passwords?|(api|secret|private)[_-]?keys?)(\.(json|ya?ml|toml|ini|cfg|conf|csv|txt))?
    | \.?((access|api|auth|hf)[_-]?)?token
    | .+\.(p12|pfx|jks|keystore|ppk|pvk|snk|kdbx|keytab|tfvars|tfstate(\.backup)?)
    """,
    re.VERBOSE,
)
_TEMPLATE_SUFFIXES = (".example", ".sample", ".template", ".dist")
_SETTINGS_SUFFIXES = ("", ".cfg", ".conf", ".ini", ".json", ".properties", ".toml", ".yaml", ".yml")

# Code that only mentions the header has no key after it. In JSON, the line ends are written as `\n`.
_PRIVATE_KEY_AS_TEXT = re.compile(
    rb"BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----?(?s:.{0,200}?)[A-Za-z0-9+/]{40}|PuTTY-User-Key-File-\d: (ssh|ecdsa)-"
)
# A sequence that starts as PKCS #8, PKCS #1, SEC 1 or PKCS #12 does, or as an encrypted PKCS #8.
_PRIVATE_KEY_AS_DER = re.compile(
    rb"(?s)\x30([\x20-\x7f]|\x81.|\x82..)"
    rb"(\x02\x01(\x00[\x30\x02]|\x01\x04|\x03\x30)|\x30.\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x05)"
)
# Each starts with plain text, which makes it far quicker to search for than one pattern for all.
_TOKENS = [
    re.compile(pattern)
    for pattern in (
        rb"AKIA(?!\w*EXAMPLE)[A-Z2-7]{16}\b",
        rb"gh[pousr]_[A-Za-z0-9]{36}",
        rb"github_pat_\w{50}",
        rb"glpat-[\w-]{20}",
        rb"hf_[A-Za-z0-9]{34}\b",
        rb"npm_[A-Za-z0-9]{36}",
        rb"pypi-AgE[\w-]{40}",
        rb"sk-(?:ant|proj|svcacct)-[\w-]{40}",
        rb"sk_live_[A-Za-z0-9]{24}",
        rb"xox[abprs]-\d{6}[\w-]{20}",
        rb"AGE-SECRET-KEY-1[A-Z0-9]{58}",
    )
]
# A value counts if it has a letter and a digit, which a label such as "Password" or a `${VARIABLE}` has not.
_SECRET_VALUE = rb"(?=[^\s\"']*\d)(?=[^\s\"']*[a-z])[\w+=!#^&*~-][\w+/=.!@#%^&*~$-]{6,}"
_SECRET_SETTING = re.compile(
    rb"(?:passw(?:or)?d|secret|(?:secret|api|access)[_-]?key|(?:access|api|auth|bot|refresh)[_-]?token)"
    rb"[\"']?[ \t]*[:=][ \t]*[\"']?" + _SECRET_VALUE
)
_LOGIN_IN_URL = re.compile(rb"://[^\s:/@]+:(?!pass(?:word)?@)[^\s/@${}<>*%][^\s/@]*@\w")


def holds_credentials(path: Path) -> bool:
    """Judge a file by its name and its content, and a folder by its name. Certificates and public keys do not count."""
    name = path.name.lower()
    if path.is_dir():
        return bool(_FOLDER_NAME.fullmatch(name)) or (name == "secrets" and not any(path.glob("*.py")))

    is_template = name.endswith(_TEMPLATE_SUFFIXES)
    if _FILE_NAME.fullmatch(name) and not is_template:
        return True

    content = _start_of(path)
    if name.endswith(".key") and not re.search(rb"BEGIN [A-Z ]*(PUBLIC KEY|CERTIFICATE)", content):
        return True
    if _PRIVATE_KEY_AS_DER.match(content) or _PRIVATE_KEY_AS_TEXT.search(content):
        return True
    if any(token.search(content) for token in _TOKENS):
        return True
    is_settings_file = path.suffix.lower() in _SETTINGS_SUFFIXES and b"\0" not in content
    return is_settings_file and bool(_SECRET_SETTING.search(content.lower()) or _LOGIN_IN_URL.search(content))


def _start_of(file: Path) -> bytes:
    """Return as much of a text as is searched, and only the header of a model, a library or a picture."""
    with file.open("rb") as stream:
        start = stream.read(_BYTES_THAT_TELL_TEXT)
        if start.startswith(codecs.BOM_UTF16_LE):  # as Windows PowerShell writes text
            return (start + stream.read(_BYTES_SEARCHED)).decode("utf-16", errors="replace").encode()
        if b"\0" in start:
            return start
        return start + stream.read(_BYTES_SEARCHED)
