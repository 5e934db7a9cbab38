description: The example classifier as an app for 32-bit Pi OS, on the system's Python
extends: rpi-armv7
outputs: []
bundle:
  name: classify
  entry: ../examples/classifier/main.py
  requirements: [pillow]
  files: [../examples/classifier/labels.txt]
  test: [--self-test]
