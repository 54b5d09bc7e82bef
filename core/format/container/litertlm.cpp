#include "core/format/container/litertlm.h"

#include <algorithm>
#include <cctype>
#include <cstring>
#include <numeric>
#include <tuple>

#include "core/base/error.h"
#include "core/format/container/container_id.h"
#include "core/format/model/check.h"
#include "core/format/model/file_kind.h"
#include "core/format/model/flat/table.h"
#include "core/format/model/layout.h"
#include "core/format/model/reader.h"
#include "core/format/model/writer.h"

namespace bitpress {
namespace {

constexpr std::string_view kMark = "LITERTLM";
constexpr uint32_t kMajorVersion = 1;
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
  uint64_t list_field = 0;  ///< Refers to the list of sections.
  uint64_t id_field = 0;    ///< Refers to the text of the id; 0 without one.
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
  const flat::Table root = flatbuffer.root(flat::litertlm_schema());
  const auto list = root.child("section_metadata");
  if (!list) fail(ErrorKind::Malformed, "The .litertlm header lists no sections");
  for (const flat::Table& table : list->children("objects")) {
    header.sections.push_back(read_section(file, table, header));
    // Neither offset is zero, so both fields are stored.
    header.fields.push_back({sizeof(Preamble) + table.position_of("begin_offset"),
                             sizeof(Preamble) + table.position_of("end_offset")});
  }
  header.file_order = file_order_of(header.sections);
  header.list_field = sizeof(Preamble) + list->position_of("objects");
  if (const auto system = root.child("system_metadata")) {
    for (const flat::Table& entry : system->children("entries")) {
      const auto value = entry.text("key") == "uuid" ? entry.child("value") : std::nullopt;
      if (value && value->text("value").size() == kContainerIdLength)
        header.id_field = sizeof(Preamble) + value->position_of("value");
    }
  }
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

uint32_t word_at(ByteView bytes, size_t position) {
  uint32_t word = 0;
  std::memcpy(&word, &bytes[position], sizeof word);
  return word;
}

/// Where the elements of the vector or text that a field refers to begin. Their count is before.
size_t elements_at(ByteView header, size_t field) { return field + word_at(header, field) + 4; }

/// The header keeps its size: the list only closes up.
void list_only(MutableByteView view, const Header& header, const std::vector<size_t>& kept) {
  const size_t first = elements_at(view, header.list_field);
  const auto count = static_cast<uint32_t>(kept.size());
  for (size_t place = 0; place < count; ++place) {
    // An entry counts from its own position.
    const uint32_t entry = word_at(view, first + 4 * kept[place]) + 4 * (kept[place] - place);
    std::memcpy(&view[first + 4 * place], &entry, sizeof entry);
  }
  std::memcpy(&view[first - 4], &count, sizeof count);
}

bool has_model_type(const Section& section, std::string_view lower_case) {
  return std::ranges::equal(section.model_type, lower_case, {},
                            [](unsigned char letter) { return std::tolower(letter); });
}

std::optional<size_t> model_of_type(const std::vector<Section>& sections, std::string_view type) {
  for (size_t index = 0; index < sections.size(); ++index) {
    if (sections[index].is_model() && has_model_type(sections[index], type)) return index;
  }
  return std::nullopt;
}

bool holds_weights_of(const Section& weights, const Section& model) {
  return weights.data_type == "TFLiteWeights" && weights.model_type == model.model_type;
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

size_t main_section(const std::vector<Section>& sections) {
  return model_of_type(sections, kMainModelType)
      .value_or(choose_model_section(sections, std::nullopt));
}

std::optional<size_t> embedder_section(const std::vector<Section>& sections) {
  return model_of_type(sections, "tf_lite_embedder");
}

std::optional<size_t> per_layer_embedder_section(const std::vector<Section>& sections) {
  return model_of_type(sections, "tf_lite_per_layer_embedder");
}

Model read_section_model(const std::vector<Section>& sections, size_t index) {
  Model model = read_model(sections[index].data);
  const auto weights = std::ranges::find_if(
      sections, [&](const Section& section) { return holds_weights_of(section, sections[index]); });
  if (weights == sections.end()) return model;
  std::map<uint32_t, BufferIndex> by_id;
  std::map<std::pair<uint64_t, uint64_t>, BufferIndex> by_range;
  for (const ExternalBuffer& buffer : model.external_buffers) {
    if (!buffer.packing.empty() && buffer.packing != "unpacked") {
      fail(ErrorKind::Unsupported, "The weights of section ", index, " are packed as ",
           in_quotes(buffer.packing), ", which Bitpress does not read");
    }
    const auto [entry, is_new] = by_range.try_emplace({buffer.offset, buffer.length});
    if (is_new)
      entry->second = model.buffers.add(weights->data.slice(buffer.offset, buffer.length));
    by_id[buffer.id] = entry->second;
  }
  for (Subgraph& subgraph : model.subgraphs) {
    for (Tensor& tensor : subgraph.tensors) {
      if (tensor.external_buffer != 0)
        tensor.buffer = by_id[std::exchange(tensor.external_buffer, 0)];
    }
  }
  model.external_buffers.clear();
  model.external_buffer_groups.clear();
  check_model(model);
  return model;
}

Data replace_models(const Data& file, const std::map<size_t, Model>& models) {
  Header header = read_header(file);
  std::vector<Section>& sections = header.sections;
  for (const auto& [index, model] : models) sections[index].data = serialize(model);
  std::vector<size_t> kept;
  for (size_t index = 0; index < sections.size(); ++index) {
    bool has_moved = false;
    bool is_read = false;
    for (size_t other = 0; other < sections.size(); ++other) {
      if (sections[other].is_model() && holds_weights_of(sections[index], sections[other]))
        (models.contains(other) ? has_moved : is_read) = true;
    }
    if (is_read || !has_moved) kept.push_back(index);
  }

  // The header is changed in place before anyone can read it.
  Memory bytes(header.size_bytes);
  const MutableByteView view = bytes.as<uint8_t>();
  file.read(0, view);
  list_only(view, header, kept);
  if (header.id_field != 0)
    renew_container_id(view.subspan(elements_at(view, header.id_field), kContainerIdLength),
                       models);
  const auto layout = std::make_shared<Layout>();
  layout->append(Data(std::move(bytes)));
  for (const size_t index : header.file_order) {
    if (!std::ranges::contains(kept, index)) continue;
    Section& section = sections[index];
    section.offset = layout->append(section.data, kSectionAlignment);
    const uint64_t end = layout->size();
    std::memcpy(&view[header.fields[index].begin], &section.offset, sizeof section.offset);
    std::memcpy(&view[header.fields[index].end], &end, sizeof end);
  }
  std::vector<Section> intended;
  for (const size_t index : kept) intended.push_back(sections[index]);
  Data written(layout);
  check_rewritten(written, intended);
  return written;
}

}  // namespace bitpress
