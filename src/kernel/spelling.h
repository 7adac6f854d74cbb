#pragma once

#include <array>
#include <string_view>

#include "ir.h"
#include "printer.h"

namespace lehmer::kernel {

/// How one dialect writes what the dialects do not share.
struct Spelling {
  /// By ir::Type: scalars, and the stem of the vector types.
  std::array<std::string_view, 8> types;
  std::array<std::string_view, 8> vector_stems;
  /// By ir::Space: the qualifier of a pointer.
  std::array<std::string_view, 3> spaces;
  std::string_view prelude;
  std::string_view strict_prelude;
  std::string_view fp64_prelude;
  std::string_view int64_atomics_prelude;
  /// The ir::Functions that the dialect lacks.
  std::string_view functions_prelude;
  /// For kernels traced with features. Strict OpenCL C has only `__asm`; NVRTC wants `asm`.
  std::string_view features_prelude;
  std::string_view restrict_keyword;
  /// {0} name; {1}, {2}, {3} the group's extent; {4} its items; {5} the groups per compute unit.
  std::string_view signature;
  /// {0} type; {1} name; {2} count; {3} offset in bytes.
  std::string_view local_array;
  /// {0} vector type; {1} lanes.
  std::string_view make_vector;
};

const Spelling& spelling(Dialect dialect);

/// The pattern for an operation: {0}, {1}... are its operands, {type} its type,
/// {n} and {axis} its immediate as a number and as x, y, z or w, {pointer}
/// the address it reaches and {vector} the lanes it stores. A pattern that ends in a semicolon or
/// a brace is a statement, which sets {result} itself; any other is the value. {function} is the
/// name of a function.
std::string_view pattern(ir::Op op, Dialect dialect);

/// The pattern for an atomic addition of floats. In it, {bits} is the unsigned type of their width
/// and {space} the pointer's qualifier.
std::string float_atomic_pattern(const ir::Instruction& addition, bool is_native, Dialect dialect);

std::string_view name_of(ir::Function function);

}  // namespace lehmer::kernel
