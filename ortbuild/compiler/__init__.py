"""Compiling ONNX Runtime from source.

`settings` says what to compile, and `inputs` fetches everything that the compile reads. `workspace` lays those out in
a folder, `drivers` makes the commands, and `build` runs them. Start reading at `compile.compile_runtime`.
"""
