namespace onnxruntime {
#ifndef STEP
#define STEP 300
#endif
int third() { return STEP; }
}
