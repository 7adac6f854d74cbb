#pragma once

#include <optional>
#include <utility>

#include "engine/backend.h"

namespace lehmer {

/// Gives only engines whose P-1 products agree with GMP. Where they do not, or do not build, it
/// asks for the plain plan, and then for each other type. Primality tests keep their plans, and
/// never wait for these kernels. Requests are for four registers or more.
class FactoringBackend final : public Backend {
 public:
  FactoringBackend(Backend& inner, Notify notify) : inner_{inner}, notify_{std::move(notify)} {}

  [[nodiscard]] std::string id() const override { return inner_.id(); }
  [[nodiscard]] std::string name() const override { return inner_.name(); }
  std::unique_ptr<Engine> make_engine(const EngineRequest& request) override;

 private:
  std::unique_ptr<Engine> try_request(const EngineRequest& request);

  Backend& inner_;
  Notify notify_;
  bool plain_ = false;
  /// The type that takes the place of the device's own choice.
  std::optional<TransformType> type_;
  // Of the latest failure.
  TransformType failed_type_ = TransformType::kExact;
  std::string reason_;
};

}  // namespace lehmer
