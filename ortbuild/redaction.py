"""Keeps credentials out of messages, logs and reports."""

import os
import re

_URL_LOGIN = re.compile(
    r"""
    (?<=://)
    (?:
        (?<!ssh://) [^/\s]+     # any login, except in an ssh address, where a user name alone is no secret
      | [^/\s:]* : [^/\s]*      # a user name with a password
    )
    @
    """,
    re.VERBOSE,
)
_URL_QUERY = re.compile(
    r"""
    (?P<address> :// [^\s?]+ \? )
    [^\s'"]*
    [^\s'".,:;]                 # punctuation at the end belongs to the sentence, not to the query
    """,
    re.VERBOSE,
)
_SECRET_VARIABLE = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY", re.IGNORECASE)
_MIN_SECRET_LENGTH = 8


def redact(text: str) -> str:
    """Hide the login and the query of any URL, and the value of any variable that is named like a secret."""
    for name in os.environ:
        if _SECRET_VARIABLE.search(name):
            secret = os.environ[name]
            if len(secret) >= _MIN_SECRET_LENGTH:
                text = text.replace(secret, "***")

    text = _URL_LOGIN.sub("***@", text)
    return _URL_QUERY.sub(r"\g<address>***", text)
