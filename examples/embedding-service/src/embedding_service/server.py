"""POST a JSON list of sentences to /embed, and get a vector for each."""

import argparse
import json
import os
import socket
import sys
import threading
import urllib.request
from importlib import metadata, resources
from pathlib import Path

import numpy as np
import uvicorn
from fastapi import FastAPI

from embedding_service.encoder import Encoder


def create_app() -> FastAPI:
    # A bundle has its models in this folder.
    encoder = Encoder(Path(os.environ.get("ORTBUILD_APP_FOLDER", ".")))
    app = FastAPI(title="Embedding service", version=metadata.version("embedding-service"))

    @app.post("/embed")
    def embed(sentences: list[str]) -> list[list[float]]:
        return encoder.encode(sentences).tolist() if sentences else []

    return app


def self_test(app: FastAPI) -> bool:
    """Ask the real server whether the first two examples are closer to each other than to the third."""
    listener = socket.create_server(("127.0.0.1", 0))
    server = uvicorn.Server(uvicorn.Config(app, log_level="warning"))
    thread = threading.Thread(target=server.run, args=([listener],))
    thread.start()

    examples = (resources.files("embedding_service") / "examples.json").read_bytes()
    address = f"http://127.0.0.1:{listener.getsockname()[1]}/embed"
    request = urllib.request.Request(address, examples, {"Content-Type": "application/json"})
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        cat, kitten, invoice = np.array(json.load(without_proxy.open(request)))
    finally:
        server.should_exit = True
        thread.join()
    print(f"cat and kitten: {cat @ kitten:.2f}; cat and invoice: {cat @ invoice:.2f}")
    return cat @ kitten > cat @ invoice


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1", help="In a container, give 0.0.0.0.")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--self-test", action="store_true")
    arguments = parser.parse_args()
    if arguments.self_test:
        sys.exit(0 if self_test(create_app()) else 1)
    uvicorn.run(create_app(), host=arguments.host, port=arguments.port)
