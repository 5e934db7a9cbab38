namespace onnxruntime {
int own_flags() { return OWN * 1000; }
}
