#include "core/format/model/zip.h"

#include <algorithm>
#include <cstring>
#include <string_view>

#include "core/base/error.h"
#include "core/format/model/file_kind.h"

namespace bitpress {
namespace {

// An archive is its entries, a directory with one record for each, and an end record.
constexpr std::string_view kEntryMark = "PK\x03\x04";

namespace record {
constexpr std::string_view kMark = "PK\x01\x02";
constexpr size_t kFileSize = 24;
constexpr size_t kNameLength = 28;
constexpr size_t kExtraLength = 30;
constexpr size_t kCommentLength = 32;
constexpr size_t kEntryOffset = 42;
constexpr size_t kBytes = 46;
}  // namespace record

namespace end {
constexpr std::string_view kMark = "PK\x05\x06";
constexpr std::string_view kZip64Mark = "PK\x06\x07";
constexpr size_t kZip64Bytes = 20;
constexpr size_t kDirectorySize = 12;
constexpr size_t kDirectoryOffset = 16;
constexpr size_t kBytes = 22;
constexpr size_t kSearchBytes = kZip64Bytes + kBytes + UINT16_MAX;
}  // namespace end

constexpr size_t kLargestDirectoryBytes = size_t{1} << 26;
constexpr size_t kLongestPaddingBytes = 64;

[[noreturn]] void refuse(std::string_view why) {
  fail(ErrorKind::Malformed, "The ZIP archive at the model's end is truncated or damaged: ", why);
}

template <class T>
T number_at(std::string_view bytes, size_t position) {
  if (position + sizeof(T) > bytes.size()) refuse("its directory is cut short");
  T value;
  std::memcpy(&value, bytes.data() + position, sizeof value);
  return value;
}

std::string text_from(const Data& data, uint64_t start) {
  return head_of(data.slice(start, data.size() - start), SIZE_MAX);
}

/// The directory and all that follows it.
struct Directory {
  uint64_t position = 0;
  std::string bytes;
  size_t end_record = 0;
  std::vector<size_t> records;
};

std::optional<Directory> find_directory(const Data& data) {
  const uint64_t searched = data.size() - std::min<uint64_t>(data.size(), end::kSearchBytes);
  const std::string tail = text_from(data, searched);
  const size_t found = tail.rfind(end::kMark);
  if (found == std::string::npos) return std::nullopt;
  if (tail.size() - found < end::kBytes) refuse("its end record is cut short");
  if (found >= end::kZip64Bytes &&
      std::string_view(tail).substr(found - end::kZip64Bytes).starts_with(end::kZip64Mark)) {
    fail(ErrorKind::Unsupported,
         "The model ends in a ZIP64 archive, which Bitpress cannot carry over");
  }
  const auto size = number_at<uint32_t>(tail, found + end::kDirectorySize);
  if (size > searched + found || size > kLargestDirectoryBytes)
    refuse("its directory does not fit");

  Directory directory{.position = searched + found - size, .end_record = size};
  directory.bytes = text_from(data, directory.position);
  const std::string_view records(directory.bytes.data(), size);
  for (size_t at = 0; at != size;) {
    if (at + record::kBytes > size || !records.substr(at).starts_with(record::kMark)) {
      refuse("its directory has a broken record");
    }
    directory.records.push_back(at);
    at += record::kBytes + number_at<uint16_t>(records, at + record::kNameLength) +
          number_at<uint16_t>(records, at + record::kExtraLength) +
          number_at<uint16_t>(records, at + record::kCommentLength);
  }
  return directory;
}

Directory directory_of(const AppendedZip& zip) {
  std::optional<Directory> directory = find_directory(zip.data);
  if (!directory) refuse("it has no directory");
  return std::move(*directory);
}

}  // namespace

std::optional<AppendedZip> find_zip(const Data& file, uint64_t earliest) {
  const Data rest = file.slice(earliest, file.size() - earliest);
  const std::optional<Directory> directory = find_directory(rest);
  if (!directory) {
    if (head_of(rest, kLongestPaddingBytes).contains(kEntryMark)) {
      refuse(concat("the file ends at byte ", file.size(), ", before its directory"));
    }
    return std::nullopt;
  }
  // Offsets count from the file's start or from the archive's: the directory's own tells which.
  const auto directory_offset =
      number_at<uint32_t>(directory->bytes, directory->end_record + end::kDirectoryOffset);
  uint32_t first = directory_offset;
  for (const size_t at : directory->records) {
    const auto offset = number_at<uint32_t>(directory->bytes, at + record::kEntryOffset);
    if (offset >= directory_offset) refuse("an entry lies behind its directory");
    first = std::min(first, offset);
  }
  if (directory_offset - first > directory->position) refuse("an entry lies inside the model");
  const uint64_t start = directory->position - (directory_offset - first);
  return AppendedZip{rest.slice(start, rest.size() - start), first};
}

std::vector<ZipEntry> zip_entries(const AppendedZip& zip) {
  const Directory directory = directory_of(zip);
  std::vector<ZipEntry> entries;
  for (const size_t at : directory.records) {
    const auto name_length = number_at<uint16_t>(directory.bytes, at + record::kNameLength);
    entries.push_back({directory.bytes.substr(at + record::kBytes, name_length),
                       number_at<uint32_t>(directory.bytes, at + record::kFileSize)});
  }
  return entries;
}

std::vector<Data> zip_placed_at(const AppendedZip& zip, uint64_t position) {
  // Past 32 bits, offsets count from the archive's start, which ZIP readers also accept.
  const uint64_t origin = position + zip.data.size() < UINT32_MAX ? position : 0;
  Directory directory = directory_of(zip);
  const auto rebase = [&](size_t at) {
    const auto offset =
        static_cast<uint32_t>(number_at<uint32_t>(directory.bytes, at) - zip.file_offset + origin);
    std::memcpy(&directory.bytes[at], &offset, sizeof offset);
  };
  for (const size_t at : directory.records) rebase(at + record::kEntryOffset);
  rebase(directory.end_record + end::kDirectoryOffset);
  return {zip.data.slice(0, directory.position), Data::copy_of(bytes_of(directory.bytes))};
}

}  // namespace bitpress
