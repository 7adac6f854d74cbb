#include "io/proof_file.h"

#include <fmt/core.h>

#include <algorithm>

#include "algo/digest.h"
#include "io/assignment.h"
#include "io/text.h"

namespace lehmer {
namespace {

constexpr std::size_t kLongestHeader = 8192;
constexpr std::string_view kOpening = "PRP PROOF\nVERSION=2\n";
/// Prime95's ranges.
constexpr int kMostParts = 4;
constexpr int kFewestHashBits = 32;
constexpr int kHighestPower = 20;

Failure unreadable(const fs::path& path, const std::string& cause) {
  return {Exit::kBadInput, fmt::format("proof '{}' failed: {}.", path.string(), cause),
          "Give a whole, unchanged proof of version 2."};
}

/// The rest of the next line if it starts with `label`.
std::optional<std::string_view> take_line(std::string_view& text, std::string_view label) {
  const std::size_t end = text.find('\n');
  if (end == std::string_view::npos || !text.starts_with(label)) {
    return std::nullopt;
  }
  const std::string_view value = text.substr(label.size(), end - label.size());
  text.remove_prefix(end + 1);
  return value;
}

std::optional<ProofHeader> take_header(std::string_view& text) {
  if (!consume(text, kOpening)) {
    return std::nullopt;
  }
  ProofHeader header;
  ProofShape& shape = header.shape;
  shape.hash_bits = parse_number<int>(take_line(text, "HASHSIZE=").value_or("")).value_or(0);
  const auto powers = split(take_line(text, "POWER=").value_or(""), 'x');
  shape.power = parse_number<int>(powers.front()).value_or(0);
  shape.parts = powers.size() == 1 ? 1 : parse_number<int>(powers.back()).value_or(0);
  shape.base = parse_number<unsigned>(take_line(text, "BASE=").value_or("3")).value_or(0);
  const auto number = take_line(text, "NUMBER=M");
  if (!number || shape.hash_bits < kFewestHashBits || shape.hash_bits > 64 || powers.size() > 2 ||
      shape.power < 1 || shape.power > kHighestPower || shape.parts < 1 ||
      shape.parts > kMostParts || shape.base < 3) {
    return std::nullopt;
  }
  const std::size_t slash = number->find('/');
  shape.exponent = parse_exponent(number->substr(0, slash));
  if (slash != std::string_view::npos) {
    std::string list{number->substr(slash + 1)};
    std::ranges::replace(list, '/', ',');
    header.factors = parse_factors(list, shape.exponent);
  }
  return header;
}

}  // namespace

ProofFile::ProofFile(fs::path path) : path_{std::move(path)} {
  const std::uint64_t size = size_of(path_).value_or(0);
  const std::string front = read_part(path_, 0, kLongestHeader);
  std::string_view rest = front;
  auto header = take_header(rest);
  if (!header) {
    throw unreadable(path_, "its header is not that of a proof for a Mersenne number");
  }
  header_ = std::move(*header);
  header_size_ = front.size() - rest.size();
  const ProofShape& shape = header_.shape;
  const std::uint64_t expected =
      header_size_ + residue_bytes(shape.exponent) * shape.parts * (shape.power + 1);
  if (size != expected) {
    throw unreadable(path_,
                     fmt::format("it has {} bytes, where its header needs {}", size, expected));
  }
}

mpz_class ProofFile::residue(int position) const {
  const std::size_t size = residue_bytes(header_.shape.exponent);
  return from_bytes(read_part(path_, header_size_ + size * position, size));
}

mpz_class ProofFile::last_value() const {
  return residue((header_.shape.parts - 1) * (header_.shape.power + 1));
}

ProofDraft::ProofDraft(const fs::path& path, Exponent p)
    : path_{path}, p_{p}, output_{std::in_place, path, "wb"} {}

ProofDraft::~ProofDraft() {
  output_.reset();
  std::error_code ignored;
  fs::remove(path_, ignored);
}

void ProofDraft::append(const mpz_class& residue) {
  output_->write(to_bytes(residue, residue_bytes(p_)));
  output_->flush();
}

std::string ProofDraft::write(const fs::path& target, int power,
                              const std::vector<mpz_class>& factors) const {
  std::string header = fmt::format("{}HASHSIZE=64\nPOWER={}\nNUMBER=M{}", kOpening, power, p_);
  for (const mpz_class& factor : factors) {
    header += "/" + factor.get_str();
  }
  Md5 md5;
  replace_file(target, [&](Output& output) {
    const auto put = [&](std::string_view bytes) {
      md5.add(bytes);
      output.write(bytes);
    };
    put(header + "\n");
    for (int position = 0; position <= power; ++position) {
      put(read_part(path_, residue_bytes(p_) * position, residue_bytes(p_)));
    }
  });
  return to_hex(md5.finish());
}

}  // namespace lehmer
