#pragma once

#include <memory>

#include "engine/backend.h"

namespace lehmer {

namespace cpu {
struct Machine;
}

/// The processor. Each engine uses up to `threads` threads of its own, fewer if its transform is
/// short; 0 means `usable_cpu_cores()`. Each is checked against GMP before it is handed out; an
/// instruction set that fails is skipped, and `notify` is told.
std::unique_ptr<Backend> make_cpu_backend(int threads, Notify notify = {});

/// The same with chosen instruction sets and cache size.
std::unique_ptr<Backend> make_cpu_backend(const cpu::Machine& machine, Notify notify);

/// The cores that this process may use, to be shared out among workers.
int usable_cpu_cores();

}  // namespace lehmer
