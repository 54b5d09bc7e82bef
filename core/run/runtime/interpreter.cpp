#include "core/run/runtime/interpreter.h"

#include <algorithm>

#include "core/base/error.h"
#include "core/base/limits.h"
#include "core/format/model/short_names.h"
#include "core/run/kernels/scratch.h"
#include "core/run/runtime/resources.h"
#include "core/run/runtime/subgraph_runner.h"

namespace bitpress {

class Interpreter::State {
 public:
  State(Interpreter& interpreter, const Model& model, InterpreterOptions options)
      : environment{interpreter, model, std::move(options)}, runners(model.subgraphs.size()) {
    if (!environment.options.constants) environment.options.constants = make_shared_constants();
  }

  SubgraphRunner& runner(SubgraphIndex index) {
    if (!runners.contains(index)) fail(ErrorKind::Malformed, "There is no subgraph ", index);
    if (!runners[index]) runners[index] = std::make_unique<SubgraphRunner>(environment, index);
    return *runners[index];
  }

  TensorStore& tensors_holding(TensorRef ref) {
    TensorStore& tensors = runner(ref.subgraph).tensors();
    if (!tensors.contains(ref.tensor)) {
      fail(ErrorKind::BadArgument, "Subgraph ", ref.subgraph, " has no tensor ", ref.tensor);
    }
    return tensors;
  }

  void refuse_if_running(SubgraphIndex index) const {
    if (std::ranges::find(running, index) == running.end()) return;
    fail(ErrorKind::Malformed, "subgraph ", index, " calls itself");
  }

  /// Marks a subgraph as running for as long as it lives.
  class Call {
   public:
    Call(State& state, SubgraphIndex index) : running_(state.running), scratch_(state.scratch) {
      state.refuse_if_running(index);
      if (running_.size() >= limits::kNestingDepth) {
        fail(ErrorKind::Limit, "subgraphs are nested past the limit of ", limits::kNestingDepth);
      }
      if (running_.empty()) state.resources.calls = 0;
      running_.push_back(index);
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;
    ~Call() { running_.pop_back(); }

   private:
    std::vector<SubgraphIndex>& running_;
    kernels::Scratch::Scope scratch_;
  };

  RunEnvironment environment;
  IndexedVector<SubgraphIndex, std::unique_ptr<SubgraphRunner>> runners;
  std::vector<SubgraphIndex> running;
  Resources resources;
  kernels::Scratch::Blocks scratch;
};

std::shared_ptr<SharedConstants> make_shared_constants() {
  return std::make_shared<SharedConstants>();
}

Interpreter::Interpreter(const Model& model, InterpreterOptions options)
    : state_(std::make_unique<State>(*this, model, std::move(options))) {}

Interpreter::~Interpreter() = default;

const Model& Interpreter::model() const { return state_->environment.model; }

void Interpreter::set_observer(Observer* observer) { state_->environment.observer = observer; }

Value& Interpreter::resize(TensorRef ref, const Shape& shape) {
  state_->refuse_if_running(ref.subgraph);
  Value& value = state_->tensors_holding(ref).resize(ref.tensor, shape);
  value.range.reset();
  value.is_available = true;
  return value;
}

Value& Interpreter::assign(TensorRef ref, const Shape& shape, ByteView bytes) {
  Value& value = resize(ref, shape);
  if (bytes.size() != value.size_bytes) {
    value.is_available = false;
    fail(ErrorKind::BadData, "Tensor ", quoted_name(value.tensor->name), " of shape ",
         shape_text(shape), " takes ", value.size_bytes, " bytes, not ", bytes.size());
  }
  std::ranges::copy(bytes, value.bytes);
  return value;
}

void Interpreter::invoke(SubgraphIndex subgraph) {
  const State::Call call(*state_, subgraph);
  state_->runner(subgraph).run_all();
}

const Value& Interpreter::value(TensorRef ref) {
  return state_->tensors_holding(ref).load(ref.tensor);
}

void Interpreter::reset_state() {
  for (const auto& runner : state_->runners) {
    if (runner) runner->tensors().reset_variables();
  }
  // The variables keep their indices, which prepared kernels hold.
  Resources& shared = state_->resources;
  for (Resources::Variable& variable : shared.variables) variable.is_assigned = false;
  shared.initializers_run.clear();
  shared.random_blocks_drawn.clear();
}

const std::vector<SkippedOp>& Interpreter::skipped_ops() const {
  return state_->environment.skipped_ops;
}

Resources& Interpreter::resources() { return state_->resources; }

SharedConstants& Interpreter::constants() { return *state_->environment.options.constants; }

}  // namespace bitpress
