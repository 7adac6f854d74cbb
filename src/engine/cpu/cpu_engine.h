#pragma once

#include <memory>

#include "engine/cpu/plan.h"
#include "engine/engine.h"

namespace lehmer::cpu {

/// The two-pass transform on the processor. Throws std::bad_alloc or std::system_error if memory
/// or threads are refused.
std::unique_ptr<Engine> make_engine(Exponent p, int registers, const Plan& plan);

}  // namespace lehmer::cpu
