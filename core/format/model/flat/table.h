#pragma once

// Reads a flatbuffer by range, checking each access. The library's verifier and accessors need the
// whole buffer in memory, weights included.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/base/data.h"
#include "core/format/model/flat/schema.h"

namespace bitpress::flat {

class Table;

/// What to do with a field or union member that the schema lacks.
enum class Unknown : uint8_t { Refuse, Ignore };

class File {
 public:
  /// `subject` opens each message: "The model".
  File(Data data, std::string_view subject, Unknown unknown);

  Table root(const Schema& schema);

  /// The range as Data, which is not read.
  Data slice(uint64_t offset, uint64_t size_bytes);

  /// Where the last byte that anything referred to ends.
  uint64_t end_of_use() const { return end_of_use_; }

 private:
  friend class Table;

  static constexpr size_t kPageBytes = size_t{1} << 14;
  struct Page {
    uint64_t number = UINT64_MAX;
    std::vector<uint8_t> bytes;
  };

  void check_range(uint64_t offset, uint64_t size_bytes);
  void read(uint64_t offset, MutableByteView into);
  void spend(uint64_t size_bytes);
  uint64_t follow(uint64_t offset);

  template <class T>
  T get(uint64_t offset) {
    T value;
    read(offset, {reinterpret_cast<uint8_t*>(&value), sizeof value});
    return value;
  }

  Data data_;
  std::string subject_;
  Unknown unknown_;
  uint64_t end_of_use_ = 0;
  uint64_t budget_bytes_;
  std::array<Page, 128> pages_;
};

/// A field that is absent reads as its default, or as empty. The File must outlive its tables.
class Table {
 public:
  Table(File& file, const TableType& type, uint64_t position);

  const TableType& type() const { return *type_; }

  /// Where the field is stored in the file; 0 when it is absent.
  uint64_t position_of(std::string_view name) const { return position_of((*type_)[name].slot); }
  bool has(std::string_view name) const { return position_of(name) != 0; }

  int64_t integer(std::string_view name) const;
  int32_t int32(std::string_view name) const { return static_cast<int32_t>(integer(name)); }
  bool flag(std::string_view name) const { return integer(name) != 0; }
  float real(std::string_view name) const;
  std::string text(std::string_view name) const;

  /// A vector's elements, which are not read.
  Data bytes(std::string_view name) const;

  /// A vector of any integer type, widened.
  std::vector<int64_t> integers(std::string_view name) const;

  /// A vector whose elements are stored as T.
  template <class T>
  std::vector<T> values(std::string_view name) const {
    const Extent extent = charged_extent(name, sizeof(T));
    std::vector<T> result(extent.count);
    file_->read(extent.start,
                {reinterpret_cast<uint8_t*>(result.data()), extent.count * sizeof(T)});
    return result;
  }

  /// A table, or whichever member a union holds.
  std::optional<Table> child(std::string_view name) const;
  std::vector<Table> children(std::string_view name) const;
  size_t count(std::string_view name) const { return extent_of(name, sizeof(uint32_t)).count; }

 private:
  struct Extent {
    uint64_t start = 0;
    uint32_t count = 0;
  };

  uint64_t position_of(int slot) const;
  Extent extent_of(std::string_view name, size_t element_bytes) const;
  Extent charged_extent(std::string_view name, size_t element_bytes) const;
  const TableType* member_of(const FieldType& field) const;
  void refuse_unknown_fields() const;

  File* file_;
  const TableType* type_;
  uint64_t position_;
  uint64_t vtable_ = 0;
  int slot_count_ = 0;
};

}  // namespace bitpress::flat
