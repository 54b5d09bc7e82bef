#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "core/base/json.h"
#include "core/base/limits.h"
#include "core/format/model/layout.h"
#include "core/format/model/short_names.h"
#include "core/run/statistics/statistics.h"

namespace bitpress {
namespace {

constexpr const char* kVersionKey = "bitpress_version";
constexpr const char* kSampleCountKey = "num_samples_calibrated";
constexpr const char* kRandomKey = "bitpress_random_samples";
constexpr int kVersion = 1;

/// Python writes Infinity and NaN as bare words, which JSON does not have.
std::string with_standard_numbers(std::string_view text) {
  std::string standard(text);
  bool in_string = false;
  for (size_t i = 0; i < standard.size(); ++i) {
    const char byte = standard[i];
    if (byte == '"') {
      in_string = !in_string;
    } else if (in_string) {
      i += byte == '\\' ? 1 : 0;
    } else if (byte == 'I' && text.substr(i).starts_with("Infinity")) {
      standard.replace(i, 8, "1e300   ");
    } else if (byte == 'N' && text.substr(i).starts_with("NaN")) {
      standard.replace(i, 3, "{ }");
    }
  }
  return standard;
}

int64_t read_count(const Json& object, const char* key, std::string_view owner) {
  const auto found = object.find(key);
  if (found == object.end()) return 0;
  const double count = found->is_number() ? found->get<double>() : -1;
  if (count < 0 || count > 0x1p53) {
    fail(ErrorKind::BadData, "The ", key, " of ", owner, " is not a count");
  }
  return static_cast<int64_t>(count);
}

/// One tensor's entry.
class EntryReader {
 public:
  EntryReader(const Json& json, std::string_view name) : json_(json), name_(quoted_name(name)) {}

  TensorStatistics read() const {
    if (!json_.is_object()) refuse("entry", "is not an object with min and max");
    TensorStatistics tensor;
    if (json_.contains("min") || json_.contains("max")) read_range(tensor);
    tensor.pinned = json_.contains("pinned") && json_["pinned"] == true;
    if (json_.contains("histogram_bins")) tensor.histogram = histogram();
    if (has("mu2")) tensor.mu2 = finite_numbers("mu2");
    if (has("hessian")) {
      tensor.hessian = std::make_shared<std::vector<float>>(finite_numbers("hessian"));
    }
    if (has("mu2") || has("hessian"))
      tensor.moment_samples = read_count(json_, "num_samples", name_);
    return tensor;
  }

 private:
  [[noreturn]] void refuse(std::string_view key, std::string_view fault) const {
    fail(ErrorKind::BadData, "In the statistics, the ", key, " of ", name_, " ", fault);
  }

  bool has(const char* key) const { return json_.contains(key) && !json_[key].is_null(); }

  void flatten(const Json& value, const char* key, std::vector<float>& into) const {
    if (value.is_array()) {
      for (const Json& element : value) flatten(element, key, into);
    } else if (value.is_number()) {
      into.push_back(static_cast<float>(value.get<double>()));
    } else {
      refuse(key, "is not a number");
    }
  }

  std::vector<float> numbers(const char* key) const {
    std::vector<float> values;
    if (json_.contains(key)) flatten(json_[key], key, values);
    if (values.empty()) refuse(key, "is missing");
    return values;
  }

  std::vector<float> finite_numbers(const char* key) const {
    std::vector<float> values = numbers(key);
    if (!std::ranges::all_of(values, [](float value) { return std::isfinite(value); })) {
      refuse(key, "is not finite");
    }
    return values;
  }

  /// A sentinel at either end says only that the tensor is a mask; 0 is in every encoding anyway.
  void read_range(TensorStatistics& tensor) const {
    Range range{std::ranges::min(numbers("min")), std::ranges::max(numbers("max"))};
    if (range.empty()) refuse("min", concat("is above its max: ", range.min, " > ", range.max));
    if (std::abs(range.max) >= kSentinelMagnitude) range.max = 0;
    if (std::abs(range.min) >= kSentinelMagnitude) range.min = std::min(range.max, 0.0F);
    tensor.range = {range.min, std::max(range.min, range.max)};
    for (const Json* level = &json_["min"]; level->is_array() && !level->empty();
         level = &level->front()) {
      tensor.rank = std::min(tensor.rank + 1, limits::kRank);
    }
  }

  Histogram histogram() const {
    std::vector<Histogram::Bin> bins;
    for (const Json& bin : json_["histogram_bins"]) {
      if (!bin.is_array() || bin.size() != 2 || !bin[0].is_number_integer() ||
          !bin[1].is_number_unsigned() || std::abs(bin[0].get<double>()) > UINT16_MAX) {
        refuse("histogram_bins", "is not a list of [key, count] pairs");
      }
      bins.push_back({bin[0].get<int32_t>(), bin[1].get<uint64_t>()});
    }
    Histogram histogram;
    histogram.add_bins(bins);
    return histogram;
  }

  const Json& json_;
  std::string name_;
};

void read_metadata(Json metadata, Statistics& statistics) {
  if (!metadata.is_object()) fail(ErrorKind::BadData, "The statistics' metadata is not an object");
  const int64_t version = read_count(metadata, kVersionKey, "the statistics");
  if (version > kVersion) {
    fail(ErrorKind::Unsupported, "The statistics are of format version ", version,
         ", and this Bitpress reads up to version ", kVersion);
  }
  statistics.sample_count = read_count(metadata, kSampleCountKey, "the statistics");
  statistics.from_random_samples = metadata.value(kRandomKey, Json()) == true;
  metadata.erase(kRandomKey);
  metadata.erase(kVersionKey);
  metadata.erase(kSampleCountKey);
  if (!metadata.empty()) statistics.other_metadata = json_text(metadata);
}

// The writer appends text, as a Hessian held as JSON values would take several times the memory.

/// With all the digits of a double, so that Python, which reads doubles, gets the same float32.
void append_nested(std::string& text, float value, size_t rank) {
  text += concat(std::string(rank, '['), json_text(Json(value)), std::string(rank, ']'));
}

template <class Append>
void append_list(std::string& text, size_t count, const Append& append_element) {
  text += '[';
  for (size_t i = 0; i < count; ++i) {
    if (i > 0) text += ',';
    append_element(i);
  }
  text += ']';
}

void append_numbers(std::string& text, std::span<const float> values) {
  append_list(text, values.size(), [&](size_t i) {
    // The library's shortest digits take a fiftieth of the time of `number_text`.
    std::array<char, 32> digits{};
    if (std::isfinite(values[i])) {
      text.append(digits.data(), nlohmann::detail::to_chars(
                                     digits.data(), digits.data() + digits.size(), values[i]));
    } else {
      text += number_text(values[i]);
    }
  });
}

/// A square matrix as a list of rows. Its text, three times its size, is made as it is read.
class MatrixText final : public ByteSource {
 public:
  explicit MatrixText(std::shared_ptr<const std::vector<float>> values)
      : values_(std::move(values)),
        order_(static_cast<size_t>(std::sqrt(static_cast<double>(values_->size())))) {
    for (size_t row = 0; row < order_; ++row)
      starts_.push_back(starts_.back() + row_text(row).size());
  }

  uint64_t size() const override { return starts_.back(); }

  void read(uint64_t offset, MutableByteView into) const override {
    auto row = static_cast<size_t>(std::ranges::upper_bound(starts_, offset) - starts_.begin()) - 1;
    for (auto skipped = static_cast<size_t>(offset - starts_[row]); !into.empty(); skipped = 0) {
      const std::string text = row_text(row++);
      const size_t count = std::min(into.size(), text.size() - skipped);
      std::copy_n(text.data() + skipped, count, into.data());
      into = into.subspan(count);
    }
  }

 private:
  std::string row_text(size_t row) const {
    std::string text = row == 0 ? "[" : "";
    append_numbers(text, std::span(*values_).subspan(row * order_, order_));
    return text += row + 1 == order_ ? ']' : ',';
  }

  std::shared_ptr<const std::vector<float>> values_;
  size_t order_;
  std::vector<uint64_t> starts_{0};
};

/// Moves the text so far into the file.
void flush_text(Layout& file, std::string& text) {
  file.append(Data::copy_of(bytes_of(text)));
  text.clear();
}

void append_entry(Layout& file, std::string& text, const TensorStatistics& tensor) {
  const Range range = tensor.range.empty() ? Range{0, 0} : tensor.range;
  append_nested(text += R"({"min":)", range.min, tensor.rank);
  append_nested(text += R"(,"max":)", range.max, tensor.rank);
  if (tensor.pinned) text += R"(,"pinned":true)";
  if (tensor.hessian || !tensor.mu2.empty()) {
    text += concat(R"(,"num_samples":)", tensor.moment_samples);
  }
  if (!tensor.mu2.empty()) append_numbers(text += R"(,"mu2":)", tensor.mu2);
  if (tensor.hessian) {
    flush_text(file, text += R"(,"hessian":)");
    file.append(Data(std::make_shared<MatrixText>(tensor.hessian)));
  }
  if (tensor.histogram) {
    const auto bins = tensor.histogram->bins();
    append_list(text += R"(,"histogram_bins":)", bins.size(),
                [&](size_t i) { text += concat('[', bins[i].key, ',', bins[i].count, ']'); });
  }
  text += '}';
}

}  // namespace

Statistics parse_statistics(std::string_view text) {
  const Json json =
      parse_json(with_standard_numbers(text), ErrorKind::BadData, "The statistics file");
  const bool is_wrapped = json.contains("model_qsvs");
  const Json& entries = is_wrapped ? json["model_qsvs"] : json;
  if (!entries.is_object()) {
    fail(ErrorKind::BadData, "Statistics are an object whose model_qsvs maps tensor names to their",
         " min and max", json.is_array() ? "; this is an array, as a recipe is" : "");
  }
  Statistics statistics;
  if (is_wrapped && json.contains("metadata")) read_metadata(json["metadata"], statistics);
  for (const auto& [name, entry] : entries.items()) {
    TensorStatistics tensor = EntryReader(entry, name).read();
    if (!tensor.range.empty()) statistics.tensors.emplace(name, std::move(tensor));
  }
  return statistics;
}

Data statistics_file(const Statistics& statistics) {
  Json metadata = Json::object();
  if (!statistics.other_metadata.empty()) {
    metadata = parse_json(statistics.other_metadata, ErrorKind::Internal, "Kept metadata");
  }
  metadata[kVersionKey] = kVersion;
  metadata[kSampleCountKey] = statistics.sample_count;
  if (statistics.from_random_samples) metadata[kRandomKey] = true;

  const auto file = std::make_shared<Layout>();
  std::string text = R"({"model_qsvs":{)";
  const char* separator = "\n";
  for (const auto& [name, tensor] : statistics.tensors) {
    text += concat(separator, json_text(Json(name)), ':');
    append_entry(*file, text, tensor);
    separator = ",\n";
  }
  text += concat("\n},\"metadata\":", json_text(metadata), "}\n");
  flush_text(*file, text);
  return Data(file);
}

std::string statistics_text(const Statistics& statistics) {
  const auto text = statistics_file(statistics).load();
  return {text->as<char>().begin(), text->as<char>().end()};
}

}  // namespace bitpress
