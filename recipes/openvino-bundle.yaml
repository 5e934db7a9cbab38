description: The example classifier as an app that carries OpenVINO
extends: linux-bundle
providers: [openvino]
runtime:
  pip: onnxruntime-openvino==1.24.1
