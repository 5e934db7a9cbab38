"""Keeps credentials out of messages, logs and reports."""

import os
import re

# An ssh address with only a user's name holds no secret.
_LOGIN = re.compile(r"(?<=://)(?:(?<!ssh://)[^/\s]+|[^/\s:]*:[^/\s]*)@")
_QUERY = re.compile(r"(://[^\s?]+\?)[^\s'\"]*[^\s'\".,:;]")
_SECRET_NAME = re.compile(r"TOKEN|SECRET|PASSW|CREDENTIAL|(API|ACCESS|PRIVATE)_?KEY", re.IGNORECASE)
_SHORTEST_SECRET = 8


def redact(text: str) -> str:
    """Hide the login and the query of any URL, and the value of any variable that is named like a secret."""
    for name in filter(_SECRET_NAME.search, os.environ):
        if len(value := os.environ[name]) >= _SHORTEST_SECRET:
            text = text.replace(value, "***")
    return _QUERY.sub(r"\1***", _LOGIN.sub("***@", text))
