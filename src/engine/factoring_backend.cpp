#include "engine/factoring_backend.h"

#include <fmt/core.h>

#include "engine/failure.h"
#include "engine/self_test.h"

namespace lehmer {

std::unique_ptr<Engine> FactoringBackend::make_engine(const EngineRequest& request) {
  EngineRequest next = request;
  next.plain = request.plain || plain_;
  next.choice.type = type_ ? type_ : request.choice.type;
  std::unique_ptr<Engine> engine = try_request(next);
  if (!engine && !std::exchange(next.plain, true)) {
    engine = try_request(next);
  }
  const TransformType failed = failed_type_;
  for (const TransformType type : all_transform_types()) {
    if (!engine && !request.choice.type && type != failed) {
      next.choice.type = type;
      try {
        engine = try_request(next);
      } catch (const Failure&) {
        continue;  // The device lacks this type, or the type a length.
      }
    }
  }
  if (!engine) {
    throw Failure{Exit::kNoUsableDevice,
                  fmt::format("No transform can do P-1 on {}. {}", id(), reason_),
                  "Update its driver, or choose another device with -d."};
  }
  plain_ = next.plain;
  type_ = next.choice.type;
  return engine;
}

// A plan is blamed only for a fault that repeats; a single one may be the hardware's.
std::unique_ptr<Engine> FactoringBackend::try_request(const EngineRequest& request) {
  std::string plan;
  for (int trial = 0; trial < 2; ++trial) {
    auto engine = inner_.make_engine(request);
    failed_type_ = engine->transform().type;
    plan = fmt::format("{} ({})", to_string(engine->transform()), engine->plan());
    try {
      if (factoring_agrees_with_gmp(*engine)) {
        return engine;
      }
      reason_ = "Its products disagree with GMP.";
    } catch (const EngineLost& loss) {
      reason_ = loss.what();
      reason_ += reason_.ends_with('.') ? "" : ".";
    }
  }
  notify_(fmt::format("Passing over {} for P-1. {}", plan, reason_));
  return nullptr;
}

}  // namespace lehmer
