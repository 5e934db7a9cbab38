#include "kernel.h"
namespace onnxruntime {
ONNX_CPU_OPERATOR_KERNEL(MatMul, 300)
}
