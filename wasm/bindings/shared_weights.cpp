#include "wasm/bindings/shared_weights.h"

#include <algorithm>
#include <map>
#include <utility>

#include "core/base/text.h"

namespace bitpress::bindings {
namespace {

constexpr size_t kArraysPerChoice = 5;

struct Choices {
  std::map<std::string, WeightChoice> by_key;
};

/// Names a request in every worker alike. A container's models may repeat a name, hence the count.
class Keys {
 public:
  std::string next(const WeightRequest& request) {
    const WeightFormat& format = request.format;
    std::string key = concat(request.weight.name, shape_text(request.weight.shape), format.type,
                             ' ', int{format.symmetric}, ' ', format.granularity, ' ', format.axis,
                             ' ', format.block_size, ' ', request.algorithm, ' ');
    key.append_range(bytes_of(request.scale_floors));
    return concat(counts_[key]++, ' ', key);
  }

 private:
  std::map<std::string, int> counts_;
};

/// Each pair of bytes is a normal float16.
class AnyBlockScales final : public ByteSource {
 public:
  explicit AnyBlockScales(uint64_t size) : size_(size) {}
  uint64_t size() const override { return size_; }
  void read(uint64_t /*offset*/, MutableByteView into) const override {
    std::ranges::fill(into, 0x3C);
  }

 private:
  uint64_t size_;
};

/// Lets the first run go on past another worker's weight. Its model is thrown away.
WeightChoice any_choice(const WeightRequest& request) {
  const auto& [weight, format] = std::tie(request.weight, request.format);
  if (format.type == TensorType::Float16) return {};
  if (format.granularity == Granularity::Block) {
    const int64_t blocks = element_count(weight.shape) / format.block_size;
    return {.block_scales =
                Data(std::make_shared<AnyBlockScales>(storage_bytes(TensorType::Float16, blocks)))};
  }
  const size_t count = format.granularity == Granularity::Channel ? weight.shape[format.axis] : 1;
  return {.scales = std::vector<float>(count, 1), .zero_points = std::vector<int64_t>(count)};
}

/// Each weight goes to the share that has the fewest bytes so far.
WeightChooser choose_share(Choices& choices, int32_t share, int32_t shares) {
  return [&choices, share, keys = std::make_shared<Keys>(),
          loads = std::make_shared<std::vector<uint64_t>>(shares)](const WeightRequest& request) {
    std::string key = keys->next(request);
    const auto lightest = std::ranges::min_element(*loads);
    *lightest += request.weight.values.size();
    if (lightest - loads->begin() != share) return any_choice(request);
    return choices.by_key[std::move(key)] = choose_weight(request);
  };
}

WeightChooser choose_shared(const Choices& choices) {
  return [&choices, keys = std::make_shared<Keys>()](const WeightRequest& request) {
    const auto found = choices.by_key.find(keys->next(request));
    return found != choices.by_key.end() ? found->second : choose_weight(request);
  };
}

void take_choices(Call& call) {
  for (const auto& [key, choice] : call.kept<Choices>().by_key) {
    call.reply_bytes(bytes_of(key));
    call.reply_bytes(bytes_of(choice.scales));
    call.reply_bytes(bytes_of(choice.zero_points));
    call.reply_bytes(choice.block_scales.load()->as<uint8_t>());
    call.reply_bytes(choice.codes.load()->as<uint8_t>());
  }
}

void add_choices(Call& call) {
  const std::vector<Array> arrays = call.arrays();
  for (size_t at = 0; at + kArraysPerChoice <= arrays.size(); at += kArraysPerChoice) {
    const std::vector<char> key = arrays[at].data.to_vector<char>();
    call.kept<Choices>().by_key[{key.begin(), key.end()}] = {
        .scales = arrays[at + 1].data.to_vector<float>(),
        .zero_points = arrays[at + 2].data.to_vector<int64_t>(),
        .block_scales = arrays[at + 3].data,
        .codes = arrays[at + 4].data};
  }
}

}  // namespace

WeightChooser weight_chooser(Call& call) {
  if (const auto shares = call.integer("shares")) {
    return choose_share(call.keep(std::make_shared<Choices>()), call.integer("share").value_or(0),
                        *shares);
  }
  return call.flag("shared") ? choose_shared(call.kept<Choices>()) : choose_weight;
}

EMSCRIPTEN_BINDINGS(shared_weights) {
  export_call<take_choices>("takeWeightChoices");
  export_call<add_choices>("addWeightChoices");
}

}  // namespace bitpress::bindings
