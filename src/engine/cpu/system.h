#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

/// All that the CPU engine asks of the operating system.
namespace lehmer::cpu {

/// The cores that this process may use. Hardware threads of one core count once.
int usable_cores();

/// The bytes of memory that this process may use.
std::uint64_t usable_memory();

/// The bytes of one core's second-level cache, or a cautious guess.
std::size_t level2_cache_size();

std::string processor_name();

/// Zeroed doubles, aligned to a cache line, in huge pages where the system gives them.
class Buffer {
 public:
  /// Throws std::bad_alloc.
  explicit Buffer(std::size_t count);

  [[nodiscard]] double* data() { return data_; }
  [[nodiscard]] const double* data() const { return data_; }

 private:
  struct Release {
    std::size_t bytes;
    void operator()(void* memory) const;
  };

  std::unique_ptr<void, Release> memory_;
  double* data_;
};

}  // namespace lehmer::cpu
