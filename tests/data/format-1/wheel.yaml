# Stored with its lock, as a user would. Neither may ever need a change.
extends: cpu-wheel
target: [linux-x86_64, rpi4, windows-x64]
runtime: {pip: onnxruntime==1.23.2}
