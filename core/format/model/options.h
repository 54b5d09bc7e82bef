#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace bitpress {

enum class Padding : int8_t { Same, Valid };
enum class Activation : int8_t { None, Relu, ReluN1To1, Relu6, Tanh, SignBit };

/// Booleans and enums are integers; byte vectors are strings.
using OptionValue =
    std::variant<int64_t, float, std::string, std::vector<int64_t>, std::vector<float>>;

/// An operator's builtin options, by the schema's field names. One type serves every op, so the
/// schema's reflection data reads and writes them all.
struct Options {
  struct Field {
    std::string name;
    OptionValue value;
    bool operator==(const Field&) const = default;
  };

  std::string table;  ///< "Conv2DOptions"; empty when the op has none.

  /// The reader fills in every scalar, defaults too. The writer gives a missing one its default.
  std::vector<Field> fields;

  /// Each gives `absent`, or an empty value, when the op has no such field.
  int64_t integer(std::string_view name, int64_t absent = 0) const;
  float real(std::string_view name, float absent = 0) const;
  bool flag(std::string_view name, bool absent = false) const {
    return integer(name, absent ? 1 : 0) != 0;
  }
  std::string text(std::string_view name) const;
  std::vector<int64_t> integers(std::string_view name) const;
  std::vector<float> reals(std::string_view name) const;

  Padding padding() const { return static_cast<Padding>(integer("padding")); }
  Activation activation() const {
    return static_cast<Activation>(integer("fused_activation_function"));
  }

  const OptionValue* find(std::string_view name) const;
  void set(std::string_view name, OptionValue value);

  bool operator==(const Options&) const = default;
};

}  // namespace bitpress
