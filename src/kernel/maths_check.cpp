#include "maths_check.h"

#include <fmt/core.h>

#include <limits>

#include "maths.h"
#include "typed.h"

namespace lehmer::kernel {
namespace {

constexpr std::array kDegrees{3, -1, -2};

ir::Header header_for(ir::Type type, Maths maths) {
  return {.name = type == ir::Type::kF32 ? "device_math_f32" : "device_math_f64", .maths = maths};
}

/// Operands come from memory, so that the compiler cannot work out the answers.
template <class T>
void compute(Group& group, In<T> x, In<std::int32_t> degrees, Array<T> results) {
  const Value<T> sum = sin(x[0]) + cos(x[0]);
  results.store(0, sum);
  for (std::uint32_t i = 0; i < kDegrees.size(); ++i) {
    results.store(1 + i, rootn(x[1], degrees[i]));
  }
  results.store(4, pow(x[2], x[3]));
  results.store(5, powr(x[1], x[4]));
  group.printf("subgroup width %u, architecture %u, ABI version %u, relaxed %d, sin + cos %.6f\n",
               group.subgroup_width(), group.architecture(), group.abi_version(),
               I32{group.maths() == Maths::kRelaxed ? 1 : 0}, sum);
}

template <class T>
void check(Device& device, Maths maths, MathsReport& report) {
  const std::vector<T> operands{T(0.25), T(725), T(12.16), T(0.5), T(7.23)};
  Buffer<T> results{device, 6};
  const ir::Header header = header_for(kTypeOf<T>, maths);
  make_kernel(device,
              {.name = header.name,
               .group_size = header.group_size,
               .maths = maths,
               .print = [&](const std::string& text) { report.printed += text; }},
              compute<T>)({}, Buffer{device, operands}, Buffer<std::int32_t>{device, kDegrees},
                          results);
  const std::vector<T> values = results.read();

  std::size_t next = 0;
  const auto expect = [&](const std::string& what, long double exact, double strict,
                          double relaxed) {
    const T value = values.at(next++);
    const long double ulp = std::ldexp(0.0L + std::numeric_limits<T>::epsilon(), std::ilogb(exact));
    // OpenCL relaxes only single precision.
    report.lines.push_back({fmt::format("f{} {}", 8 * sizeof(T), what), value,
                            static_cast<double>(std::fabs(value - exact) / ulp),
                            maths == Maths::kRelaxed && sizeof(T) == 4 ? relaxed : strict});
  };
  const std::vector<long double> x(operands.begin(), operands.end());
  // Strict: 4 ulp of each term, whose ulps are an eighth and a half of the sum's, and one rounding.
  // Relaxed: 2^-11 of each term.
  expect("sin(0.25) + cos(0.25)", std::sin(x[0]) + std::cos(x[0]), 3, 8192.5);
  for (const int degree : kDegrees) {
    expect(fmt::format("rootn(725, {})", degree), std::pow(x[1], 1.0L / degree), 16, 8192);
  }
  expect("pow(12.16, 0.5)", std::pow(x[2], x[3]), 16, 8192);
  expect("powr(725, 7.23)", std::pow(x[1], x[4]), 16, 8192);

  const ir::Traits traits = device.traits();
  report.expected_print += fmt::format(
      "subgroup width {}, architecture {}, ABI version {}, relaxed {:d}, sin + cos {:.6f}\n",
      traits.subgroup_width, traits.architecture, traits.abi_version, maths == Maths::kRelaxed,
      values[0]);
}

}  // namespace

bool MathsReport::passed() const {
  return std::ranges::all_of(lines, &Line::passed) && printed == expected_print;
}

std::string MathsReport::text() const {
  std::string text;
  for (const Line& line : lines) {
    text += fmt::format("{:26} = {:<24.17g} {:.2f} ulp, {} allowed{}\n", line.what, line.value,
                        line.error, line.bound, line.passed() ? "" : ": WRONG");
  }
  return text + printed + (printed == expected_print ? "" : "WRONG; expected:\n" + expected_print);
}

MathsReport check_maths(Device& device, Maths maths) {
  MathsReport report;
  check<float>(device, maths, report);
  if (device.info().has_fp64) {
    check<double>(device, maths, report);
  }
  return report;
}

ir::Kernel trace_maths_check(ir::Type type, Maths maths) {
  return type == ir::Type::kF32 ? trace_kernel(header_for(type, maths), compute<float>)
                                : trace_kernel(header_for(type, maths), compute<double>);
}

}  // namespace lehmer::kernel
