// The sanitizers are the oracle here: whatever its operands, an op must run or be refused.

#include <catch2/catch_test_macros.hpp>
#include <cmath>
#include <random>

#include "core/base/error.h"
#include "core/format/model/decode.h"
#include "core/format/model/edit.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/kernel_table.h"

namespace bitpress {
namespace {

constexpr int kTriesAnOp = 400;

class RandomOp {
 public:
  RandomOp(OpCode code, std::mt19937& random) : random_(random) {
    model.subgraphs.add({});
    Operator op{.code = code};
    type_ = any({TensorType::Float32, TensorType::Float32, TensorType::Int8, TensorType::Int16,
                 TensorType::Int32, TensorType::Bool});
    for (int rank = below(6); rank > 0; --rank) shape_.push_back(any({1, 2, 2, 3, 4, 4, 0}));
    for (int count = any({1, 2, 2, 2, 3, 3, 4}); count > 0; --count)
      op.inputs.push_back(add_input(op.inputs.empty()));
    for (int count = any({1, 1, 1, 1, 2}); count > 0; --count) {
      op.outputs.push_back(model.subgraphs[kMainSubgraph].tensors.add(tensor(
          below(4) > 0 ? type_ : any({TensorType::Int32, TensorType::Int64, TensorType::Bool}),
          {})));
    }
    for (const char* name : {"axis",          "batch_dims",       "block_size",   "mode",
                             "keep_dims",     "begin_mask",       "end_mask",     "ellipsis_mask",
                             "new_axis_mask", "shrink_axis_mask", "seq_dim",      "radius",
                             "align_corners", "index_vector_dim", "stride_d",     "stride_h",
                             "stride_w",      "filter_height",    "filter_width", "padding"}) {
      op.options.set(name, below(8) > 0 ? below(3) : number());
    }
    op.options.set("beta", 1.F);
    model.subgraphs[kMainSubgraph].operators.add(op);
  }

  Model model;

 private:
  int below(int end) { return static_cast<int>(random_() % end); }

  template <class T>
  T any(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

  int64_t number() {
    return below(12) > 0 ? any({0, 0, 1, 1, 2, 3, -1, -2}) : any({INT32_MIN, INT32_MIN + 1, 7});
  }

  Tensor tensor(TensorType type, const Shape& shape) {
    Tensor made{.type = type, .shape = shape};
    if (type == TensorType::Int8 || type == TensorType::Int16)
      made.quantization = {{any({0.1F, 0.1F, 0x1p-15F, 1e-30F, 1e30F})}, {0}};
    return made;
  }

  /// Like the data, or like a list of axes, extents, margins or indices for it.
  TensorIndex add_input(bool is_first) {
    const auto rank = static_cast<int32_t>(shape_.size());
    const bool is_data = below(8) < (is_first ? 7 : 2);
    const Shape shape =
        is_data ? shape_
                : any<Shape>({{}, {}, {1}, {2}, {rank}, {rank}, {rank, 2}, {2, 2}, {2, 1}});
    const TensorType type = is_data || below(8) == 0 ? type_ : TensorType::Int32;
    std::vector<int64_t> values(element_count(shape));
    for (int64_t& value : values) value = number();
    Memory bytes(storage_bytes(type, std::ssize(values)));
    if (type == TensorType::Float32) {
      for (size_t i = 0; i < values.size(); ++i)
        bytes.as<float>()[i] = below(40) > 0 ? values[i] : any({NAN, INFINITY});
    } else {
      pack_codes(type, values, bytes.as<uint8_t>());
    }
    return add_constant(model, kMainSubgraph, tensor(type, shape), Data(std::move(bytes)));
  }

  std::mt19937& random_;
  TensorType type_;
  Shape shape_;
};

bool runs(const Model& model, KernelPath path) {
  try {
    Interpreter(model, {.path = path}).invoke(kMainSubgraph);
    return true;
  } catch (const Error& error) {
    if (error.kind() == ErrorKind::Internal) throw;
    return false;
  }
}

TEST_CASE("ops with random operands run or are refused") {
  std::mt19937 random(1);
  size_t ops_that_ran = 0;
  const std::vector<std::string> names = table_op_names();
  for (const std::string& name : names) {
    const std::optional<OpCode> code = op_code_named(name);
    if (!code) continue;
    INFO(name);
    bool ran = false;
    for (int i = 0; i < kTriesAnOp; ++i) {
      ran |= runs(RandomOp(*code, random).model,
                  i % 4 == 0 ? KernelPath::Reference : KernelPath::Fast);
    }
    ops_that_ran += ran ? 1 : 0;
  }
  // Otherwise the operands would test little but the first checks.
  CHECK(ops_that_ran > names.size() * 2 / 3);
}

}  // namespace
}  // namespace bitpress
