description: An OpenVINO wheel for Ubuntu 22.04 and later, from upstream's tag
extends: cpu-source
target:
  base: linux-x86_64
  name: openvino2024
  glibc: 2.35
  glibcxx: 3.4.30
  cxxabi: 1.3.13
  libraries: [libopenvino*, libtbb*]
providers: [openvino]
image: openvino
outputs: [wheel]
