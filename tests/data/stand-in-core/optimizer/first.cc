namespace onnxruntime {
#define STEP 1
static int helper(long) { return STEP; }
int first() { return helper(0); }
}
