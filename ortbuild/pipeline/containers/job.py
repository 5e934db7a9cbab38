"""What passes between ortbuild outside a container and ortbuild inside."""

import json
import logging
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from ortbuild import errors
from ortbuild.inputs.fetcher import Pins
from ortbuild.pipeline.producing import Order, Product
from ortbuild.plan import Plan
from ortbuild.progress import log

RESULT, _ERROR = "product.json", "error.json"
_RECORD = "ortbuild-log: "


@dataclass(frozen=True)
class Job:
    plan: Plan
    orders: dict[str, Order]
    store: Path
    pins: Mapping[str, Pins]
    relays: dict[int, Path]
    """Ports on loopback, and the socket files behind them."""

    def save(self, file: Path) -> None:
        """A pickle, since the same code reads it. What comes back is JSON, since the image is not trusted."""
        file.write_bytes(pickle.dumps(self))


def save_outcome(order: Order, outcome: Product | errors.OrtbuildError) -> None:
    if isinstance(outcome, Product):
        (order.folder / RESULT).write_bytes(TypeAdapter(Product).dump_json(outcome))
    else:
        (order.folder / _ERROR).write_text(json.dumps([outcome.exit_code, outcome.message, outcome.fix]))


def outcome_of(order: Order) -> Product | None:
    """None if it never got that far. Raises what was raised inside."""
    if (order.folder / _ERROR).exists():
        code, message, fix = json.loads((order.folder / _ERROR).read_bytes())
        raise (errors.BadInput if code == errors.BadInput.exit_code else errors.BuildFailed)(message, fix)
    result = order.folder / RESULT
    return TypeAdapter(Product).validate_json(result.read_bytes()) if result.exists() else None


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
