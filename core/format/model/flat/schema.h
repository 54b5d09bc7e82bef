#pragma once

// The reflection data of the schemas in core/format/model/schema, as plain structs.

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/format/model/tensor_type.h"

namespace bitpress::flat {

struct TableType;

/// An enum, or the members of a union.
struct EnumType {
  struct Member {
    std::string_view name;
    int64_t value = 0;
    const TableType* table = nullptr;
  };

  std::vector<Member> members;

  const Member* find(int64_t value) const;
  const Member* find(std::string_view name) const;
};

enum class Kind : uint8_t { Number, String, Table, Union };

struct FieldType {
  std::string_view name;
  int slot = 0;  ///< A union's tag is a number in the slot before.
  Kind kind = Kind::Number;
  TensorType number = TensorType::Uint8;
  bool is_vector = false;
  bool is_deprecated = false;
  int64_t default_integer = 0;
  float default_real = 0;
  const TableType* table = nullptr;
  const EnumType* enumeration = nullptr;

  size_t number_bytes() const { return static_cast<size_t>(type_row(number).bits / 8); }
};

struct TableType {
  std::string_view name;
  std::vector<FieldType> fields;  ///< By slot.

  const FieldType* find(std::string_view field_name) const;

  /// Precondition: the table has the field.
  const FieldType& operator[](std::string_view field_name) const;
};

class Schema {
 public:
  /// `reflection_data` is what flatc embeds; names point into it.
  explicit Schema(const uint8_t* reflection_data);
  Schema(const Schema&) = delete;
  Schema& operator=(const Schema&) = delete;

  const TableType& root() const { return *root_; }
  const std::vector<TableType>& tables() const { return tables_; }
  const TableType* find(std::string_view table_name) const;

  /// Precondition: the schema has the table.
  const TableType& operator[](std::string_view table_name) const;

 private:
  std::vector<TableType> tables_;  ///< Sorted by name.
  std::vector<EnumType> enums_;
  const TableType* root_ = nullptr;
};

const Schema& tflite_schema();
const Schema& litertlm_schema();
const Schema& task_metadata_schema();

}  // namespace bitpress::flat
