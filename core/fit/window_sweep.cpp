// The source of moments for a decoder. It takes windows of text through it, and measures what each
// layer reads once all before it are quantized.
#include <algorithm>
#include <ranges>

#include "core/base/budget.h"
#include "core/fit/moment_source.h"
#include "core/run/kernels/gemm.h"
#include "core/run/language/window_runner.h"

namespace bitpress {
namespace {

/// Windows are joined into matrices of about this many values, whose products are worth spreading.
constexpr size_t kJoinedValues = size_t{1} << 21;

class WindowSweep final : public MomentSource {
 public:
  /// Takes as many of the windows as fit in memory.
  WindowSweep(MomentRequest request, const Companions& companions,
              std::span<const std::vector<int32_t>> windows)
      : request_(std::move(request)), runner_({request_.model, companions}, use_for(windows)) {
    for (const WeightReaders* weight : request_.weights)
      waiting_[request_.model[weight->tensors.front()].buffer] = weight;
    const uint64_t token_bytes = graph().waiting_bytes() * (request_.follows_float ? 2 : 1);
    for (const std::vector<int32_t>& ids : windows) {
      if (token_bytes * (tokens_ + ids.size()) > budget::kWindowActivationBytes && tokens_ > 0)
        break;
      tokens_ += ids.size();
      if (request_.follows_float) exact_.push_back(runner_.start(ids));
      windows_.emplace_back(runner_.start(ids)).swaps = &fitted_;
    }
  }

  std::optional<MeasuredWeight> next() override {
    while (ready_.empty()) {
      if (waiting_.empty() || stage_ == graph().stages().size()) return std::nullopt;
      measure(stage_++);
    }
    MeasuredWeight measured = std::move(ready_.back());
    ready_.pop_back();
    return measured;
  }

 private:
  const WindowGraph& graph() const { return runner_.graph(); }

  /// The layers of a stage read one input, so they share its Gram matrix.
  void measure(size_t number) {
    const Stage& stage = graph().stages()[number];
    if (stage.kind != Stage::Kind::Layers) return;
    std::vector<const WeightReaders*> weights;
    for (const OpIndex op : stage.ops) {
      if (auto entry = waiting_.extract(graph()[graph().weights_of(op)].buffer))
        weights.push_back(entry.mapped());
    }
    if (weights.empty()) return;
    advance_to(number);
    last_ = weights;

    Moments::Wanted of_input = request_.wanted(*weights.front(), tokens_);
    const auto refits = [&](const WeightReaders* weight) {
      return request_.wanted(*weight, tokens_).cross;
    };
    // The gap to the float model's input is crossed with the input once, for all the layers.
    of_input.cross = windows_.size() >= kCheckedEvery && std::ranges::any_of(weights, refits);
    of_input.outputs = of_input.cross ? of_input.columns : 0;
    GroupMoments input = input_moments(of_input);
    for (const WeightReaders* weight : weights | std::views::reverse) {
      const Data matrix = of_input.cross && refits(weight)
                              ? matrix_data(request_.model, weight->layers.front())
                              : Data();
      ready_.emplace_back(weight).groups.push_back(
          through(matrix, weight == weights.front() ? std::exchange(input, {}) : input));
    }
  }

  void advance_to(size_t stage) {
    for (const WeightReaders* weight : last_) {
      const Layer& layer = weight->layers.front();
      fitted_[request_.model[weight->tensors.front()].buffer] = {
          rounded_constant(request_.model, request_.plan, request_.fitted, layer.op,
                           layer.weights_position),
          request_.plan[layer.op].precision == OpPrecision::Dynamic};
    }
    runner_.advance(windows_, stage);
    runner_.advance(exact_, stage);
    fitted_.clear();
  }

  /// The errors are those of the input itself.
  GroupMoments input_moments(const Moments::Wanted& wanted) const {
    GroupMoments sums{wanted.cross ? Moments() : Moments::zero(wanted)};
    for (const bool is_checked : {false, true}) {
      Moments& moments = is_checked ? sums.checked : sums.fitted;
      std::vector<float> inputs;
      std::vector<float> gaps;
      const auto add = [&] {
        for (size_t at = 0; at < gaps.size(); ++at) gaps[at] -= inputs[at];
        if (wanted.cross && !inputs.empty()) moments.merge(Moments::of(wanted, inputs, gaps));
        // Adding in place spares a second Gram matrix, which may take a quarter of the heap.
        if (!wanted.cross && !is_checked) moments.add(inputs);
        inputs.clear();
        gaps.clear();
      };
      for (size_t number = 0; number < windows_.size(); ++number) {
        if (is_checked != (wanted.cross && number % kCheckedEvery == kCheckedEvery - 1)) continue;
        inputs.append_range(runner_.layer_input(windows_[number]));
        if (wanted.cross) gaps.append_range(runner_.layer_input(exact_[number]));
        if (inputs.size() >= kJoinedValues) add();
      }
      add();
    }
    return sums;
  }

  /// Turns the moments of an input's errors into those of a layer's output errors. Without a
  /// matrix, the errors are dropped.
  static GroupMoments through(const Data& matrix, GroupMoments moments) {
    const auto loaded = matrix.load();
    const std::span<const float> weights = loaded->as<float>();
    for (Moments* part : {&moments.fitted, &moments.checked}) {
      const std::vector<float> cross = std::exchange(part->cross, {});
      const std::vector<double> gaps = std::exchange(part->error_squares, {});
      if (weights.empty()) continue;
      const size_t columns = part->columns();
      const size_t outputs = weights.size() / columns;
      part->cross.resize(weights.size());
      kernels::gemm(kernels::Matrix::row_major(cross.data(), columns, columns),
                    kernels::Matrix::row_major(weights.data(), outputs, columns).transposed(),
                    part->cross.data(), outputs);
      // These only set the scale of a gain, so the gaps of the columns count as independent.
      part->error_squares.resize(outputs);
      for (size_t row = 0; row < outputs; ++row) {
        const std::span<const float> own = weights.subspan(row * columns, columns);
        for (size_t at = 0; at < columns; ++at)
          part->error_squares[row] += own[at] * own[at] * gaps[at];
      }
    }
    if (weights.empty()) moments.fitted.merge(std::exchange(moments.checked, {}));
    return moments;
  }

  MomentRequest request_;
  WindowRunner runner_;
  std::map<BufferIndex, const WeightReaders*> waiting_;
  std::vector<Window> windows_;
  std::vector<Window> exact_;  ///< The same windows in the float model.
  uint64_t tokens_ = 0;
  size_t stage_ = 0;
  std::vector<const WeightReaders*> last_;  ///< The weights of the stage at which the windows wait.
  std::vector<MeasuredWeight> ready_;
  WeightSwaps fitted_;
};

}  // namespace

std::unique_ptr<MomentSource> window_moments(MomentRequest request, const Companions& companions,
                                             std::span<const std::vector<int32_t>> windows) {
  return std::make_unique<WindowSweep>(std::move(request), companions, windows);
}

}  // namespace bitpress
