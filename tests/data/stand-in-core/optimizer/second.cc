namespace onnxruntime {
// In one unit with first.cc, this would win its call.
static int helper(int) { return 20; }
int second() { return helper(0); }
}
