description: A CUDA wheel for a Jetson Orin with JetPack 6, from upstream's tag, on the board or on x86-64
extends: cpu-source
target: jetpack6
providers: [cuda]
outputs: [wheel]
