#pragma once

#include <string>

#include "app/options.h"

namespace lehmer {

/// What `-status` prints: every queue in the working folder, and tests that have saves but are in
/// no queue. It changes no file, so it is safe beside a running test.
std::string describe_status(const Options& options);

}  // namespace lehmer
