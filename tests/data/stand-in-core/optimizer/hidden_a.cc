namespace onnxruntime {
  // Indented, so that only the compiler sees the clash.
  static const int amount = 10000;
  int hidden_a() { return amount; }
}
