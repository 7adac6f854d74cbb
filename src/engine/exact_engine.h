#pragma once

#include <memory>

#include "engine/engine.h"

namespace lehmer {

/// An engine on GMP's integers. It shares no code with the transforms, so it is their reference.
std::unique_ptr<Engine> make_exact_engine(Exponent p, int registers);

}  // namespace lehmer
