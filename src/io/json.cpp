#include "io/json.h"

#include <nlohmann/json.hpp>

namespace lehmer {

using Value = nlohmann::ordered_json;

Json Json::object() { return Json{std::make_shared<Value>(Value::value_t::object)}; }
Json Json::array() { return Json{std::make_shared<Value>(Value::value_t::array)}; }
Json::Json(const std::string& text) : value_{std::make_shared<Value>(text)} {}
Json::Json(bool truth) : value_{std::make_shared<Value>(truth)} {}
Json::Json(double number) : value_{std::make_shared<Value>(number)} {}
Json::Json(std::int64_t number) : value_{std::make_shared<Value>(number)} {}

Json& Json::add(const char* key, const Json& value) {
  (*value_)[key] = *value.value_;
  return *this;
}

Json& Json::append(const Json& value) {
  value_->push_back(*value.value_);
  return *this;
}

std::string Json::text() const {
  return value_->dump(-1, ' ', true, Value::error_handler_t::replace);
}

}  // namespace lehmer
