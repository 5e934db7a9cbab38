# Stored with its lock, as a user would. Neither may ever need a change.
extends: cpu-wheel
runtime: {pip: onnxruntime==1.23.2}
