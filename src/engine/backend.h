#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "engine/engine.h"

namespace lehmer {

struct EngineRequest {
  Exponent exponent = 0;
  int registers = 1;
  /// What the user fixed. It is never replaced: a choice that cannot work is a Failure.
  TransformChoice choice{};
  /// The length must exceed this. Set to a length that proved too short.
  std::uint32_t longer_than = 0;
  /// Use only the plainest plan: no waiting across groups, no device features.
  bool plain = false;
  /// It is for P-1, and has four registers or more. Tests never wait for P-1's kernels, and keep
  /// their plans when those fail.
  bool factoring = false;
};

/// Receives one line for the user, such as the reason why a plan was skipped.
using Notify = std::function<void(const std::string&)>;

/// A device that makes engines. It must outlive them.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  /// As `-d` takes it: "cpu", "cuda:0" or "opencl:1".
  [[nodiscard]] virtual std::string id() const = 0;
  /// The maker's name for the device.
  [[nodiscard]] virtual std::string name() const = 0;

  /// Plans and builds an engine. Throws Failure: kBadInput if the request cannot be met on any
  /// device, kNoUsableDevice if it cannot be met on this one; CannotFactor if only P-1 cannot.
  virtual std::unique_ptr<Engine> make_engine(const EngineRequest& request) = 0;
};

}  // namespace lehmer
