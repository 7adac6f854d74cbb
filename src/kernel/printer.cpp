#include "printer.h"

#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <limits>
#include <vector>

#include "spelling.h"

namespace lehmer::kernel {
namespace {

using ir::Id;
using ir::Instruction;
using ir::Op;
using ir::Type;

constexpr std::string_view kAxes = "xyzw";

bool is_coherent(Op op) { return op == Op::kLoadCoherent || op == Op::kStoreCoherent; }
bool is_access(Op op) { return op >= Op::kLoad && op <= Op::kAtomicOr && op != Op::kCachePolicy; }

class Printer {
 public:
  Printer(const ir::Kernel& kernel, Dialect dialect)
      : kernel_{&kernel}, dialect_{dialect}, spelling_{&spelling(dialect)} {}

  std::string print() && {
    text_ = spelling_->prelude;
    text_ += kernel_->header.maths == ir::Maths::kStrict ? spelling_->strict_prelude : "";
    text_ += kernel_->uses(Type::kF64) ? spelling_->fp64_prelude : "";
    text_ += kernel_->uses(Op::kAtomicAdd, Type::kF64) ? spelling_->int64_atomics_prelude : "";
    text_ += kernel_->uses(Op::kBinaryFunction) ? spelling_->functions_prelude : "";
    text_ += kernel_->header.features != Features{} ? spelling_->features_prelude : "";
    print_signature();
    print_arrays();
    for (const Instruction& instruction : kernel_->instructions) {
      print_instruction(instruction);
    }
    return std::move(text_) + "}\n";
  }

 private:
  [[nodiscard]] std::string type_name(Type type, unsigned lanes = 1) const {
    const auto row = static_cast<std::size_t>(type);
    return lanes == 1 ? std::string{spelling_->types.at(row)}
                      : fmt::format("{}{}", spelling_->vector_stems.at(row), lanes);
  }

  [[nodiscard]] std::string_view space_name(ir::Space space) const {
    return spelling_->spaces.at(static_cast<std::size_t>(space));
  }

  static std::string array_name(ir::Place place) {
    return fmt::format("{}{}", std::string_view{"pla"}.at(static_cast<std::size_t>(place.space)),
                       place.number);
  }

  void line(std::string_view text) { text_.append(2 * depth_, ' ').append(text).push_back('\n'); }

  void print_signature() {
    const ir::Header& header = kernel_->header;
    std::vector<std::string> parameters;
    for (const ir::Parameter& parameter : kernel_->parameters) {
      const bool is_input = parameter.kind == ir::Parameter::Kind::kInput;
      const std::string type =
          parameter.kind == ir::Parameter::Kind::kScalar
              ? type_name(parameter.type)
              : fmt::format("{}{}{}* {}", space_name(ir::Space::kGlobal), is_input ? "const " : "",
                            type_name(parameter.type), is_input ? spelling_->restrict_keyword : "");
      parameters.push_back(fmt::format("{} p{}", type, parameters.size()));
    }
    const ir::Extent& size = header.group_size;
    text_ += fmt::format(fmt::runtime(spelling_->signature), entry_name(header), size.x, size.y,
                         size.z, size.total(), header.resident_groups);
    text_ += fmt::format("({}) {{\n", fmt::join(parameters, ", "));
  }

  void print_arrays() {
    std::size_t offset = 0;
    for (std::uint32_t number = 0; const ir::Storage& local : kernel_->locals) {
      line(fmt::format(fmt::runtime(spelling_->local_array), type_name(local.type),
                       array_name({ir::Space::kLocal, number++}), local.count, offset));
      offset += ir::aligned_bytes(local);
    }
    for (std::uint32_t number = 0; const ir::Storage& array : kernel_->privates) {
      line(fmt::format("{} {}[{}];", type_name(array.type),
                       array_name({ir::Space::kPrivate, number++}), array.count));
    }
  }

  /// Hexadecimal is exact; infinities and NaNs have no literal, and are made from their bits.
  template <class Float, class Bits>
  [[nodiscard]] std::string float_literal(Type type, Type bits_type, Bits bits) const {
    const auto value = std::bit_cast<Float>(bits);
    if (std::isfinite(value)) {
      return fmt::format("({:a}{})", static_cast<double>(value), type == Type::kF32 ? "f" : "");
    }
    return fmt::format(fmt::runtime(pattern(Op::kBitCast, dialect_)), literal(bits_type, bits),
                       fmt::arg("type", type_name(type)));
  }

  [[nodiscard]] std::string literal(Type type, std::uint64_t bits) const {
    const auto low = static_cast<std::uint32_t>(bits);
    switch (type) {
      case Type::kBool:
        return bits != 0 ? "true" : "false";
      case Type::kU32:
        return fmt::format("{}u", low);
      case Type::kI32:
        return low <= std::numeric_limits<std::int32_t>::max() ? fmt::format("{}", low)
                                                               : fmt::format("((int){:#x}u)", low);
      case Type::kF32:
        return float_literal<float>(type, Type::kU32, low);
      case Type::kF64:
        return float_literal<double>(type, Type::kU64, bits);
      default:
        return fmt::format("(({}){:#x}ul)", type_name(type), bits);
    }
  }

  [[nodiscard]] std::string pointer_type(const Instruction& access) const {
    const bool is_input =
        access.place.space == ir::Space::kGlobal &&
        kernel_->parameters[access.place.number].kind == ir::Parameter::Kind::kInput;
    return fmt::format("{}{}{}{}*", space_name(access.place.space), is_input ? "const " : "",
                       is_coherent(access.op) ? "volatile " : "",
                       type_name(access.type, access.lanes));
  }

  [[nodiscard]] std::string pointer(const Instruction& access) const {
    return fmt::format("(({}){} + {}{})", pointer_type(access), array_name(access.place),
                       names_[access.operands.front()],
                       access.immediate == 0 ? "" : fmt::format(" + {}", access.immediate));
  }

  [[nodiscard]] std::vector<std::string> stored_lanes(const Instruction& store) const {
    std::vector<std::string> lanes;
    for (unsigned lane = 0; lane < store.lanes; ++lane) {
      lanes.push_back(names_[store.operands[1 + lane]]);
    }
    return lanes;
  }

  [[nodiscard]] std::string vector_of(Type type, const std::vector<std::string>& lanes) const {
    return lanes.size() == 1 ? lanes.front()
                             : fmt::format(fmt::runtime(spelling_->make_vector),
                                           type_name(type, static_cast<unsigned>(lanes.size())),
                                           fmt::join(lanes, ", "));
  }

  /// A hinted or coherent vector access. It has an operand for each lane, so it fits no pattern.
  [[nodiscard]] std::string ptx_access(const Instruction& access, const std::string& result) const {
    const bool is_float = ir::is_float(access.type);
    const bool is_wide = ir::size_of(access.type) == 8;
    const char constraint = std::string_view{"rlfd"}.at((is_float ? 2 : 0) + (is_wide ? 1 : 0));
    const bool stores = is_store(access.op);
    const bool hinted = !is_coherent(access.op);

    // Lanes are loaded into scalars: not every compiler takes part of a vector as an output.
    std::vector<std::string> values;
    std::vector<std::string> slots;
    std::vector<std::string> lanes;
    for (unsigned lane = 0; lane < access.lanes; ++lane) {
      values.push_back(stores ? names_[access.operands[1 + lane]] : result + kAxes.at(lane));
      slots.push_back(fmt::format("%{}", lane));
      lanes.push_back(fmt::format("\"{}{}\"({})", stores ? "" : "=", constraint, values.back()));
    }
    const std::string data = fmt::format("{{{}}}", fmt::join(slots, ", "));
    const std::string address = fmt::format("[%{}]", access.lanes);
    const std::string opcode =
        fmt::format("{}.{}{}.{}{}", stores ? "st" : "ld",
                    hinted ? "global.cg.L2::cache_hint" : "relaxed.gpu.global",
                    access.lanes == 1 ? "" : fmt::format(".v{}", access.lanes),
                    is_float ? 'f' : 'b', is_wide ? 64 : 32);
    const std::string statement = fmt::format(
        R"(asm volatile("{} {}, {}{};" :{} {}{} "l"({}){}{});)", opcode, stores ? address : data,
        stores ? data : address, hinted ? fmt::format(", %{}", access.lanes + 1) : "",
        stores ? ":" : "", fmt::join(lanes, ", "), stores ? "," : " :", pointer(access),
        hinted ? fmt::format(", \"l\"({})", names_[access.operands.back()]) : "",
        stores ? R"( : "memory")" : "");
    return stores ? statement
                  : fmt::format("{{ {} {}; {} {} = {}; }}", type_name(access.type),
                                fmt::join(values, ", "), statement, result,
                                vector_of(access.type, values));
  }

  [[nodiscard]] std::string pattern_for(const Instruction& instruction) const {
    if (instruction.op != Op::kAtomicAdd || !ir::is_float(instruction.type)) {
      return std::string{pattern(instruction.op, dialect_)};
    }
    const bool is_native = kernel_->header.features.has(ir::native_atomic_add(instruction.type));
    return float_atomic_pattern(instruction, is_native, dialect_);
  }

  [[nodiscard]] std::string spell(const Instruction& instruction, const std::string& result) const {
    const Op op = instruction.op;
    if (op == Op::kLoadHinted || op == Op::kStoreHinted ||
        (is_coherent(op) && instruction.lanes > 1)) {
      return ptx_access(instruction, result);
    }
    const auto operand = [&](std::size_t i) {
      return i < instruction.operands.size() ? names_[instruction.operands[i]] : std::string{};
    };
    const bool is_call = op == Op::kUnaryFunction || op == Op::kBinaryFunction;
    return fmt::format(
        fmt::runtime(pattern_for(instruction)), operand(0), operand(1), operand(2),
        fmt::arg("result", result), fmt::arg("type", type_name(instruction.type)),
        fmt::arg("bits", type_name(ir::size_of(instruction.type) == 8 ? Type::kU64 : Type::kU32)),
        fmt::arg("half", instruction.type == Type::kI64 ? "s32" : "u32"),
        fmt::arg("space", space_name(instruction.place.space)),
        fmt::arg("function",
                 is_call ? name_of(static_cast<ir::Function>(instruction.immediate)) : ""),
        fmt::arg("n", instruction.immediate),
        fmt::arg("axis", kAxes.at(instruction.immediate % kAxes.size())),
        fmt::arg("pointer", is_access(op) ? pointer(instruction) : ""),
        fmt::arg("vector",
                 is_store(op) ? vector_of(instruction.type, stored_lanes(instruction)) : ""));
  }

  void print_instruction(const Instruction& instruction) {
    const Op op = instruction.op;
    if (op == Op::kConstant) {
      names_.push_back(literal(instruction.type, instruction.immediate));
      return;
    }
    const bool has_result = instruction.type != Type::kVoid && !is_store(op) && op != Op::kPrefetch;
    const std::string result = has_result ? fmt::format("v{}", values_++) : "";
    const std::string text = spell(instruction, result);
    const std::string type = type_name(instruction.type, instruction.lanes);
    depth_ -= op == Op::kEnd ? 1 : 0;
    if (!has_result) {
      line(text);
    } else if (text.ends_with(';') || text.ends_with('{') || text.ends_with('}')) {
      line(fmt::format("{} {}; {}", type, result, text));
    } else {
      line(fmt::format("{} {} = {};", type, result, text));
    }
    depth_ += text.ends_with('{') ? 1 : 0;
    names_.push_back(result);
  }

  const ir::Kernel* kernel_;
  Dialect dialect_;
  const Spelling* spelling_;
  std::string text_;
  std::vector<std::string> names_;  ///< By instruction.
  std::size_t values_ = 0;
  std::size_t depth_ = 1;
};

}  // namespace

std::string entry_name(const ir::Header& header) { return header.name + "_kernel"; }

std::string print(const ir::Kernel& kernel, Dialect dialect) {
  return Printer{kernel, dialect}.print();
}

}  // namespace lehmer::kernel
