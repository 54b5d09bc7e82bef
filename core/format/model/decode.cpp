#include "core/format/model/decode.h"

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>

#include "core/base/cached.h"
#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/format/model/short_names.h"
#include "core/format/model/sparse.h"

namespace bitpress {
namespace {

constexpr size_t kPieceElements = size_t{1} << 16;

/// The count of a tensor's elements, where that many numbers fit in one block of memory.
size_t loadable_count(const Tensor& tensor, size_t number_bytes) {
  const int64_t count = element_count(tensor.shape);
  if (count > limits::kAllocationBytes / static_cast<int64_t>(number_bytes)) {
    fail(ErrorKind::Limit, "Tensor ", quoted_name(tensor.name),
         " is too large to load whole: the limit is ", limits::kAllocationBytes, " bytes");
  }
  return static_cast<size_t>(count);
}

std::vector<float> unscaled_values(const Model& model, const Tensor& tensor) {
  const auto stored = dense_data(model, tensor).load();
  std::vector<float> values(loadable_count(tensor, sizeof(float)));
  unpack_floats(tensor.type, stored->as<uint8_t>(), 0, values);
  return values;
}

/// Fills the tensor out at the first read, and lets go of it once its end was read.
class SparseSource final : public ByteSource {
 public:
  SparseSource(Tensor tensor, Data stored)
      : tensor_(std::move(tensor)), stored_(std::move(stored)) {}

  uint64_t size() const override {
    return storage_bytes(tensor_.type, element_count(tensor_.shape));
  }

  void read(uint64_t offset, MutableByteView into) const override {
    const auto dense = dense_.hold(
        [&] { return std::make_shared<Memory>(densify(tensor_, stored_.load()->as<uint8_t>())); });
    std::copy_n(dense->data() + offset, into.size(), into.data());
    if (offset + into.size() == dense->size()) dense_.release();
  }

 private:
  Tensor tensor_;
  Data stored_;
  mutable Cached<Memory> dense_;
};

/// A model of one constant, tensor 0, and the tensors that hold its block parameters.
Model isolate(const Model& model, TensorRef ref) {
  Model alone;
  auto& tensors = alone.subgraphs.emplace_back().tensors;
  const auto copy = [&](TensorIndex index) {
    if (index == kNoTensor) return kNoTensor;
    Tensor tensor = model[TensorRef{ref.subgraph, index}];
    tensor.buffer = alone.buffers.add(model.data_of(tensor));
    return tensors.add(std::move(tensor));
  };
  copy(ref.tensor);
  if (std::optional<BlockQuantization> blocks = model[ref].quantization.blocks) {
    blocks->scales = copy(blocks->scales);
    blocks->zero_points = copy(blocks->zero_points);
    tensors.front().quantization.blocks = blocks;
  }
  return alone;
}

/// Holds the scales, of which blocks have many, only from its first read until its end was read.
class RealSource final : public ByteSource {
 public:
  RealSource(const Model& model, TensorRef ref)
      : alone_(isolate(model, ref)),
        stored_(dense_data(model, model[ref])),
        elements_(element_count(model[ref].shape)) {}

  uint64_t size() const override { return elements_ * sizeof(float); }

  void read(uint64_t offset, MutableByteView into) const override {
    const auto dequantizer =
        dequantizer_.hold([&] { return std::make_shared<Dequantizer>(alone_, TensorRef{}); });
    std::vector<float> piece;
    while (!into.empty()) {
      const auto skip = static_cast<size_t>(offset % sizeof(float));
      const size_t count = std::min(into.size(), kPieceElements * sizeof(float) - skip);
      piece.resize((skip + count + sizeof(float) - 1) / sizeof(float));
      dequantizer->decode(stored_, offset / sizeof(float), piece);
      std::memcpy(into.data(), bytes_of(piece).data() + skip, count);
      into = into.subspan(count);
      offset += count;
    }
    if (offset == size()) dequantizer_.release();
  }

 private:
  Model alone_;
  Data stored_;
  uint64_t elements_;
  mutable Cached<Dequantizer> dequantizer_;
};

}  // namespace

Dequantizer::Dequantizer(const Model& model, TensorRef ref)
    : Dequantizer(model, ref, model[ref].shape) {}

Dequantizer::Dequantizer(const Model& model, TensorRef ref, const Shape& shape)
    : type_(model[ref].type),
      elements_(element_count(shape)),
      grid_(model[ref].quantization, shape) {
  const Tensor& tensor = model[ref];
  const Quantization& quantization = tensor.quantization;
  if (quantization.custom) {
    fail(ErrorKind::Unsupported, "Tensor ", quoted_name(tensor.name), " has a custom quantization");
  }
  // Converters leave scales on some float32 tensors, where runtimes ignore them.
  if (type_ == TensorType::Float32 || type_ == TensorType::Float16 || !quantization.is_quantized())
    return;
  if (const auto& blocks = quantization.blocks) {
    const auto& tensors = model.subgraphs[ref.subgraph].tensors;
    scales_ = unscaled_values(model, tensors[blocks->scales]);
    zero_points_ = blocks->zero_points == kNoTensor
                       ? std::vector<int64_t>(1)
                       : integer_values(model, tensors[blocks->zero_points]);
    if (zero_points_.size() == 1) zero_points_.resize(scales_.size(), int64_t{zero_points_[0]});
  } else {
    scales_ = quantization.scales;
    zero_points_ = quantization.zero_points;
  }
  if (scales_.size() != grid_.parameter_count() || zero_points_.size() != scales_.size()) {
    fail(ErrorKind::Malformed, "Tensor ", quoted_name(tensor.name), " has ", scales_.size(),
         " scales and ", zero_points_.size(), " zero points, but shape ", shape_text(shape),
         " needs ", grid_.parameter_count());
  }
}

void Dequantizer::decode_at(ByteView bytes, size_t skip, uint64_t first,
                            std::span<float> values) const {
  if (first + values.size() > elements_) {
    fail(ErrorKind::Malformed, first + values.size(), " values are needed of a tensor of ",
         elements_);
  }
  unpack_floats(type_, bytes, skip, values);
  if (scales_.empty()) return;
  if (grid_.is_cyclic()) {
    auto channel = static_cast<size_t>(first % scales_.size());
    for (float& value : values) {
      value = (value - static_cast<float>(zero_points_[channel])) * scales_[channel];
      if (++channel == scales_.size()) channel = 0;
    }
    return;
  }
  for (size_t done = 0; done < values.size();) {
    const ParameterGrid::Run run = grid_.run_at(first + done);
    const auto count = static_cast<size_t>(std::min<uint64_t>(run.length, values.size() - done));
    const float scale = scales_[run.parameter];
    const auto zero_point = static_cast<float>(zero_points_[run.parameter]);
    for (float& value : values.subspan(done, count)) value = (value - zero_point) * scale;
    done += count;
  }
}

void Dequantizer::decode(ByteView bytes, size_t first, std::span<float> values) const {
  decode_at(bytes, first, first, values);
}

void Dequantizer::decode(const Data& data, uint64_t first, std::span<float> values) const {
  // Every eighth element starts on a byte, whatever the type.
  const auto skip = static_cast<size_t>(first % 8);
  Memory stored(storage_bytes(type_, static_cast<int64_t>(skip + values.size())));
  data.read(storage_bytes(type_, static_cast<int64_t>(first - skip)), stored.as<uint8_t>());
  decode_at(stored.as<uint8_t>(), skip, first, values);
}

Data dense_data(const Model& model, const Tensor& tensor) {
  const Data& data = model.data_of(tensor);
  if (tensor.sparsity) return Data(std::make_shared<SparseSource>(tensor, data));
  if (type_row(tensor.type).bits == 0) return data;
  const uint64_t size = storage_bytes(tensor.type, element_count(tensor.shape));
  if (data.size() < size) {
    fail(ErrorKind::Malformed, "Tensor ", quoted_name(tensor.name), " needs ", size,
         " bytes, but has ", data.size());
  }
  return data.slice(0, size);
}

Data real_data(const Model& model, TensorRef ref) {
  const Tensor& tensor = model[ref];
  if (!is_numeric(tensor.type)) {
    fail(ErrorKind::Unsupported, "Tensor ", quoted_name(tensor.name), " holds ",
         name_of(tensor.type), " values, not real numbers");
  }
  if (tensor.type == TensorType::Float32) return dense_data(model, tensor);
  return Data(std::make_shared<RealSource>(model, ref));
}

std::vector<float> real_values(const Model& model, TensorRef ref) {
  const Data data = real_data(model, ref);
  std::vector<float> values(loadable_count(model[ref], sizeof(float)));
  data.read(0, {reinterpret_cast<uint8_t*>(values.data()), values.size() * sizeof(float)});
  return values;
}

std::vector<int64_t> integer_values(const Model& model, const Tensor& tensor) {
  if (!is_numeric(tensor.type)) {
    fail(ErrorKind::Malformed, "Tensor ", quoted_name(tensor.name), " holds ", name_of(tensor.type),
         " values, not integers");
  }
  const auto stored = dense_data(model, tensor).load();
  std::vector<int64_t> values(loadable_count(tensor, sizeof(int64_t)));
  unpack_codes(tensor.type, stored->as<uint8_t>(), 0, values);
  return values;
}

}  // namespace bitpress
