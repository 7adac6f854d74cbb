// Prints the examples' kernels for a device that need not be here.
// Usage: print_examples opencl|cuda strict|relaxed native|swap WIDTH ARCHITECTURE ABI
#include <cstdio>

#include "example_kernels.h"

int main(int argc, char** argv) {
  namespace lk = lehmer::kernel;
  const std::vector<std::string> words(argv, argv + argc);
  const auto number = [&](std::size_t i) {
    return static_cast<std::uint32_t>(std::stoul(words.at(i)));
  };
  const lk::ir::Traits traits{number(4), number(5), number(6)};
  const lk::Dialect dialect = words[1] == "cuda" ? lk::Dialect::kCuda : lk::Dialect::kOpenCl;
  const lk::Maths maths = words[2] == "strict" ? lk::Maths::kStrict : lk::Maths::kRelaxed;
  const lk::Features features =
      words[3] == "native" ? lk::Features{lk::Feature::kAtomicAddF64} : lk::Features{};
  for (const lk::ir::Kernel& kernel : lk::example_kernels(maths, features)) {
    std::fputs(lk::print(lk::ir::with_traits(kernel, traits), dialect).c_str(), stdout);
  }
}
