#include "engine/cpu/system.h"

#ifdef _WIN32
#include <windows.h>
#else
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>
#endif

#include <algorithm>
#include <cmath>
#include <fstream>
#include <new>
#include <set>
#include <thread>

namespace lehmer::cpu {
namespace {

constexpr std::size_t kHugePage = std::size_t{2} << 20U;
constexpr std::size_t kCautiousCacheSize = std::size_t{512} << 10U;

/// The number that a file starts with, or 0.
std::uint64_t number_in(const std::string& path) {
  std::uint64_t number = 0;
  std::ifstream{path} >> number;
  return number;
}

int hardware_threads() {
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

#ifdef _WIN32

void* map_pages(std::size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap_pages(void* memory, std::size_t /*bytes*/) { VirtualFree(memory, 0, MEM_RELEASE); }

std::uint64_t physical_memory() {
  MEMORYSTATUSEX status{};
  status.dwLength = sizeof status;
  GlobalMemoryStatusEx(&status);
  return status.ullTotalPhys;
}

#else

void* map_pages(std::size_t bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    return nullptr;
  }
#ifdef MADV_HUGEPAGE
  madvise(memory, bytes, MADV_HUGEPAGE);  // Only a hint: small pages work too.
#endif
  return memory;
}

void unmap_pages(void* memory, std::size_t bytes) { munmap(memory, bytes); }

std::uint64_t physical_memory() {
  return static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGESIZE);
}

#endif

int allowed_cores() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) {
    std::set<std::uint64_t> cores;  // Each under the number of its first hardware thread.
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &allowed)) {
        std::uint64_t first = cpu;  // Stays if the file cannot be opened.
        std::ifstream{"/sys/devices/system/cpu/cpu" + std::to_string(cpu) +
                      "/topology/thread_siblings_list"} >>
            first;
        cores.insert(first);
      }
    }
    return static_cast<int>(cores.size());
  }
#endif
  return hardware_threads();
}

}  // namespace

int usable_cores() {
  // A container may have a quota of processor time: "QUOTA PERIOD", or "max PERIOD".
  double quota = 0;
  double period = 0;
  const int cores = allowed_cores();
  if (std::ifstream{"/sys/fs/cgroup/cpu.max"} >> quota >> period && quota < cores * period) {
    return std::max(1, static_cast<int>(std::floor(quota / period)));
  }
  return cores;
}

std::uint64_t usable_memory() {
  const std::uint64_t container_limit = number_in("/sys/fs/cgroup/memory.max");
  return container_limit == 0 ? physical_memory() : std::min(container_limit, physical_memory());
}

std::size_t level2_cache_size() {
  const std::uint64_t kibibytes = number_in("/sys/devices/system/cpu/cpu0/cache/index2/size");
  return kibibytes == 0 ? kCautiousCacheSize : kibibytes << 10U;
}

std::string processor_name() {
  std::ifstream info{"/proc/cpuinfo"};
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    if (line.starts_with("model name") && colon != std::string::npos) {
      return line.substr(colon + 2);
    }
  }
  return "processor";
}

Buffer::Buffer(std::size_t count) {
  // Only whole, aligned huge pages are given. Below an eighth of one, they would be mostly waste.
  std::size_t bytes = std::max<std::size_t>(count, 1) * sizeof(double);
  const bool huge = bytes >= kHugePage / 8;
  std::size_t mapped = huge ? ((bytes + kHugePage - 1) / kHugePage + 1) * kHugePage : bytes;
  void* start = map_pages(mapped);
  if (start == nullptr) {
    throw std::bad_alloc{};
  }
  memory_ = {start, Release{mapped}};
  data_ = static_cast<double*>(huge ? std::align(kHugePage, bytes, start, mapped) : start);
}

void Buffer::Release::operator()(void* memory) const { unmap_pages(memory, bytes); }

}  // namespace lehmer::cpu
