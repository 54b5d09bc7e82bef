#include "core/format/model/flat/table.h"

#include <algorithm>
#include <utility>

#include "core/base/error.h"
#include "core/format/model/decode.h"

namespace bitpress::flat {
namespace {

// Tables and vectors may be shared, so a small file could unfold without end. All that is copied
// out of it is charged to a budget.
constexpr uint64_t kSmallestBudgetBytes = uint64_t{1} << 22;
constexpr uint64_t kLargestBudgetBytes = uint64_t{1} << 30;
constexpr uint64_t kBudgetPerFileByte = 32;
constexpr uint64_t kChargePerTable = 64;

constexpr int kVtableHeaderBytes = 4;

}  // namespace

File::File(Data data, std::string_view subject, Unknown unknown)
    : data_(std::move(data)),
      subject_(subject),
      unknown_(unknown),
      budget_bytes_(std::clamp(data_.size() * kBudgetPerFileByte, kSmallestBudgetBytes,
                               kLargestBudgetBytes)) {}

Table File::root(const Schema& schema) { return {*this, schema.root(), follow(0)}; }

void File::check_range(uint64_t offset, uint64_t size_bytes) {
  if (offset > data_.size() || size_bytes > data_.size() - offset) {
    fail(ErrorKind::Malformed, subject_, " is truncated or damaged: it ends at byte ", data_.size(),
         ", but refers to ", size_bytes, " bytes at ", offset);
  }
  end_of_use_ = std::max(end_of_use_, offset + size_bytes);
}

Data File::slice(uint64_t offset, uint64_t size_bytes) {
  check_range(offset, size_bytes);
  return size_bytes == 0 ? Data() : data_.slice(offset, size_bytes);
}

void File::read(uint64_t offset, MutableByteView into) {
  check_range(offset, into.size());
  while (!into.empty()) {
    const uint64_t number = offset / kPageBytes;
    const auto within = static_cast<size_t>(offset % kPageBytes);
    Page& page = pages_[number % pages_.size()];
    if (page.number != number) {
      page.bytes.resize(std::min<uint64_t>(kPageBytes, data_.size() - (offset - within)));
      data_.read(offset - within, page.bytes);
      page.number = number;
    }
    const size_t count = std::min(into.size(), page.bytes.size() - within);
    std::copy_n(page.bytes.data() + within, count, into.data());
    into = into.subspan(count);
    offset += count;
  }
}

void File::spend(uint64_t size_bytes) {
  if (size_bytes > budget_bytes_) {
    fail(ErrorKind::Limit, subject_, " unfolds into more structure than the limit of ",
         kBudgetPerFileByte, " times its size, or ", kLargestBudgetBytes, " bytes");
  }
  budget_bytes_ -= size_bytes;
}

uint64_t File::follow(uint64_t offset) {
  const auto distance = get<uint32_t>(offset);
  if (distance == 0) fail(ErrorKind::Malformed, subject_, " is damaged at byte ", offset);
  return offset + distance;
}

Table::Table(File& file, const TableType& type, uint64_t position)
    : file_(&file), type_(&type), position_(position) {
  file.spend(kChargePerTable);
  const int64_t vtable = static_cast<int64_t>(position) - file.get<int32_t>(position);
  const int vtable_bytes = vtable < 0 ? 0 : file.get<uint16_t>(vtable);
  if (vtable_bytes < kVtableHeaderBytes || vtable_bytes % 2 != 0) {
    fail(ErrorKind::Malformed, file.subject_, " is damaged: byte ", position, " starts no ",
         type.name, " table");
  }
  vtable_ = vtable;
  slot_count_ = (vtable_bytes - kVtableHeaderBytes) / 2;
  file.check_range(vtable_, vtable_bytes);
  if (file.unknown_ == Unknown::Refuse) refuse_unknown_fields();
}

void Table::refuse_unknown_fields() const {
  for (int slot = static_cast<int>(type_->fields.size()); slot < slot_count_; ++slot) {
    file_->spend(sizeof(uint16_t));
    if (position_of(slot) != 0) {
      fail(ErrorKind::Unsupported, file_->subject_, " uses field ", slot, " of ", type_->name,
           ", which is newer than this version of Bitpress and would be lost");
    }
  }
}

uint64_t Table::position_of(int slot) const {
  if (slot >= slot_count_) return 0;
  const auto offset = file_->get<uint16_t>(vtable_ + kVtableHeaderBytes + 2 * slot);
  return offset == 0 ? 0 : position_ + offset;
}

int64_t Table::integer(std::string_view name) const {
  const FieldType& field = (*type_)[name];
  const uint64_t position = position_of(field.slot);
  if (position == 0) return field.default_integer;
  std::array<uint8_t, sizeof(int64_t)> stored{};
  file_->read(position, {stored.data(), field.number_bytes()});
  int64_t value = 0;
  unpack_codes(field.number, stored, 0, std::span(&value, 1));
  return value;
}

float Table::real(std::string_view name) const {
  const uint64_t position = position_of(name);
  return position == 0 ? (*type_)[name].default_real : file_->get<float>(position);
}

Table::Extent Table::extent_of(std::string_view name, size_t element_bytes) const {
  const uint64_t position = position_of(name);
  if (position == 0) return {};
  const uint64_t vector = file_->follow(position);
  const Extent extent{vector + sizeof(uint32_t), file_->get<uint32_t>(vector)};
  file_->check_range(extent.start, uint64_t{extent.count} * element_bytes);
  return extent;
}

Table::Extent Table::charged_extent(std::string_view name, size_t element_bytes) const {
  const Extent extent = extent_of(name, element_bytes);
  file_->spend(uint64_t{extent.count} * element_bytes);
  return extent;
}

std::string Table::text(std::string_view name) const {
  const std::vector<char> characters = values<char>(name);
  return {characters.begin(), characters.end()};
}

Data Table::bytes(std::string_view name) const {
  const Extent extent = extent_of(name, 1);
  return file_->slice(extent.start, extent.count);
}

std::vector<int64_t> Table::integers(std::string_view name) const {
  const FieldType& field = (*type_)[name];
  const Extent extent = extent_of(name, field.number_bytes());
  file_->spend(uint64_t{extent.count} * sizeof(int64_t));
  std::vector<uint8_t> stored(extent.count * field.number_bytes());
  file_->read(extent.start, stored);
  std::vector<int64_t> result(extent.count);
  unpack_codes(field.number, stored, 0, result);
  return result;
}

const TableType* Table::member_of(const FieldType& field) const {
  const uint64_t tag_position = position_of(field.slot - 1);
  const int64_t tag = tag_position == 0 ? 0 : file_->get<uint8_t>(tag_position);
  if (const EnumType::Member* member = field.enumeration->find(tag)) return member->table;
  if (file_->unknown_ == Unknown::Refuse) {
    fail(ErrorKind::Unsupported, file_->subject_, " uses type ", tag, " of ", type_->name, '.',
         field.name, ", which is newer than this version of Bitpress and would be lost");
  }
  return nullptr;
}

std::optional<Table> Table::child(std::string_view name) const {
  const FieldType& field = (*type_)[name];
  const uint64_t position = position_of(field.slot);
  if (position == 0) return std::nullopt;
  const TableType* type = field.kind == Kind::Union ? member_of(field) : field.table;
  if (type == nullptr) return std::nullopt;
  return Table(*file_, *type, file_->follow(position));
}

std::vector<Table> Table::children(std::string_view name) const {
  const Extent extent = extent_of(name, sizeof(uint32_t));
  const TableType& type = *(*type_)[name].table;
  std::vector<Table> tables;
  for (uint64_t i = 0; i < extent.count; ++i) {
    tables.emplace_back(*file_, type, file_->follow(extent.start + i * sizeof(uint32_t)));
  }
  return tables;
}

}  // namespace bitpress::flat
