"""Stage: compile ONNX Runtime from source.

`settings` says what to compile, `inputs` fetches all that it takes, and `compile` runs it in a workspace.
"""
