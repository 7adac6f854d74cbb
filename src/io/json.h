#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string>

namespace lehmer {

/// A JSON value under construction; keys keep their order. It confines the library, which is slow
/// to compile, to one source file. Copies share the value.
class Json {
 public:
  static Json object();
  static Json array();
  Json(const char* text) : Json{std::string{text}} {}
  Json(const std::string& text);
  Json(bool truth);
  Json(double number);
  Json(std::int64_t number);
  template <std::integral Integer>
  Json(Integer number) : Json{static_cast<std::int64_t>(number)} {}

  /// To an object.
  Json& add(const char* key, const Json& value);
  /// To an array.
  Json& append(const Json& value);
  /// On one line.
  [[nodiscard]] std::string text() const;

 private:
  explicit Json(std::shared_ptr<nlohmann::ordered_json> value) : value_{std::move(value)} {}

  std::shared_ptr<nlohmann::ordered_json> value_;
};

}  // namespace lehmer
