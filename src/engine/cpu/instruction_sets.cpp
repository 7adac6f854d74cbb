#include "engine/cpu/kernels.h"

namespace lehmer::cpu {

namespace baseline {
extern const Kernels kKernels;
}
namespace avx2 {
extern const Kernels kKernels;
}
namespace avx512 {
extern const Kernels kKernels;
}
namespace avx512_zen {
extern const Kernels kKernels;
}

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> sets;
#ifdef __x86_64__
  // These are the extensions that CMakeLists.txt allows the compiler.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2")) {
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
        __builtin_cpu_supports("avx512cd")) {
      sets.push_back(__builtin_cpu_is("amd") ? &avx512_zen::kKernels : &avx512::kKernels);
    }
    sets.push_back(&avx2::kKernels);
  }
#endif
  sets.push_back(&baseline::kKernels);
  return sets;
}

}  // namespace lehmer::cpu
