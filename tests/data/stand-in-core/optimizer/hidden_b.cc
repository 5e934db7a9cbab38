namespace onnxruntime {
  // Indented, so that only the compiler sees the clash.
  static const int amount = 200000;
  int hidden_b() { return amount; }
}
