#pragma once

// Builds a flatbuffer whose byte vectors are not held in memory: they follow the tables in the
// file, and stream from their Data when it is written.

#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/base/data.h"
#include "core/format/model/flat/schema.h"
#include "core/format/model/layout.h"

namespace flatbuffers {
template <bool Is64Aware>
class FlatBufferBuilderImpl;
}

namespace bitpress::flat {

/// Something already built. Zero stands for nothing.
enum class Offset : uint32_t {};

/// The values of one table, gathered before it is built. Defaults and empty values are left out.
class Fields {
 public:
  explicit Fields(const TableType& type) : type_(&type) {}

  Fields& integer(std::string_view name, int64_t value);
  Fields& real(std::string_view name, float value);
  Fields& offset(std::string_view name, Offset value);
  Fields& member(std::string_view union_name, std::string_view table_name, Offset value);

  /// A byte vector, aligned to 16 bytes.
  Fields& bytes(std::string_view name, Data data);

  /// Bytes behind the flatbuffer, whose place in the file goes into a ulong field.
  Fields& bytes_behind(std::string_view name, Data data);

 private:
  friend class Builder;

  enum class Form : uint8_t { Number, Offset, Bytes, BytesBehind };
  struct Value {
    int slot;
    Form form;
    size_t size_bytes;
    uint64_t bits;
    Data data;
  };

  const TableType* type_;
  std::vector<Value> values_;
};

class Builder {
 public:
  Builder();
  ~Builder();

  Offset text(std::string_view text);
  Offset table(Fields& fields);
  Offset tables(std::span<const Offset> tables);

  /// A vector stored as it is in memory.
  template <class T>
  Offset vector(const std::vector<T>& values) {
    return vector(bytes_of(values), sizeof(T));
  }
  Offset vector(ByteView elements, size_t element_bytes);

  /// A vector narrowed to an integer type.
  Offset integers(std::span<const int64_t> values, TensorType type);

  /// Precondition for a valid file: the bytes not `behind` end below 2 GiB, as `inline_bytes`
  /// tells.
  Layout finish(Offset root, const char* identifier);
  uint64_t inline_bytes() const { return inline_bytes_; }

 private:
  struct Deferred {
    uint32_t field_from_end;
    Data data;
  };

  void check_room(uint64_t more_bytes) const;
  void add(const Fields::Value& value);

  std::unique_ptr<flatbuffers::FlatBufferBuilderImpl<false>> builder_;
  std::vector<Deferred> inline_;
  std::vector<Deferred> behind_;
  uint64_t inline_bytes_ = 0;
};

}  // namespace bitpress::flat
