#include "engine/host_memory.h"

#include <algorithm>
#include <fstream>
#include <string>

namespace lehmer {

std::uint64_t room_on_host(std::uint64_t total, std::uint64_t used) {
  std::ifstream linux_figures{"/proc/meminfo"};
  for (std::string word; linux_figures >> word;) {
    if (std::uint64_t kibibytes = 0; word == "MemAvailable:" && linux_figures >> kibibytes) {
      return std::min(total / 2, (used + kibibytes * 1024) / 4 * 3);
    }
  }
  return total / 2;
}

}  // namespace lehmer
