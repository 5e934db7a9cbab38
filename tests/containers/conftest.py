from dataclasses import dataclass

import pytest
from support import images, services

import docker


@dataclass
class Engine:
    address: str
    client: docker.DockerClient
    registry: str
    image: str
    digest: str


@pytest.fixture(scope="session")
def started_engine(tmp_path_factory):
    with services.docker_engine() as address, services.registry(tmp_path_factory.mktemp("registry")) as registry:
        client = docker.DockerClient(address, version="auto", timeout=600)
        image = images.import_debian(client, f"{registry}/debian")
        yield Engine(address, client, registry, image, images.push(client, image))


@pytest.fixture
def engine(started_engine, monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", started_engine.address)
    yield started_engine
    assert started_engine.client.containers.list(all=True) == []
