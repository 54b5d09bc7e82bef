#include "core/format/container/litertlm.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <tuple>

#include "core/base/error.h"
#include "core/format/model/file_kind.h"
#include "core/format/model/flat/table.h"
#include "core/format/model/layout.h"
#include "core/format/model/writer.h"

namespace bitpress {
namespace {

constexpr std::string_view kMark = "LITERTLM";
constexpr uint32_t kMajorVersion = 1;
constexpr uint64_t kSectionAlignment = uint64_t{16} * 1024;
constexpr uint64_t kLargestHeaderBytes = uint64_t{1} << 26;

/// The start of the file. The header's flatbuffer follows it.
struct Preamble {
  char mark[8];
  uint32_t major;
  uint32_t minor;
  uint32_t patch;
  uint32_t padding;
  uint64_t header_end;
};
static_assert(sizeof(Preamble) == 32);

struct Header {
  /// Where in the file a section's two offsets are stored.
  struct OffsetFields {
    uint64_t begin;
    uint64_t end;
  };

  uint64_t size_bytes = 0;
  std::vector<Section> sections;
  std::vector<OffsetFields> fields;
  std::vector<size_t> file_order;
};

uint64_t header_end_of(const Data& file) {
  check_file_size(file);
  if (!is_container(file)) fail(ErrorKind::Malformed, "This is not a .litertlm file");
  Preamble preamble{};
  if (file.size() >= sizeof preamble)
    file.read(0, {reinterpret_cast<uint8_t*>(&preamble), sizeof preamble});
  if (preamble.header_end < sizeof preamble || preamble.header_end > file.size()) {
    fail(ErrorKind::Malformed, "The .litertlm file is truncated or damaged: it ends at byte ",
         file.size(), ", inside its header");
  }
  if (preamble.major != kMajorVersion) {
    fail(ErrorKind::Unsupported, "The .litertlm file has version ", preamble.major, '.',
         preamble.minor, "; only version ", kMajorVersion, " is read");
  }
  if (preamble.header_end > kLargestHeaderBytes) {
    fail(ErrorKind::Limit, "The .litertlm header has ", preamble.header_end,
         " bytes; the limit is ", kLargestHeaderBytes);
  }
  return preamble.header_end;
}

Section read_section(const Data& file, const flat::Table& table, const Header& header) {
  const auto begin = static_cast<uint64_t>(table.integer("begin_offset"));
  const auto end = static_cast<uint64_t>(table.integer("end_offset"));
  if (begin < header.size_bytes || end < begin || end > file.size()) {
    fail(ErrorKind::Malformed, "The .litertlm file is truncated or damaged: it ends at byte ",
         file.size(), ", but section ", header.sections.size(), " lies at ", begin, " to ", end);
  }
  const int64_t type = table.integer("data_type");
  const auto* known = table.type()["data_type"].enumeration->find(type);
  Section section{.data_type = known != nullptr ? std::string(known->name) : concat("TYPE_", type),
                  .offset = begin,
                  .data = file.slice(begin, end - begin)};
  for (const flat::Table& item : table.children("items")) {
    if (item.text("key") != "model_type") continue;
    if (const auto value = item.child("value")) section.model_type = value->text("value");
  }
  return section;
}

std::vector<size_t> file_order_of(const std::vector<Section>& sections) {
  std::vector<size_t> order(sections.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(
      order, {}, [&](size_t i) { return std::pair(sections[i].offset, sections[i].data.size()); });
  for (size_t i = 1; i < order.size(); ++i) {
    const Section& before = sections[order[i - 1]];
    if (before.offset + before.data.size() > sections[order[i]].offset) {
      fail(ErrorKind::Malformed, "Sections ", order[i - 1], " and ", order[i],
           " of the .litertlm file overlap");
    }
  }
  return order;
}

Header read_header(const Data& file) {
  Header header{.size_bytes = header_end_of(file)};
  flat::File flatbuffer(file.slice(sizeof(Preamble), header.size_bytes - sizeof(Preamble)),
                        "The .litertlm header", flat::Unknown::Ignore);
  const auto list = flatbuffer.root(flat::litertlm_schema()).child("section_metadata");
  if (!list) fail(ErrorKind::Malformed, "The .litertlm header lists no sections");
  for (const flat::Table& table : list->children("objects")) {
    header.sections.push_back(read_section(file, table, header));
    // Neither offset is zero, so both fields are stored.
    header.fields.push_back({sizeof(Preamble) + table.position_of("begin_offset"),
                             sizeof(Preamble) + table.position_of("end_offset")});
  }
  header.file_order = file_order_of(header.sections);
  return header;
}

/// In a damaged header an offset can share its bytes with something else, which changes with it.
void check_rewritten(const Data& file, const std::vector<Section>& intended) {
  const auto facts = [](const Section& section) {
    return std::tuple(section.data_type, section.model_type, section.offset, section.data.size());
  };
  try {
    if (std::ranges::equal(read_header(file).sections, intended, {}, facts, facts)) return;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::Malformed) throw;
  }
  fail(ErrorKind::Malformed,
       "The .litertlm header is damaged: a section's offsets overlap its other contents");
}

}  // namespace

bool is_container(const Data& file) { return head_of(file, kMark.size()) == kMark; }

std::vector<Section> read_sections(const Data& file) { return read_header(file).sections; }

size_t choose_model_section(const std::vector<Section>& sections, std::optional<int32_t> index) {
  std::string models;
  for (size_t i = 0; i < sections.size(); ++i) {
    if (!sections[i].is_model()) continue;
    if (!index || static_cast<size_t>(*index) == i) return i;
    models += concat(models.empty() ? "" : ", ", i);
  }
  if (models.empty()) fail(ErrorKind::Unsupported, "The .litertlm file holds no model");
  fail(ErrorKind::BadArgument, "Section ", *index, " is not a model; these are: ", models);
}

Data map_model_sections(const Data& file, const SectionMapper& map) {
  Header header = read_header(file);
  for (size_t index = 0; index < header.sections.size(); ++index) {
    Section& section = header.sections[index];
    if (!section.is_model()) continue;
    if (const std::optional<Model> model = map(section, index)) section.data = serialize(*model);
  }

  // The header keeps its size, so its offsets are changed in place before anyone can read it.
  Memory bytes(header.size_bytes);
  const MutableByteView view = bytes.as<uint8_t>();
  file.read(0, view);
  const auto layout = std::make_shared<Layout>();
  layout->append(Data(std::move(bytes)));
  for (const size_t index : header.file_order) {
    Section& section = header.sections[index];
    section.offset = layout->append(section.data, kSectionAlignment);
    const uint64_t end = layout->size();
    std::memcpy(&view[header.fields[index].begin], &section.offset, sizeof section.offset);
    std::memcpy(&view[header.fields[index].end], &end, sizeof end);
  }
  Data written(layout);
  check_rewritten(written, header.sections);
  return written;
}

}  // namespace bitpress
