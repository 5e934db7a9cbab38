runtime:
  pip: onnxruntime==1.32.0
outputs: []
bundle: {name: ocr, entry: main.py, requirements: rapidocr==3.10.0, test: []}
