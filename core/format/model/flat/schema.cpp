#include "core/format/model/flat/schema.h"

#include <flatbuffers/reflection_generated.h>
#include <litertlm_bfbs_generated.h>
#include <task_metadata_bfbs_generated.h>
#include <tflite_bfbs_generated.h>

#include <algorithm>

#include "core/base/error.h"

namespace bitpress::flat {
namespace {

std::string_view without_namespace(const flatbuffers::String* name) {
  const std::string_view text(name->c_str(), name->size());
  return text.substr(text.rfind('.') + 1);
}

TensorType number_type(reflection::BaseType type) {
  switch (type) {
    case reflection::Bool: return TensorType::Bool;
    case reflection::Byte: return TensorType::Int8;
    case reflection::Short: return TensorType::Int16;
    case reflection::UShort: return TensorType::Uint16;
    case reflection::Int: return TensorType::Int32;
    case reflection::UInt: return TensorType::Uint32;
    case reflection::Long: return TensorType::Int64;
    case reflection::ULong: return TensorType::Uint64;
    case reflection::Float: return TensorType::Float32;
    case reflection::Double: return TensorType::Float64;
    default: return TensorType::Uint8;
  }
}

Kind kind_of(reflection::BaseType type) {
  switch (type) {
    case reflection::String: return Kind::String;
    case reflection::Obj: return Kind::Table;
    case reflection::Union: return Kind::Union;
    default: return Kind::Number;
  }
}

FieldType field_type(const reflection::Field& source, const std::vector<TableType>& tables,
                     const std::vector<EnumType>& enums) {
  const reflection::Type& type = *source.type();
  const bool is_vector = type.base_type() == reflection::Vector;
  const reflection::BaseType element = is_vector ? type.element() : type.base_type();
  FieldType field{.name = without_namespace(source.name()),
                  .slot = source.id(),
                  .kind = kind_of(element),
                  .number = number_type(element),
                  .is_vector = is_vector,
                  .is_deprecated = source.deprecated(),
                  .default_integer = source.default_integer(),
                  .default_real = static_cast<float>(source.default_real())};
  if (field.kind == Kind::Table) {
    field.table = &tables[type.index()];
  } else if (type.index() >= 0) {
    field.enumeration = &enums[type.index()];
  }
  return field;
}

}  // namespace

const EnumType::Member* EnumType::find(int64_t value) const {
  const auto found = std::ranges::find(members, value, &Member::value);
  return found == members.end() ? nullptr : &*found;
}

const EnumType::Member* EnumType::find(std::string_view name) const {
  const auto found = std::ranges::find(members, name, &Member::name);
  return found == members.end() ? nullptr : &*found;
}

const FieldType* TableType::find(std::string_view field_name) const {
  const auto found = std::ranges::find(fields, field_name, &FieldType::name);
  return found == fields.end() ? nullptr : &*found;
}

const FieldType& TableType::operator[](std::string_view field_name) const {
  const FieldType* field = find(field_name);
  if (field == nullptr) fail(ErrorKind::Internal, name, " has no field ", field_name);
  return *field;
}

Schema::Schema(const uint8_t* reflection_data) {
  const reflection::Schema& source = *reflection::GetSchema(reflection_data);
  tables_.resize(source.objects()->size());
  enums_.resize(source.enums()->size());
  for (uint32_t i = 0; i < enums_.size(); ++i) {
    for (const reflection::EnumVal* member : *source.enums()->Get(i)->values()) {
      const reflection::Type* type = member->union_type();
      const bool is_table = type != nullptr && type->base_type() == reflection::Obj;
      enums_[i].members.push_back({without_namespace(member->name()), member->value(),
                                   is_table ? &tables_[type->index()] : nullptr});
    }
  }
  for (uint32_t i = 0; i < tables_.size(); ++i) {
    const reflection::Object& object = *source.objects()->Get(i);
    tables_[i].name = without_namespace(object.name());
    tables_[i].fields.resize(object.fields()->size());
    for (const reflection::Field* field : *object.fields()) {
      tables_[i].fields[field->id()] = field_type(*field, tables_, enums_);
    }
  }
  root_ = find(without_namespace(source.root_table()->name()));
}

const TableType* Schema::find(std::string_view table_name) const {
  const auto found = std::ranges::lower_bound(tables_, table_name, {}, &TableType::name);
  return found != tables_.end() && found->name == table_name ? &*found : nullptr;
}

const TableType& Schema::operator[](std::string_view table_name) const {
  const TableType* table = find(table_name);
  if (table == nullptr) fail(ErrorKind::Internal, "The schema has no table ", table_name);
  return *table;
}

const Schema& tflite_schema() {
  static const Schema schema(tflite::ModelBinarySchema::data());
  return schema;
}

const Schema& litertlm_schema() {
  static const Schema schema(litertlm::LiteRTLMMetaDataBinarySchema::data());
  return schema;
}

const Schema& task_metadata_schema() {
  static const Schema schema(task_metadata::ModelMetadataBinarySchema::data());
  return schema;
}

}  // namespace bitpress::flat
