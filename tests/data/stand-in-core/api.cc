namespace onnxruntime {
int first(), second(), third(), own_flags(), hidden_a(), hidden_b(), all_kernels();
}
using namespace onnxruntime;
extern "C" int optimizers() { return first() + second() + third() + own_flags() + hidden_a() + hidden_b(); }
extern "C" int kernels() { return all_kernels(); }
