#pragma once

#include <memory>

#include "engine/backend.h"

namespace lehmer {

/// The processor. Each engine uses up to `threads` threads of its own, fewer if its transform is
/// short; 0 means `usable_cpu_cores()`.
std::unique_ptr<Backend> make_cpu_backend(int threads);

/// The cores that this process may use, to be shared out among workers.
int usable_cpu_cores();

}  // namespace lehmer
