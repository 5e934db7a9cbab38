# Stored with its lock, as a user would. Neither may ever need a change.
format_version: 1
extends: linux-bundle
runtime: {pip: onnxruntime==1.23.2}
