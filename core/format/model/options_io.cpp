#include "core/format/model/options_io.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "core/base/error.h"

namespace bitpress {
namespace {

constexpr std::array<std::string_view, 2> kUnions = {"builtin_options", "builtin_options_2"};

const flat::EnumType& members_of(std::string_view union_name) {
  static const flat::TableType& op = flat::tflite_schema()["Operator"];
  return *op[union_name].enumeration;
}

OptionValue read_value(const flat::Table& table, const flat::FieldType& field) {
  if (is_held_as_text(field)) return table.text(field.name);
  if (field.number == TensorType::Float32) {
    if (field.is_vector) return table.values<float>(field.name);
    return table.real(field.name);
  }
  if (field.is_vector) return table.integers(field.name);
  return table.integer(field.name);
}

template <class T>
const T& value_as(const Options::Field& field) {
  const T* value = std::get_if<T>(&field.value);
  if (value == nullptr) fail(ErrorKind::Internal, "Option ", field.name, " has the wrong type");
  return *value;
}

void write_value(const Options::Field& value, const flat::FieldType& field, flat::Builder& builder,
                 flat::Fields& table) {
  const bool is_real = field.number == TensorType::Float32;
  if (is_held_as_text(field)) {
    table.offset(field.name, builder.text(value_as<std::string>(value)));
  } else if (field.is_vector && is_real) {
    table.offset(field.name, builder.vector(value_as<std::vector<float>>(value)));
  } else if (field.is_vector) {
    table.offset(field.name, builder.integers(value_as<std::vector<int64_t>>(value), field.number));
  } else if (is_real) {
    table.real(field.name, value_as<float>(value));
  } else {
    table.integer(field.name, value_as<int64_t>(value));
  }
}

/// Tables that several ops share, or that are not named after their op.
std::string_view irregular_table_of(OpCode code) {
  using enum OpCode;
  switch (code) {
    case AveragePool2D:
    case MaxPool2D:
    case L2Pool2D: return "Pool2DOptions";
    case Mean:
    case Sum:
    case ReduceProd:
    case ReduceMax:
    case ReduceMin:
    case ReduceAny:
    case ReduceAll: return "ReducerOptions";
    case Maximum:
    case Minimum: return "MaximumMinimumOptions";
    case RandomStandardNormal:
    case RandomUniform:
    case Multinomial: return "RandomOptions";
    case L2Normalization: return "L2NormOptions";
    case UnidirectionalSequenceRnn: return "SequenceRNNOptions";
    case Conv3DTranspose: return "Conv3DOptions";
    default: return {};
  }
}

}  // namespace

bool is_held_as_text(const flat::FieldType& field) {
  return field.kind == flat::Kind::String || (field.is_vector && field.number == TensorType::Uint8);
}

Options read_options(const flat::Table& op) {
  Options options;
  for (const std::string_view union_name : kUnions) {
    const std::optional<flat::Table> table = op.child(union_name);
    if (!table) continue;
    if (!options.table.empty()) {
      fail(ErrorKind::Malformed, "An op has both ", options.table, " and ", table->type().name);
    }
    options.table = table->type().name;
    for (const flat::FieldType& field : table->type().fields) {
      const bool has_default =
          field.kind == flat::Kind::Number && !field.is_vector && !field.is_deprecated;
      if (has_default || table->has(field.name)) {
        options.fields.push_back({std::string(field.name), read_value(*table, field)});
      }
    }
  }
  return options;
}

void write_options(const Options& options, flat::Builder& builder, flat::Fields& op) {
  if (options.table.empty() && options.fields.empty()) return;
  for (const std::string_view union_name : kUnions) {
    const flat::EnumType::Member* member = members_of(union_name).find(options.table);
    if (member == nullptr || member->table == nullptr) continue;
    flat::Fields table(*member->table);
    for (const Options::Field& value : options.fields) {
      write_value(value, (*member->table)[value.name], builder, table);
    }
    op.member(union_name, options.table, builder.table(table));
    return;
  }
  fail(ErrorKind::Internal, "There is no options table ", in_quotes(options.table));
}

const flat::TableType* find_options_table(std::string_view name) {
  for (const std::string_view union_name : kUnions) {
    if (const auto* member = members_of(union_name).find(name)) return member->table;
  }
  return nullptr;
}

std::string_view options_table_of(OpCode code) {
  if (const std::string_view table = irregular_table_of(code); !table.empty()) return table;
  std::string wanted = name_of(code) + "OPTIONS";
  std::erase(wanted, '_');
  const auto upper = [](char letter) { return static_cast<char>(std::toupper(letter)); };
  for (const flat::TableType& table : flat::tflite_schema().tables()) {
    if (std::ranges::equal(table.name, wanted, {}, upper)) return table.name;
  }
  return {};
}

}  // namespace bitpress
