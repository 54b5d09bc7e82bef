#include "core/run/runtime/interpreter.h"

#include <catch2/catch_test_macros.hpp>

#include "core/base/error.h"
#include "core/format/model/edit.h"
#include "core/run/runtime/memory_plan.h"
#include "tests/native/runtime/chain.h"

namespace bitpress {
namespace {

TensorRef tensor(int32_t index) { return {kMainSubgraph, TensorIndex{index}}; }

void run_on(Interpreter& interpreter, const std::vector<float>& input) {
  interpreter.assign(tensor(0), {static_cast<int32_t>(input.size())}, bytes_of(input));
  interpreter.invoke(kMainSubgraph);
}

struct RangeLog final : Observer {
  void on_value(TensorRef /*ref*/, const Value& value) override {
    ranges.push_back(value.range.value_or(Range{}));
  }
  bool wants_ranges() const override { return true; }

  std::vector<Range> ranges;
};

TEST_CASE("a chain of any length needs its input and two slots") {
  const Model model = chain(std::vector(50, OpCode::Neg), 1000);
  CHECK(estimate_memory(model).activation_bytes == 3 * 4000);
  CHECK(estimate_memory(model, true).activation_bytes == 51 * 4000);
  CHECK(estimate_memory(model).largest_block_bytes == 4000);
}

TEST_CASE("an observer is shown each sample's own ranges") {
  const Model model = chain({OpCode::Neg, OpCode::Squeeze, OpCode::Square});
  Interpreter interpreter(model);
  RangeLog log;
  interpreter.set_observer(&log);
  run_on(interpreter, {100, 200});
  log.ranges.clear();
  run_on(interpreter, {-1, 3});
  CHECK(log.ranges == std::vector<Range>{{-1, 3}, {-3, 1}, {-3, 1}, {1, 9}});
}

TEST_CASE("ops on constants alone give constants") {
  Model model = chain({OpCode::Neg, OpCode::Square});
  model.subgraphs[kMainSubgraph].inputs.clear();
  model[tensor(0)].buffer = model.buffers.add(Data::copy_of(bytes_of(std::vector<float>{2, 3})));
  Interpreter interpreter(model);
  for (int run = 0; run < 2; ++run) {
    interpreter.invoke(kMainSubgraph);
    CHECK(interpreter.value(tensor(2)).is_constant);
    CHECK(interpreter.value(tensor(2)).as<float>()[1] == 9);
  }
  CHECK(estimate_memory(model).constant_bytes == 3 * 8);
}

TEST_CASE("an op without a kernel is skipped on request, with all behind it") {
  const Model model = chain({OpCode::Neg, OpCode::Custom, OpCode::Neg});
  Interpreter strict(model);
  CHECK_THROWS_AS(run_on(strict, {1, 2}), Error);

  Interpreter lenient(model, {.keep_all_tensors = true, .skip_unsupported = true});
  run_on(lenient, {1, 2});
  run_on(lenient, {3, 4});
  CHECK(lenient.value(tensor(1)).as<float>()[0] == -3);
  CHECK_FALSE(lenient.value(tensor(3)).is_available);
  REQUIRE(lenient.skipped_ops().size() == 1);
  CHECK(lenient.skipped_ops()[0].op.op == OpIndex{1});
}

}  // namespace
}  // namespace bitpress
