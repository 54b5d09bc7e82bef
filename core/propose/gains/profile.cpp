#include "core/propose/gains/profile.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "core/base/simd.h"
#include "core/base/tasks.h"
#include "core/run/calibrate/finite.h"
#include "core/run/runtime/interpreter.h"
#include "core/run/runtime/memory_plan.h"

namespace bitpress {
namespace {

/// No layer reads more channels than this, so a wider last axis is some other kind of extent.
constexpr int32_t kMostChannels = 1 << 17;

void add_rows(ChannelProfile& profile, std::span<const float> values) {
  const size_t channels = profile.lowest.size();
  float* const lowest = profile.lowest.data();
  float* const highest = profile.highest.data();
  float* const nonzeros = profile.nonzeros.data();
  float* const squares = profile.squares.data();
  for (const float* row = values.data(); row != values.data() + values.size(); row += channels) {
    size_t channel = 0;
    for (; channel + 4 <= channels; channel += 4) {
      const simd::F32x4 value = simd::load(row + channel);
      simd::store(lowest + channel, simd::min(simd::load(lowest + channel), value));
      simd::store(highest + channel, simd::max(simd::load(highest + channel), value));
      const simd::F32x4 one_if_nonzero = value != 0 ? simd::splat(1) : simd::splat(0);
      simd::store(nonzeros + channel, simd::load(nonzeros + channel) + one_if_nonzero);
      simd::store(squares + channel, simd::load(squares + channel) + value * value);
    }
    for (; channel < channels; ++channel) {
      lowest[channel] = std::min(lowest[channel], row[channel]);
      highest[channel] = std::max(highest[channel], row[channel]);
      nonzeros[channel] += row[channel] != 0 ? 1 : 0;
      squares[channel] += row[channel] * row[channel];
    }
  }
  profile.rows += static_cast<double>(values.size()) / static_cast<double>(channels);
}

/// By the octave of a channel's extent in one half of the samples: how many times as far such
/// channels reach in the other half. It is high where channels fire rarely and strongly, as those
/// that stand for a class do. Extents are pooled by their 6-norm, like a tensor's range.
std::map<int, double> surprises(std::span<const float> first, std::span<const float> second) {
  std::map<int, std::pair<double, double>> sums;
  for (size_t channel = 0; channel < std::min(first.size(), second.size()); ++channel) {
    for (const auto& [seen, unseen] :
         {std::pair(first[channel], second[channel]), std::pair(second[channel], first[channel])}) {
      if (seen == 0) continue;
      sums[std::ilogb(seen)].first += std::pow(double{seen}, 6);
      sums[std::ilogb(seen)].second += std::pow(double{unseen}, 6);
    }
  }
  std::map<int, double> ratios;
  for (const auto& [octave, sum] : sums) ratios[octave] = std::pow(sum.second / sum.first, 1.0 / 6);
  return ratios;
}

std::vector<float> expected_extents(const ChannelProfile& all, const ChannelProfile& first,
                                    const ChannelProfile& second,
                                    std::vector<float> ChannelProfile::* side) {
  std::map<int, double> ratios = surprises(first.*side, second.*side);
  std::vector<float> extents;
  for (size_t channel = 0; channel < all.nonzeros.size(); ++channel) {
    const float seen = std::abs((all.*side)[channel]);
    const double for_few_values = 1 + 8 / std::sqrt(all.nonzeros[channel] + 1.0);
    const double reach = seen > 0 ? std::max(for_few_values, ratios[std::ilogb(seen)]) : 0;
    extents.push_back(static_cast<float>(std::min<double>(seen * reach, kSentinelMagnitude)));
  }
  return extents;
}

/// The spread of one figure over the rows of a softmax.
struct Spread {
  Range range;
  double count = 0;
  double sum = 0;
  double squares = 0;

  void add(float value) {
    if (!(std::abs(value) < kSentinelMagnitude)) return;
    range.include({value, value});
    count += 1;
    sum += value;
    squares += double{value} * value;
  }

  void merge(const Spread& more) {
    range.include(more.range);
    count += more.count;
    sum += more.sum;
    squares += more.squares;
  }

  /// Room for rows further out than those seen: more, the fewer those were.
  float allowance() const {
    const double variance = std::max(squares / count - sum * sum / (count * count), 0.0);
    return static_cast<float>(std::sqrt(variance) * 2 / std::log(count + 1));
  }
};

struct Logits {
  Spread best;
  Spread runner_up;
  float beta = 1;
  size_t classes = 0;
};

/// A logit far below its row's best gives zero however far, and a best far above its runner-up
/// gives one.
Range deciding_range(const Logits& logits) {
  const float gap = (4 + std::log(static_cast<float>(logits.classes))) / logits.beta;
  return {logits.best.range.min - logits.best.allowance() - gap,
          logits.runner_up.range.max + logits.runner_up.allowance() + gap};
}

/// The samples are dealt into this many tasks however many threads there are, so that their sums
/// always add up in the same order.
constexpr size_t kProfileShards = 32;

class Profiler final : public Observer {
 public:
  void on_value(TensorRef ref, const Value& value) override {
    if (value.type != TensorType::Float32 || value.elements == 0) return;
    const Shape& declared = value.tensor->shape;
    if (declared.empty() || value.shape.empty() || declared.back() != value.shape.back() ||
        declared.back() > kMostChannels) {
      irregular_.insert(ref);
      return;
    }
    ChannelProfile& channels = profile_.channels[ref];
    channels.lowest.resize(declared.back());
    channels.highest.resize(declared.back());
    channels.nonzeros.resize(declared.back());
    channels.squares.resize(declared.back());
    add_rows(channels, value.as<float>());
  }

  void on_op(OpContext& context) override {
    const OpCode code = context.op().code;
    if (code == OpCode::Rsqrt || code == OpCode::Sqrt || code == OpCode::Pow) {
      add_radicand({context.ref().subgraph, context.op().input(0)}, context.input(0));
    }
    if (code != OpCode::Softmax) return;
    const Value& input = context.input(0);
    if (input.type != TensorType::Float32 || input.shape.empty() || input.shape.back() < 2) return;
    Logits& logits = logits_[context.ref()];
    logits.beta = context.options().real("beta");
    logits.classes = input.shape.back();
    for (size_t first = 0; first < input.elements; first += logits.classes) {
      float best = -INFINITY;
      float runner_up = -INFINITY;
      for (const float logit : input.as<float>().subspan(first, logits.classes)) {
        runner_up = std::max(runner_up, std::min(best, logit));
        best = std::max(best, logit);
      }
      logits.best.add(best);
      logits.runner_up.add(runner_up);
    }
  }

  void merge(const Profiler& other) {
    for (const auto& [ref, more] : other.profile_.channels) {
      const auto [entry, is_new] = profile_.channels.try_emplace(ref, more);
      if (is_new) continue;
      ChannelProfile& all = entry->second;
      for (size_t channel = 0; channel < all.lowest.size(); ++channel) {
        all.lowest[channel] = std::min(all.lowest[channel], more.lowest[channel]);
        all.highest[channel] = std::max(all.highest[channel], more.highest[channel]);
        all.nonzeros[channel] += more.nonzeros[channel];
        all.squares[channel] += more.squares[channel];
      }
      all.rows += more.rows;
    }
    for (const auto& [ref, more] : other.profile_.radicands) {
      std::vector<Range>& all = profile_.radicands.try_emplace(ref, more).first->second;
      for (size_t at = 0; at < all.size(); ++at) all[at].include(more[at]);
    }
    irregular_.insert(other.irregular_.begin(), other.irregular_.end());
    for (const auto& [op, more] : other.logits_) {
      const auto [entry, is_new] = logits_.try_emplace(op, more);
      if (is_new) continue;
      entry->second.best.merge(more.best);
      entry->second.runner_up.merge(more.runner_up);
    }
  }

  Profile finish(std::span<Profiler, 2> halves) {
    std::erase_if(profile_.channels, [&](const auto& entry) {
      const auto& [ref, channels] = entry;
      return irregular_.contains(ref) || std::ranges::min(channels.lowest) <= -kSentinelMagnitude ||
             std::ranges::max(channels.highest) >= kSentinelMagnitude;
    });
    for (auto& [ref, all] : profile_.channels) {
      const ChannelProfile& first = halves[0].profile_.channels[ref];
      const ChannelProfile& second = halves[1].profile_.channels[ref];
      all.below = expected_extents(all, first, second, &ChannelProfile::lowest);
      all.above = expected_extents(all, first, second, &ChannelProfile::highest);
    }
    for (const auto& [op, logits] : logits_) {
      if (logits.beta > 0 && logits.runner_up.count > 1) {
        profile_.deciding_logits[op] = deciding_range(logits);
      }
    }
    return std::move(profile_);
  }

 private:
  void add_radicand(TensorRef ref, const Value& value) {
    if (value.type != TensorType::Float32) return;
    std::vector<Range>& ranges = profile_.radicands[ref];
    ranges.resize(std::clamp<int64_t>(element_count(value.tensor->shape), 1, kMostChannels));
    size_t at = 0;
    for (const float element : value.as<float>())
      ranges[at++ % ranges.size()].include({element, element});
  }

  Profile profile_;
  std::set<TensorRef> irregular_;
  std::map<OpRef, Logits> logits_;
};

}  // namespace

void Profile::shut_below(TensorRef gate_input, float floor) {
  const auto found = channels.find(gate_input);
  if (found == channels.end()) return;
  gated.insert(gate_input);
  ChannelProfile& profile = found->second;
  for (size_t channel = 0; channel < profile.lowest.size(); ++channel) {
    const float extent = std::max(-floor, profile.highest[channel]);
    profile.lowest[channel] = std::max(profile.lowest[channel], floor);
    profile.below[channel] = std::min(profile.below[channel], -floor);
    profile.squares[channel] =
        std::min<float>(profile.squares[channel], profile.rows * extent * extent);
  }
}

Profile profile_model(const Model& model, std::span<const Sample> samples,
                      const ProgressRange& progress) {
  const InterpreterOptions options{.drops_weights = is_too_large_to_hold(model),
                                   .constants = make_shared_constants()};
  Spares<Interpreter> interpreters([&] { return std::make_unique<Interpreter>(model, options); });
  const auto run_shard = [&](size_t shard) {
    Profiler profiler;
    const auto interpreter = interpreters.borrow();
    interpreter->set_observer(&profiler);
    for (size_t sample = shard; sample < samples.size() && !progress.is_out_of_time();
         sample += kProfileShards) {
      interpreter->reset_state();
      feed_finite(*interpreter, samples[sample]);
      interpreter->invoke(samples[sample].subgraph);
    }
    return profiler;
  };
  Profiler all;
  Profiler halves[2];
  const auto merge = [&](size_t number, const Profiler& shard) {
    all.merge(shard);
    halves[number % 2].merge(shard);
    progress.step(number, kProfileShards).tell(1);
  };
  run_tasks(kProfileShards, run_shard, merge, {.thread_bytes = further_run_bytes(model)});
  return progress.is_out_of_time() ? Profile() : all.finish(halves);
}

}  // namespace bitpress
