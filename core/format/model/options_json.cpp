#include "core/format/model/options_json.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "core/base/json.h"
#include "core/format/model/options_io.h"

namespace bitpress {
namespace {

/// Past this, JavaScript's numbers are no longer exact, so integers are given as text.
constexpr int64_t kLargestExactInteger = (int64_t{1} << 53) - 1;

Json integer_json(int64_t value, const flat::FieldType& field) {
  if (field.number == TensorType::Bool) return value != 0;
  if (const auto* member = field.enumeration != nullptr ? field.enumeration->find(value) : nullptr)
    return member->name;
  return value > kLargestExactInteger || value < -kLargestExactInteger ? Json(concat(value))
                                                                       : Json(value);
}

Json value_json(const OptionValue& value, const flat::FieldType& field) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return integer_json(*integer, field);
  if (const auto* real = std::get_if<float>(&value)) return real_json(*real);
  Json list = Json::array();
  if (const auto* text = std::get_if<std::string>(&value)) {
    if (field.kind == flat::Kind::String) return *text;
    for (const uint8_t byte : bytes_of(*text)) list.push_back(byte);
  } else if (const auto* reals = std::get_if<std::vector<float>>(&value)) {
    for (const float real : *reals) list.push_back(real_json(real));
  } else {
    for (const int64_t integer : std::get<std::vector<int64_t>>(value))
      list.push_back(integer_json(integer, field));
  }
  return list;
}

template <class Item>
std::string names_of(const std::vector<Item>& items) {
  std::string names;
  for (const Item& item : items) names += concat(names.empty() ? "" : ", ", item.name);
  return names.empty() ? "none" : names;
}

int64_t integer_from_text(const std::string& text, const flat::FieldType& field) {
  if (field.enumeration == nullptr) {
    int64_t value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || *end != '\0') {
      fail(ErrorKind::BadArgument, "Option ", field.name, " must be an integer, not ",
           in_quotes(text));
    }
    return value;
  }
  for (const flat::EnumType::Member& member : field.enumeration->members) {
    const auto upper = [](char letter) {
      return static_cast<char>(std::toupper(static_cast<uint8_t>(letter)));
    };
    if (std::ranges::equal(member.name, text, {}, upper, upper)) return member.value;
  }
  fail(ErrorKind::BadArgument, "Option ", field.name, " cannot be ", in_quotes(text), "; it takes ",
       names_of(field.enumeration->members));
}

int64_t integer_from(const Json& value, const flat::FieldType& field) {
  if (!value.is_string() && !value.is_boolean() && !value.is_number_integer()) {
    fail(ErrorKind::BadArgument, "Option ", field.name, " must be an integer, not ",
         json_text(value));
  }
  const int64_t integer = value.is_string()    ? integer_from_text(value.get<std::string>(), field)
                          : value.is_boolean() ? int64_t{value.get<bool>()}
                                               : value.get<int64_t>();
  if (integer < lowest_code(field.number) || integer > highest_code(field.number)) {
    fail(ErrorKind::BadArgument, "Option ", field.name, " is ", integer, ", which does not fit ",
         name_of(field.number));
  }
  return integer;
}

OptionValue value_from(const Json& value, const flat::FieldType& field) {
  if (field.kind == flat::Kind::String) return value.get<std::string>();
  const bool is_real = field.number == TensorType::Float32;
  if (!field.is_vector)
    return is_real ? OptionValue(real_from(value)) : OptionValue(integer_from(value, field));
  if (!value.is_array()) fail(ErrorKind::BadArgument, "Option ", field.name, " must be a list");
  if (is_real) return reals_from(value);
  std::vector<int64_t> integers;
  for (const Json& item : value) integers.push_back(integer_from(item, field));
  if (is_held_as_text(field)) return std::string(integers.begin(), integers.end());
  return integers;
}

}  // namespace

Json real_json(float value) {
  if (std::isfinite(value)) return value;
  return std::isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity";
}

float real_from(const Json& value) {
  const bool is_special = value == "NaN" || value == "Infinity" || value == "-Infinity";
  return is_special ? std::strtof(value.get<std::string>().c_str(), nullptr) : value.get<float>();
}

std::vector<float> reals_from(const Json& list) {
  std::vector<float> values;
  for (const Json& value : list.get_ref<const Json::array_t&>()) values.push_back(real_from(value));
  return values;
}

Json options_json(const Options& options) {
  Json fields = Json::object();
  const flat::TableType* table = find_options_table(options.table);
  for (const Options::Field& field : options.fields) {
    fields[field.name] = value_json(field.value, (*table)[field.name]);
  }
  return fields;
}

Options options_from_json(std::string_view table_name, const Json& fields) {
  if (table_name.empty()) {
    if (!fields.empty()) fail(ErrorKind::BadArgument, "It takes no options");
    return {};
  }
  const flat::TableType* table = find_options_table(table_name);
  if (table == nullptr)
    fail(ErrorKind::BadArgument, "There is no options type ", in_quotes(table_name));
  Options options{std::string(table_name)};
  for (const auto& [name, value] : fields.get_ref<const Json::object_t&>()) {
    const flat::FieldType* field = table->find(name);
    if (field == nullptr) {
      fail(ErrorKind::BadArgument, table_name, " has no field ", in_quotes(name),
           "; its fields are: ", names_of(table->fields));
    }
    options.set(name, value_from(value, *field));
  }
  return options;
}

}  // namespace bitpress
