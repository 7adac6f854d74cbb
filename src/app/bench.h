#pragma once

#include "app/console.h"
#include "app/options.h"

namespace lehmer {

/// Times real tests with all their checks, and writes no files. Throws Failure.
void run_bench(const Options& options, Console& console);

}  // namespace lehmer
