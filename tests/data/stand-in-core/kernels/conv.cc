#include "kernel.h"
namespace onnxruntime {
ONNX_CPU_OPERATOR_KERNEL(Conv, Window<float>::size())
}
