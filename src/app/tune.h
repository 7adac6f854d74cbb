#pragma once

#include "app/console.h"
#include "app/options.h"

namespace lehmer {

/// Finds and saves the fastest plan for the exponent of the job, or for each in the first queue.
/// Throws Failure.
void run_tune(const Options& options, Console& console);

}  // namespace lehmer
