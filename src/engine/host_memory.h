#pragma once

#include <cstdint>

namespace lehmer {

/// What an engine that holds `used` of the host's `total` bytes may grow to: half of them, and
/// where the system tells what is available, no more than three quarters of that.
std::uint64_t room_on_host(std::uint64_t total, std::uint64_t used);

}  // namespace lehmer
