#include "kernel.h"
namespace onnxruntime {
template <class T>
int Window<T>::size() { return padding(); }
template struct Window<float>;
}
