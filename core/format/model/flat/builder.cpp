#include "core/format/model/flat/builder.h"

#include <flatbuffers/flatbuffer_builder.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/base/error.h"
#include "core/format/model/decode.h"

namespace bitpress::flat {
namespace {

constexpr uint64_t kDataAlignment = 16;
constexpr uint64_t kLargestTablesBytes = uint64_t{1} << 30;

template <class T>
ByteView bytes_of_number(const T& value) {
  return {reinterpret_cast<const uint8_t*>(&value), sizeof value};
}

}  // namespace

Fields& Fields::integer(std::string_view name, int64_t value) {
  const FieldType& field = (*type_)[name];
  if (value != field.default_integer) {
    values_.push_back(
        {field.slot, Form::Number, field.number_bytes(), static_cast<uint64_t>(value)});
  }
  return *this;
}

Fields& Fields::real(std::string_view name, float value) {
  const FieldType& field = (*type_)[name];
  const auto bits = std::bit_cast<uint32_t>(value);
  if (bits != std::bit_cast<uint32_t>(field.default_real)) {
    values_.push_back({field.slot, Form::Number, sizeof bits, bits});
  }
  return *this;
}

Fields& Fields::offset(std::string_view name, Offset value) {
  if (value != Offset{}) {
    values_.push_back({(*type_)[name].slot, Form::Offset, sizeof value, std::to_underlying(value)});
  }
  return *this;
}

Fields& Fields::member(std::string_view union_name, std::string_view table_name, Offset value) {
  const FieldType& field = (*type_)[union_name];
  const auto tag = static_cast<uint64_t>(field.enumeration->find(table_name)->value);
  values_.push_back({field.slot - 1, Form::Number, sizeof(uint8_t), tag});
  return offset(union_name, value);
}

Fields& Fields::bytes(std::string_view name, Data data) {
  if (!data.empty()) {
    values_.push_back({(*type_)[name].slot, Form::Bytes, sizeof(uint32_t), 0, std::move(data)});
  }
  return *this;
}

Fields& Fields::bytes_behind(std::string_view name, Data data) {
  values_.push_back({(*type_)[name].slot, Form::BytesBehind, sizeof(uint64_t), 0, std::move(data)});
  return *this;
}

Builder::Builder() : builder_(std::make_unique<flatbuffers::FlatBufferBuilder>()) {}
Builder::~Builder() = default;

void Builder::check_room(uint64_t more_bytes) const {
  if (builder_->GetSize() + more_bytes > kLargestTablesBytes) {
    fail(ErrorKind::Limit, "Names, shapes and scales pass the limit of ", kLargestTablesBytes,
         " bytes");
  }
}

Offset Builder::text(std::string_view text) {
  check_room(text.size());
  return Offset{builder_->CreateString(text.empty() ? "" : text.data(), text.size()).o};
}

Offset Builder::vector(ByteView elements, size_t element_bytes) {
  check_room(elements.size());
  const size_t count = elements.size() / element_bytes;
  builder_->StartVector(count, element_bytes, element_bytes);
  builder_->PushBytes(elements.data(), elements.size());
  return Offset{builder_->EndVector(count)};
}

Offset Builder::integers(std::span<const int64_t> values, TensorType type) {
  std::vector<uint8_t> stored(storage_bytes(type, static_cast<int64_t>(values.size())));
  pack_codes(type, values, stored);
  return vector(stored, storage_bytes(type, 1));
}

Offset Builder::tables(std::span<const Offset> tables) {
  check_room(tables.size_bytes());
  builder_->StartVector(tables.size(), sizeof(Offset), sizeof(Offset));
  for (size_t i = tables.size(); i-- > 0;) {
    builder_->PushElement(flatbuffers::Offset<>(std::to_underlying(tables[i])));
  }
  return Offset{builder_->EndVector(tables.size())};
}

void Builder::add(const Fields::Value& value) {
  const auto slot = flatbuffers::FieldIndexToOffset(static_cast<uint16_t>(value.slot));
  const auto low_bits = static_cast<uint32_t>(value.bits);
  if (value.form == Fields::Form::Offset) {
    builder_->AddOffset(slot, flatbuffers::Offset<>(low_bits));
    return;
  }
  switch (value.size_bytes) {
    case 1: builder_->AddElement(slot, static_cast<uint8_t>(low_bits)); break;
    case 2: builder_->AddElement(slot, static_cast<uint16_t>(low_bits)); break;
    case 4: builder_->AddElement(slot, low_bits); break;
    default: builder_->AddElement(slot, value.bits);
  }
  if (value.form != Fields::Form::Number) {
    (value.form == Fields::Form::Bytes ? inline_ : behind_)
        .push_back({builder_->GetSize(), value.data});
  }
}

Offset Builder::table(Fields& fields) {
  check_room(0);
  const auto start = builder_->StartTable();
  // Widest first, which needs the least padding.
  for (const size_t size_bytes : {8, 4, 2, 1}) {
    for (const Fields::Value& value : fields.values_) {
      if (value.size_bytes == size_bytes) add(value);
    }
  }
  return Offset{builder_->EndTable(start)};
}

Layout Builder::finish(Offset root, const char* identifier) {
  builder_->Finish(flatbuffers::Offset<>(std::to_underlying(root)), identifier);
  Memory tables(builder_->GetSize());
  std::memcpy(tables.data(), builder_->GetBufferPointer(), tables.size());
  // Nobody reads the tables before this returns, so their placeholders can still be filled in.
  const MutableByteView bytes = tables.as<uint8_t>();
  Layout layout;
  layout.append(Data(std::move(tables)));
  for (const Deferred& vector : inline_) {
    const auto length = static_cast<uint32_t>(vector.data.size());
    const uint64_t start =
        layout.append(Data::copy_of(bytes_of_number(length)), kDataAlignment, sizeof length);
    layout.append(vector.data);
    const size_t field = bytes.size() - vector.field_from_end;
    std::ranges::copy(bytes_of_number(static_cast<uint32_t>(start - field)), &bytes[field]);
  }
  inline_bytes_ = layout.size();
  for (const Deferred& range : behind_) {
    const uint64_t start = layout.append(range.data, kDataAlignment);
    std::ranges::copy(bytes_of_number(start), &bytes[bytes.size() - range.field_from_end]);
  }
  return layout;
}

}  // namespace bitpress::flat
