#include "core/fit/whole_runs.h"

#include <algorithm>
#include <utility>

#include "core/fit/patches.h"
#include "core/format/model/decode.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/memory_plan.h"

namespace bitpress {
namespace {

constexpr size_t kFewestPatchesASample = 256;

class InputObserver final : public Observer {
 public:
  InputObserver(const Model& model, size_t sample_count, std::map<OpRef, Moments>& moments)
      : model_(model), sample_count_(sample_count), moments_(moments) {}

  void on_op(OpContext& context) override {
    const auto found = layers.find(context.ref());
    if (found == layers.end()) return;
    const Layer& layer = found->second;
    const Value& input = context.input(0);
    Patches patches(model_, layer, input.shape);
    const size_t picks = std::min(
        patches.count(), std::max(kFewestPatchesASample, wanted_patches(layer) / sample_count_));
    if (picks == 0) return;
    std::vector<float> real(input.elements);
    Dequantizer(model_, layer.input, input.shape).decode(input.view(), 0, real);
    std::vector<float> rows(picks * layer.columns());
    patches.pick(real, sample, picks, rows.data(), 0);
    moments_.at(layer.op).add(rows);
  }

  std::map<OpRef, Layer> layers;
  size_t sample = 0;

 private:
  const Model& model_;
  size_t sample_count_;
  std::map<OpRef, Moments>& moments_;
};

}  // namespace

WholeRuns::WholeRuns(const Model& model, std::vector<Layer> layers, std::span<const Sample> samples,
                     Progress progress)
    : model_(model),
      layers_(std::move(layers)),
      samples_(samples),
      progress_(std::move(progress)) {}

Moments WholeRuns::take(OpRef op) {
  auto next = std::ranges::find(layers_, op, &Layer::op);
  if (samples_.empty() || next == layers_.end()) return {};
  if (!measured_.contains(op)) {
    measured_.clear();
    InputObserver observer(model_, samples_.size(), measured_);
    for (uint64_t elements = 0; next != layers_.end(); ++next) {
      elements += uint64_t{next->columns()} * next->columns();
      if (elements * sizeof(float) > kPassBytes && !measured_.empty()) break;
      observer.layers.emplace(next->op, *next);
      measured_[next->op] = Moments::zero({.columns = next->columns(), .gram = true});
    }
    Interpreter interpreter(
        model_, {.skip_unsupported = true, .drops_weights = is_too_large_to_hold(model_)});
    interpreter.set_observer(&observer);
    for (const Sample& sample : samples_) {
      interpreter.reset_state();
      feed(interpreter, sample);
      interpreter.invoke(sample.subgraph);
      progress_("calibrate", static_cast<double>(++observer.sample),
                static_cast<double>(samples_.size()));
    }
  }
  return std::move(measured_.extract(op).mapped());
}

}  // namespace bitpress
