// spacy_nsr._native, and the choice of instruction sets.
#include "arrays.hpp"

namespace nsr {
namespace {

// The instruction sets that both the processor and the operating system support, fastest last.
py::dict supported_kernels() {
  py::dict kernels;
#ifdef NSR_EMULATE_AVX512
  kernels["avx512-emulated"] = InstructionSet{&avx512::kCrfKernels, &avx512::kNnKernels, false};
#endif
  kernels["portable"] = InstructionSet{&portable::kCrfKernels, &portable::kNnKernels, false};
#ifdef NSR_X86
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma")) return kernels;
  kernels["avx2"] = InstructionSet{&avx2::kCrfKernels, &avx2::kNnKernels, false};
#ifndef NSR_EMULATE_AVX512
  if (!__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512bw")) return kernels;
  kernels["avx512"] = InstructionSet{&avx512::kCrfKernels, &avx512::kNnKernels, false};
  if (!__builtin_cpu_supports("avx512vnni")) return kernels;
  kernels["avx512-vnni"] = InstructionSet{&avx512::kCrfKernels, &avx512::kNnKernels, true};
#endif
#endif
  return kernels;
}

}  // namespace
}  // namespace nsr

PYBIND11_MODULE(_native, module) {
  using namespace nsr;
  py::class_<InstructionSet> kernels(module, "Kernels");
  bind_crf(module, kernels);
  bind_lstm(kernels);
  bind_batch(module);
  bind_engine(module);
  module.attr("supported") = supported_kernels();
#ifdef NSR_X86
  module.attr("has_integer_products") = true;
#else
  module.attr("has_integer_products") = false;  // simd/integers.hpp only emulates them.
#endif
}
