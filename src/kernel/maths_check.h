#pragma once

#include <string>
#include <vector>

#include "device.h"

namespace lehmer::kernel {

struct MathsReport {
  struct Line {
    std::string what;  ///< As "f32 rootn(725, 3)".
    double value = 0;
    double error = 0;  ///< In units of the last place.
    double bound = 0;  ///< OpenCL's.

    [[nodiscard]] bool passed() const { return error <= bound; }
  };

  /// In f32, then in f64 if the device has it.
  std::vector<Line> lines;
  /// The traits and a value, as the kernels printed them and as they should have.
  std::string printed;
  std::string expected_print;

  [[nodiscard]] bool passed() const;
  /// A line for each value, then what was printed.
  [[nodiscard]] std::string text() const;
};

/// Checks the device's maths library, traits and printf against the host. Prints nothing itself.
/// Throws DeviceError if a kernel does not build or run.
MathsReport check_maths(Device& device, ir::Maths maths = ir::Maths::kStrict);

/// Its kernel for kF32 or kF64, to compile for a device that is not here.
ir::Kernel trace_maths_check(ir::Type type, ir::Maths maths);

}  // namespace lehmer::kernel
