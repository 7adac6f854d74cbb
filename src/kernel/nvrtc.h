#pragma once

#include <limits>
#include <memory>
#include <string>

#include "ir.h"

namespace lehmer::kernel {

/// NVIDIA's run-time compiler. It needs no driver, and several threads may compile at once.
class Nvrtc {
 public:
  /// Loads the first installed version that can target `architecture` (90 for sm_90) and whose
  /// major number is at most `newest_major`: a driver refuses code from a later one. Throws
  /// DeviceError with the reason if there is none.
  explicit Nvrtc(int architecture, int newest_major = std::numeric_limits<int>::max());

  /// As "13.0".
  [[nodiscard]] std::string version() const;
  /// What `compile` passes, between spaces.
  [[nodiscard]] std::string options(ir::Maths maths = ir::Maths::kStrict) const;

  struct Output {
    std::string cubin;
    std::string log;  ///< With the counts of registers and spills.
  };
  /// Throws BuildError.
  [[nodiscard]] Output compile(const std::string& source,
                               ir::Maths maths = ir::Maths::kStrict) const;

 private:
  struct Api;

  std::shared_ptr<const Api> api_;
  int architecture_;
};

}  // namespace lehmer::kernel
