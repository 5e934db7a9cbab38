"""The CPU provider, which every build has."""

from ortbuild.providers.base import Provider

PROVIDER = Provider(
    name="cpu",
    ort_name="CPUExecutionProvider",
    cross_compiles=lambda target, builder: True,
)
