runtime:
  pip: onnxruntime==1.32.0
outputs: []
bundle: {name: genai, entry: main.py, requirements: onnxruntime-genai==0.18.0, files: smollm, test: []}
