#include "kernel.h"
namespace onnxruntime {
int padding() { return 20; }
}
