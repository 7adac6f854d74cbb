#include "spelling.h"

#include <algorithm>

#include "tracer.h"

namespace lehmer::kernel {
namespace {

using ir::Op;

constexpr Spelling kOpenCl{
    .types = {"void", "bool", "int", "uint", "long", "ulong", "float", "double"},
    .vector_stems = {"", "", "int", "uint", "long", "ulong", "float", "double"},
    .spaces = {"__global ", "__local ", ""},
    .prelude = "",
    .strict_prelude = "#pragma OPENCL FP_CONTRACT OFF\n",
    .fp64_prelude = "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
    .int64_atomics_prelude = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n",
    .functions_prelude = "",
    .features_prelude = "#define asm __asm\n",
    .restrict_keyword = "restrict",
    .signature = "__kernel __attribute__((reqd_work_group_size({1}, {2}, {3})))\nvoid {0}",
    .local_array = "__local {0} {1}[{2}] __attribute__((aligned(16)));",
    .make_vector = "({0})({1})",
};

constexpr Spelling kCuda{
    .types = {"void", "bool", "int", "unsigned", "long long", "unsigned long long", "float",
              "double"},
    .vector_stems = {"", "", "int", "uint", "longlong", "ulonglong", "float", "double"},
    .spaces = {"", "", ""},
    .prelude =
        "extern __shared__ __align__(16) char local_memory[];\n"
        "template <class To, class From> __device__ __forceinline__ To bit_cast(From from) {\n"
        "  To to;\n"
        "  memcpy(&to, &from, sizeof to);\n"
        "  return to;\n"
        "}\n",
    .strict_prelude = "",
    .fp64_prelude = "",
    .int64_atomics_prelude = "",
    // y log x is NaN just where powr must be. In rootn, `lost` is what rounding took from 1/n,
    // which would cost up to 236 ulp.
    .functions_prelude =
        "template <class T> __device__ T powr(T x, T y) {\n"
        "  const T exponent = y * log(x);\n"
        "  return isnan(exponent) ? exponent : pow(fabs(x), y);\n"
        "}\n"
        "template <class T> __device__ T rootn(T x, int n) {\n"
        "  if (n == 0 || (x < 0 && n % 2 == 0)) return bit_cast<float>(0x7fc00000);\n"
        "  const double size = fabs((double)x), inverse = 1.0 / n;\n"
        "  const double lost = fma(-inverse, (double)n, 1.0) / n;\n"
        "  double root = pow(size, inverse);\n"
        "  if (root > 0 && isfinite(root)) root = fma(root, lost * log(size), root);\n"
        "  return n % 2 == 0 ? root : copysign(root, (double)x);\n"
        "}\n",
    .features_prelude = "",
    .restrict_keyword = "__restrict__",
    .signature = "extern \"C\" __global__ __launch_bounds__({4}, {5})\nvoid {0}",
    .local_array = "{0}* const {1} = ({0}*)(local_memory + {3});",
    .make_vector = "make_{0}({1})",
};

struct Row {
  Op op;
  std::string_view opencl;
  std::string_view cuda{};  ///< Empty where it is the same.
};

// Features are written in PTX, which NVIDIA's OpenCL compiler takes as well as its CUDA one.
constexpr std::array kRows{
    Row{Op::kParameter, "p{n}"},
    Row{Op::kLocalId, "(uint)get_local_id({n})", "threadIdx.{axis}"},
    Row{Op::kGroupId, "(uint)get_group_id({n})", "blockIdx.{axis}"},
    Row{Op::kGroupCount, "(uint)get_num_groups({n})", "gridDim.{axis}"},
    Row{Op::kAdd, "{0} + {1}"},
    Row{Op::kSubtract, "{0} - {1}"},
    Row{Op::kMultiply, "{0} * {1}"},
    Row{Op::kDivide, "{0} / {1}"},
    Row{Op::kRemainder, "{0} % {1}"},
    Row{Op::kNegate, "-{0}"},
    Row{Op::kMin, "min({0}, {1})"},
    Row{Op::kMax, "max({0}, {1})"},
    Row{Op::kFma, "fma({0}, {1}, {2})"},
    Row{Op::kMultiplyHigh, "mul_hi({0}, {1})", "__umul64hi({0}, {1})"},
    Row{Op::kAnd, "{0} & {1}"},
    Row{Op::kOr, "{0} | {1}"},
    Row{Op::kXor, "{0} ^ {1}"},
    Row{Op::kNot, "!{0}"},
    Row{Op::kShiftLeft, "{0} << {1}"},
    Row{Op::kShiftRight, "{0} >> {1}"},
    Row{Op::kSignExtend,
        R"(asm("szext.clamp.s32 %0, %1, %2;" : "=r"({result}) : "r"({0}), "r"({1}));)"},
    // ptxas makes one instruction of this pair, but would split a chain of mad.wide into sums.
    Row{Op::kMultiplyAddWide,
        R"(asm("{{.reg .b32 l, h; mov.b64 {{l, h}}, %3; mad.lo.cc.{half} l, %1, %2, l; )"
        R"(madc.hi.{half} h, %1, %2, h; mov.b64 %0, {{l, h}};}}" : )"
        R"("=l"({result}) : "r"({0}), "r"({1}), "l"({2}));)"},
    Row{Op::kEqual, "{0} == {1}"},
    Row{Op::kNotEqual, "{0} != {1}"},
    Row{Op::kLess, "{0} < {1}"},
    Row{Op::kLessEqual, "{0} <= {1}"},
    Row{Op::kSelect, "{0} ? {1} : {2}"},
    Row{Op::kConvert, "({type}){0}"},
    Row{Op::kBitCast, "as_{type}({0})", "bit_cast<{type}>({0})"},
    // Compilers turn the same in shifts and masks into needless work on both halves.
    Row{Op::kHighHalf, "as_uint2({0}).y", "__double2hiint(__longlong_as_double({0}))"},
    Row{Op::kJoin, "as_ulong((uint2)({1}, {0}))",
        "__double_as_longlong(__hiloint2double({0}, {1}))"},
    Row{Op::kUnaryFunction, "{function}({0})"},
    Row{Op::kBinaryFunction, "{function}({0}, {1})"},
    Row{Op::kLane, "{0}.{axis}"},
    Row{Op::kLoad, "*{pointer}"},
    Row{Op::kCachePolicy,
        R"({{ {type} keep, drop; )"
        R"(asm("createpolicy.fractional.L2::evict_last.b64 %0, 1.0;" : "=l"(keep)); )"
        R"(asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(drop)); )"
        R"({result} = {0} ? keep : drop; }})"},
    Row{Op::kLoadCoherent, "*{pointer}"},
    Row{Op::kStore, "*{pointer} = {vector};"},
    Row{Op::kStoreCoherent, "*{pointer} = {vector};"},
    Row{Op::kPrefetch, R"(asm volatile("prefetch.global.L2 [%0];" :: "l"({pointer}));)"},
    Row{Op::kAtomicAdd, "atomic_add({pointer}, {1})", "atomicAdd({pointer}, {1})"},
    Row{Op::kAtomicMax, "atomic_max({pointer}, {1})", "atomicMax({pointer}, {1})"},
    Row{Op::kAtomicOr, "atomic_or({pointer}, {1})", "atomicOr({pointer}, {1})"},
    Row{Op::kPin, R"(asm volatile("mov.b32 %0, %1;" : "=r"({result}) : "r"({0}));)"},
    Row{Op::kShuffleUp,
        R"(asm volatile("shfl.sync.up.b32 %0, %1, 1, 0, -1;" : "=r"({result}) : "r"({0}));)",
        "__shfl_up_sync(~0u, {0}, 1)"},
    Row{Op::kBarrier, "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);", "__syncthreads();"},
    Row{Op::kSubgroupBarrier, R"(asm volatile("bar.warp.sync -1;" ::: "memory");)",
        "__syncwarp();"},
    Row{Op::kReleaseNextKernel, R"(asm volatile("griddepcontrol.launch_dependents;");)"},
    Row{Op::kAwaitPreviousKernel, R"(asm volatile("griddepcontrol.wait;" ::: "memory");)"},
    Row{Op::kIf, "if ({0}) {{"},
    Row{Op::kFor,
        R"(_Pragma("unroll 1") for ({result} = {0}; {result} < {1}; {result} += {2}) {{)"},
    Row{Op::kLoop, R"(_Pragma("unroll 1") for (;;) {{)"},
    Row{Op::kBreakUnless, "if (!{0}) break;"},
    Row{Op::kEnd, "}}"},
};

}  // namespace

const Spelling& spelling(Dialect dialect) { return dialect == Dialect::kCuda ? kCuda : kOpenCl; }

std::string_view pattern(Op op, Dialect dialect) {
  const auto* const row = std::ranges::find(kRows, op, &Row::op);
  if (row == kRows.end()) {
    throw Misuse{"An operation has no spelling."};
  }
  return dialect == Dialect::kCuda && !row->cuda.empty() ? row->cuda : row->opencl;
}

std::string float_atomic_pattern(const ir::Instruction& addition, bool is_native, Dialect dialect) {
  const bool is_wide = addition.type == ir::Type::kF64;
  if (is_native && dialect == Dialect::kCuda) {
    return std::string{pattern(Op::kAtomicAdd, dialect)};
  }
  if (is_native && addition.place.space == ir::Space::kGlobal) {
    return is_wide ? R"(asm volatile("atom.global.add.f64 %0, [%1], %2;" : "=d"({result}) : )"
                     R"("l"({pointer}), "d"({1}) : "memory");)"
                   : R"(asm volatile("atom.global.add.f32 %0, [%1], %2;" : "=f"({result}) : )"
                     R"("l"({pointer}), "f"({1}) : "memory");)";
  }
  // Bits are compared, so a NaN ends the loop. The first guess is zero: a plain load would race.
  const std::string start = "{{ {bits} guess, seen = 0; do {{ guess = seen; {result} = ";
  const std::string end = "({result} + {1})); }} while (seen != guess); }}";
  if (dialect == Dialect::kCuda) {
    return start +
           "bit_cast<{type}>(guess); seen = atomicCAS(({bits}*){pointer}, guess, bit_cast<{bits}>" +
           end;
  }
  return start + "as_{type}(guess); seen = " + (is_wide ? "atom" : "atomic") +
         "_cmpxchg((volatile {space}{bits}*){pointer}, guess, as_{bits}" + end;
}

std::string_view name_of(ir::Function function) {
  constexpr std::array kNames{"fabs", "floor", "ceil",  "rint", "sqrt", "sin",  "cos",
                              "tan",  "asin",  "acos",  "atan", "tanh", "exp",  "exp2",
                              "log",  "log2",  "atan2", "pow",  "powr", "rootn"};
  static_assert(kNames.size() == static_cast<std::size_t>(ir::Function::kRootn) + 1);
  return kNames.at(static_cast<std::size_t>(function));
}

}  // namespace lehmer::kernel
