description: The example classifier, frozen by PyInstaller for this machine
extends: linux-bundle
target: host
runtime:
  pythons: {"3.14": onnxruntime==1.24.4} # 1.23.2 has no wheel for it
bundle:
  engine: pyinstaller
