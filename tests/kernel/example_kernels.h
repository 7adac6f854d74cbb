#pragma once

#include "../../examples/atomic_mean.h"
#include "../../examples/convolution.h"

namespace lehmer::kernel {

/// Those of the three example programs.
inline std::vector<ir::Kernel> example_kernels(Maths maths, Features features) {
  return {trace_kernel({"convolution", {32, 8}, features, 0, maths}, example::convolve),
          trace_kernel({"atomic_mean", {256}, features, 0, maths}, example::sum_planes),
          trace_maths_check(ir::Type::kF32, maths), trace_maths_check(ir::Type::kF64, maths)};
}

}  // namespace lehmer::kernel
