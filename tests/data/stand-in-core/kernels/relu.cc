#include "kernel.h"
namespace onnxruntime {
ONNX_CPU_OPERATOR_KERNEL(Relu, 1)
}
