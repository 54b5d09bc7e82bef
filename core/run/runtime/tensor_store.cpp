#include "core/run/runtime/tensor_store.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/format/model/decode.h"
#include "core/format/model/short_names.h"

namespace bitpress {
namespace {

uint64_t bytes_needed(const Tensor& tensor, int64_t elements) {
  if (tensor.type == TensorType::Resource) return elements * sizeof(int32_t);
  if (type_row(tensor.type).bits == 0) {
    fail(ErrorKind::Unsupported, "Tensor ", quoted_name(tensor.name), " is of type ",
         name_of(tensor.type), ", which Bitpress cannot run");
  }
  return storage_bytes(tensor.type, elements);
}

}  // namespace

TensorStore::TensorStore(const Model& model, SubgraphIndex index, bool keep_all_tensors,
                         SharedConstants& constants)
    : model_(model),
      constants_(constants),
      plan_(plan_memory(model, index, keep_all_tensors)),
      slots_(plan_.slot_bytes.size()) {
  const auto& tensors = model.subgraphs[index].tensors;
  entries_.reserve(tensors.size());
  for (const TensorIndex tensor : tensors.indices()) {
    const TensorRole role = plan_.roles[tensor];
    entries_.add({{.tensor = &tensors[tensor],
                   .type = tensors[tensor].type,
                   .is_constant = role == TensorRole::Constant || role == TensorRole::Folded}});
  }
}

void TensorStore::set_shape(TensorIndex tensor, const Shape& shape) {
  Value& value = (*this)[tensor];
  const int64_t elements = element_count(shape);
  const uint64_t bytes = bytes_needed(*value.tensor, elements);
  // Zero extents are left out, so that kernels can take any product of extents in 32 bits.
  int64_t span = 1;
  for (const int32_t extent : shape) span *= std::max(extent, 1);
  if (std::max<uint64_t>(bytes_needed(*value.tensor, span), span) > limits::kAllocationBytes) {
    fail(ErrorKind::Limit, "Tensor ", quoted_name(value.tensor->name), " of shape ",
         shape_text(shape), " is past the limit of ", limits::kAllocationBytes,
         " bytes for a tensor that is run");
  }
  const int32_t slot = plan_.slots[tensor];
  if (slot != MemoryPlan::kNoSlot &&
      (slots_[slot].data() == nullptr || slots_[slot].size() < bytes)) {
    Memory larger(bytes);
    // Should the slot be shared, its other tensors are dead. Each is pointed here again in turn.
    slots_[slot] = std::move(larger);
  }
  value.shape = shape;
  value.elements = static_cast<size_t>(elements);
  value.size_bytes = static_cast<size_t>(bytes);
  entries_[tensor].reshaped_at = ++clock_;
}

Value& TensorStore::resize(TensorIndex tensor, const Shape& shape) {
  Value& value = (*this)[tensor];
  if (plan_.slots[tensor] == MemoryPlan::kNoSlot) {
    fail(ErrorKind::BadArgument, "Tensor ", quoted_name(value.tensor->name),
         " is a constant and cannot be assigned");
  }
  if (!is_sized(tensor) || value.shape != shape) set_shape(tensor, shape);
  value.bytes = slots_[plan_.slots[tensor]].data();
  return value;
}

void TensorStore::begin_writing(TensorIndex tensor) {
  Value& value = (*this)[tensor];
  value.bytes = slots_[plan_.slots[tensor]].data();
  value.range.reset();
  value.is_available = false;
}

void TensorStore::load_missing(TensorIndex tensor) {
  if (plan_.roles[tensor] == TensorRole::Constant) load_constant(tensor);
  if (plan_.roles[tensor] == TensorRole::Variable) load_variable(tensor);
}

void TensorStore::load_constant(TensorIndex tensor) {
  Value& value = (*this)[tensor];
  const Tensor& stored = *value.tensor;
  if (stored.external_buffer != 0) {
    fail(ErrorKind::Unsupported, "The bytes of tensor ", quoted_name(stored.name),
         " are in another file");
  }
  set_shape(tensor, stored.shape);
  const auto memory =
      stored.sparsity
          ? dense_data(model_, stored).load()
          : constants_.buffers[stored.buffer].get([&] { return model_.data_of(stored).load(); });
  if (memory->size() < value.size_bytes) {
    fail(ErrorKind::Malformed, "Tensor ", quoted_name(stored.name), " of shape ",
         shape_text(stored.shape), " needs ", value.size_bytes, " bytes, but its buffer has ",
         memory->size());
  }
  entries_[tensor].constant = memory;
  // Kernels are handed their inputs as const.
  value.bytes = const_cast<uint8_t*>(memory->data());
  value.is_available = true;
}

bool TensorStore::drop_large_constant(TensorIndex tensor) {
  constexpr size_t kLargeBytes = 64 << 10;
  Value& value = (*this)[tensor];
  if (plan_.roles[tensor] != TensorRole::Constant || value.size_bytes < kLargeBytes ||
      value.tensor->sparsity) {
    return false;
  }
  value.bytes = nullptr;
  value.is_available = false;
  // Other tensors on this buffer keep it for as long as they are loaded.
  entries_[tensor].constant.reset();
  return true;
}

void TensorStore::load_variable(TensorIndex tensor) {
  Value& value = resize(tensor, (*this)[tensor].tensor->shape);
  const auto& zero_points = value.quantization().zero_points;
  const bool has_zero_point = value.type == TensorType::Int8 && !zero_points.empty();
  std::fill_n(value.bytes, value.size_bytes,
              static_cast<uint8_t>(has_zero_point ? zero_points[0] : 0));
  value.range.reset();
  value.is_available = true;
  loaded_variables_.push_back(tensor);
}

void TensorStore::reset_variables() {
  for (const TensorIndex tensor : loaded_variables_) (*this)[tensor].is_available = false;
  loaded_variables_.clear();
}

}  // namespace bitpress
