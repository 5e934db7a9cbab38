import json

from ortbuild.output.manifest import manifest_of, read_manifest


def reopened(folder):
    """A manifest, read and written again."""
    return json.loads(json.dumps(manifest_of(read_manifest(folder))))
