#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/run/runtime/memory_plan.h"
#include "core/run/runtime/shared_constants.h"
#include "core/run/runtime/value.h"

namespace bitpress {

/// The values of one subgraph's tensors, and the memory behind them.
class TensorStore {
 public:
  TensorStore(const Model& model, SubgraphIndex index, bool keep_all_tensors,
              SharedConstants& constants);

  const MemoryPlan& plan() const { return plan_; }
  bool contains(TensorIndex tensor) const { return entries_.contains(tensor); }

  Value& operator[](TensorIndex tensor) { return entries_[tensor].value; }
  const Value& operator[](TensorIndex tensor) const { return entries_[tensor].value; }

  /// Gives a constant or a variable its first contents, if it has none yet.
  Value& load(TensorIndex tensor) {
    Value& value = (*this)[tensor];
    if (!value.is_available) load_missing(tensor);
    return value;
  }

  Value& resize(TensorIndex tensor, const Shape& shape);

  /// Before an op writes it: its slot may have moved, having grown for another tensor.
  void begin_writing(TensorIndex tensor);

  bool is_sized(TensorIndex tensor) const { return entries_[tensor].reshaped_at != 0; }

  /// The clock advances whenever a tensor takes a new shape.
  uint64_t clock() const { return clock_; }
  uint64_t reshaped_at(TensorIndex tensor) const { return entries_[tensor].reshaped_at; }

  void reset_variables();

  /// Frees a large constant until its next `load`. False for any other tensor.
  bool drop_large_constant(TensorIndex tensor);

 private:
  struct Entry {
    Value value;
    uint64_t reshaped_at = 0;
    std::shared_ptr<const Memory> constant;
  };

  void set_shape(TensorIndex tensor, const Shape& shape);
  void load_missing(TensorIndex tensor);
  void load_constant(TensorIndex tensor);
  void load_variable(TensorIndex tensor);

  const Model& model_;
  SharedConstants& constants_;
  MemoryPlan plan_;
  IndexedVector<TensorIndex, Entry> entries_;
  std::vector<Memory> slots_;
  std::vector<TensorIndex> loaded_variables_;
  uint64_t clock_ = 0;
};

}  // namespace bitpress
