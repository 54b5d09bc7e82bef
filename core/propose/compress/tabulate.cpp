#include "core/propose/compress/tabulate.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

#include "core/fit/rounding.h"
#include "core/format/model/decode.h"
#include "core/propose/compress/cluster.h"

namespace bitpress {
namespace {

/// An element's bytes, little-endian. Comparing these keeps -0 apart from 0, and NaNs as they are.
using Pattern = uint64_t;
using Tables = std::vector<std::vector<Pattern>>;

Lut assemble(const Tensor& tensor, std::optional<int> axis, const Tables& tables,
             std::span<const uint8_t> indices) {
  size_t stride = 1;
  for (const auto& table : tables) stride = std::max(stride, table.size());
  const auto width = static_cast<size_t>(storage_bytes(tensor.type, 1));
  std::vector<uint8_t> bytes(tables.size() * stride * width);
  for (size_t table = 0; table < tables.size(); ++table) {
    for (size_t entry = 0; entry < tables[table].size(); ++entry) {
      std::memcpy(&bytes[(table * stride + entry) * width], &tables[table][entry], width);
    }
  }
  const int index_bits = std::max(1, static_cast<int>(std::bit_width(stride - 1)));
  return {.type = tensor.type,
          .shape = tensor.shape,
          .axis = axis,
          .index_bits = index_bits,
          .stride = stride,
          .tables = Data::copy_of(bytes),
          .indices = pack_indices(indices, index_bits)};
}

Pattern pattern_of(double value, TensorType type) {
  if (type == TensorType::Float32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  const double highest = std::min(static_cast<double>(highest_code(type)), 0x1p62);
  return static_cast<Pattern>(static_cast<int64_t>(std::clamp(value, -highest - 1, highest)));
}

}  // namespace

std::optional<Lut> exact_lut(const Model& model, const Tensor& tensor, std::optional<int> axis,
                             int max_index_bits) {
  const TableLayout layout(tensor.shape, axis);
  const auto stored = model.data_of(tensor).load();
  const auto width = static_cast<size_t>(storage_bytes(tensor.type, 1));
  Tables tables(layout.tables());
  std::vector<uint8_t> indices(layout.elements());
  for (size_t element = 0; element < indices.size(); ++element) {
    Pattern pattern = 0;
    std::memcpy(&pattern, stored->data() + element * width, width);
    auto& table = tables[layout.table_of(element)];
    const size_t entry = std::ranges::find(table, pattern) - table.begin();
    if (entry == size_t{1} << max_index_bits) return std::nullopt;
    if (entry == table.size()) table.push_back(pattern);
    indices[element] = static_cast<uint8_t>(entry);
  }
  return assemble(tensor, axis, tables, indices);
}

Lut clustered_lut(const Model& model, const Tensor& tensor, std::optional<int> axis, int index_bits,
                  const Moments& inputs) {
  const TableLayout layout(tensor.shape, axis);
  std::vector<float> values(layout.elements());
  unpack_floats(tensor.type, model.data_of(tensor).load()->as<uint8_t>(), 0, values);
  std::optional<Rounder> rounder;
  if (inputs.rows > 0) rounder.emplace(inputs, kUsualDamping);
  const std::span<const float> importance = rounder ? rounder->powers() : std::span<const float>();
  const size_t columns = importance.size();

  std::vector<std::vector<double>> centers;
  Tables tables(layout.tables());
  for (size_t table = 0; table < layout.tables(); ++table) {
    std::vector<WeightedValue> members(layout.elements_per_table());
    for (size_t position = 0; position < members.size(); ++position) {
      const size_t element = layout.element_at(table, position);
      members[position] = {values[element], columns == 0 ? 1 : importance[element % columns]};
    }
    centers.push_back(optimal_centers(std::move(members), size_t{1} << index_bits,
                                      tensor.type != TensorType::Float32));
    for (const double center : centers.back())
      tables[table].push_back(pattern_of(center, tensor.type));
  }

  std::vector<uint8_t> indices(values.size());
  const auto round = [&](size_t element, float value) {
    const std::vector<double>& table = centers[layout.table_of(element)];
    indices[element] = static_cast<uint8_t>(nearest_center(table, value));
    return static_cast<float>(table[indices[element]]);
  };
  if (!rounder) {
    for (size_t element = 0; element < values.size(); ++element) round(element, values[element]);
  } else {
    rounder->round(values, [&](size_t column, size_t first_row, std::span<float> part) {
      for (size_t row = 0; row < part.size(); ++row)
        part[row] = round((first_row + row) * columns + column, part[row]);
    });
  }
  return assemble(tensor, axis, tables, indices);
}

std::optional<double> lut_snr_db(const Model& model, TensorRef ref, const Lut& lut) {
  const std::vector<float> exact = real_values(model, ref);
  std::vector<float> approximate(exact.size());
  Dequantizer(model, ref).decode(decode(lut), 0, approximate);
  double signal = 0;
  double noise = 0;
  for (size_t i = 0; i < exact.size(); ++i) {
    signal += double{exact[i]} * exact[i];
    noise += std::pow(double{exact[i]} - approximate[i], 2);
  }
  if (noise == 0) return std::nullopt;
  return 10 * std::log10(signal / noise);
}

}  // namespace bitpress
