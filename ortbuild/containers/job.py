"""What passes between ortbuild outside a container and ortbuild inside."""

import json
import logging
import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypeVar

from pydantic import TypeAdapter

from ortbuild.errors import BadInput, BuildFailed, OrtbuildError
from ortbuild.inputs.fetcher import Fetcher, Pins
from ortbuild.progress import log

RESULT_FILE = "result.json"
_ERROR_FILE = "error.json"
_RECORD = "ortbuild-log: "
Result = TypeVar("Result")


class Request(Protocol):
    """The work for one Python."""

    @property
    def python(self) -> str: ...

    @property
    def folder(self) -> Path:
        """In the cache, so that both sides see it. The outcome is written there."""


Task = Callable[[Fetcher, Any], Result]
"""A module's function that works off one request."""


@dataclass(frozen=True)
class Job:
    task: Task[Any]
    requests: Mapping[str, Request]
    """By Python version."""
    store: Path
    pins: Mapping[str, Pins]
    relays: dict[int, Path]
    """Ports on loopback, and the socket files behind them."""

    def save(self, file: Path) -> None:
        """A pickle, since the same code reads it. What comes back is JSON, since the image is not trusted."""
        file.write_bytes(pickle.dumps(self))


def save_result(request: Request, result: object) -> None:
    (request.folder / RESULT_FILE).write_bytes(TypeAdapter(type(result)).dump_json(result))


def save_error(request: Request, error: OrtbuildError) -> None:
    (request.folder / _ERROR_FILE).write_text(json.dumps([error.exit_code, error.message, error.fix]))


def read_result(request: Request, result_type: type[Result]) -> Result | None:
    """None if the worker never got that far. Raises what was raised inside."""
    error_file = request.folder / _ERROR_FILE
    if error_file.exists():
        exit_code, message, fix = json.loads(error_file.read_bytes())
        error_type = BadInput if exit_code == BadInput.exit_code else BuildFailed
        raise error_type(message, fix)
    result_file = request.folder / RESULT_FILE
    if not result_file.exists():
        return None
    return TypeAdapter(result_type).validate_json(result_file.read_bytes())


class RecordPrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(_RECORD + json.dumps([record.levelno, record.getMessage(), hasattr(record, "transient")]), flush=True)


def replay(line: str) -> bool:
    """Log here what RecordPrinter printed inside. False for any other line."""
    if not line.startswith(_RECORD):
        return False
    level, message, transient = json.loads(line.removeprefix(_RECORD))
    log.log(level, "%s", message, extra={"transient": True} if transient else None)
    return True
