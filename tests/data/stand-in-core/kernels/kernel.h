#pragma once
#define ONNX_OPERATOR_KERNEL_CLASS_NAME(provider, domain, version, name) provider##_##name##_##domain##_ver##version
#define ONNX_CPU_OPERATOR_KERNEL(name, value) \
  class kCpuExecutionProvider_##name##_kOnnxDomain_ver1; \
  template <> int BuildKernelCreateInfo<kCpuExecutionProvider_##name##_kOnnxDomain_ver1>() { return value; }
namespace onnxruntime {
template <class Kernel> int BuildKernelCreateInfo();
template <class T> struct Window { static int size(); };
int padding();
}
