#pragma once

#include <optional>
#include <stdexcept>
#include <vector>

#include "ir.h"

namespace lehmer::kernel {

/// A kernel, or a call on a device, breaks a rule that the C++ compiler cannot check.
class Misuse : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

/// A kernel reached outside an array. Only the thread pool can tell.
class OutOfRange : public Misuse {
 public:
  using Misuse::Misuse;
};

/// Records the instructions of one kernel. Kernels use it through Group, Value and Array.
class Tracer {
 public:
  explicit Tracer(ir::Header header);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;

  [[nodiscard]] const ir::Header& header() const { return kernel_.header; }
  [[nodiscard]] bool has(Feature feature) const { return header().features.has(feature); }

  ir::Id record(ir::Instruction instruction);
  ir::Place declare_parameter(ir::Parameter parameter);
  ir::Place declare_array(ir::Space space, ir::Storage storage);

  /// Opens a branch that keeps out the items beyond a launch's range; kEnd closes it. A kernel with
  /// barriers must be launched in whole groups, so there it keeps out none.
  void open_guard(ir::Id is_inside);

  /// The log that printf writes to, which is declared as a parameter at its first use.
  ir::Place log();
  std::uint32_t declare_format(std::string format);
  [[nodiscard]] const ir::Storage& private_array(ir::Place place) const {
    return kernel_.privates.at(place.number);
  }

  /// Whether all items of a group are sure to get here together.
  [[nodiscard]] bool is_converged() const { return scopes_[open_scopes_.back()].converged; }
  /// Throws Misuse unless they are.
  void require_converged(const char* what) const;

  /// The kernel, without unused values and in an order that depends only on its meaning: C++
  /// leaves the order of operands open, so the order of recording differs between compilers.
  ir::Kernel finish() &&;

 private:
  struct Scope {
    bool open = true;
    bool converged = true;
  };
  struct Facts {
    std::size_t scope = 0;
    bool uniform = true;  ///< Equal in all items of a group.
  };

  ir::Kernel kernel_;
  std::vector<Facts> facts_;
  std::vector<Scope> scopes_{Scope{}};
  std::vector<std::size_t> open_scopes_{0};
  std::optional<ir::Id> guard_;
  std::optional<ir::Place> log_;
};

}  // namespace lehmer::kernel
