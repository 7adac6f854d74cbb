#pragma once

#include <string>

#include "ir.h"

namespace lehmer::kernel {

enum class Dialect : std::uint8_t {
  kOpenCl,  ///< OpenCL C 1.2. Local arrays are static.
  kCuda,    ///< For NVRTC; see its options. Local arrays share the launch's dynamic memory.
};

/// The kernel's name in its source, kept clear of keywords and built-in functions.
std::string entry_name(const ir::Header& header);

/// The kernel's source. Equal kernels give equal text. One that reads traits goes through
/// ir::with_traits first.
std::string print(const ir::Kernel& kernel, Dialect dialect);

}  // namespace lehmer::kernel
