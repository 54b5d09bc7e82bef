// The audio front end that LiteRT registers as custom ops.

#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <numeric>

#include "core/run/runtime/ops/custom_options.h"
#include "core/run/runtime/ops/fourier.h"
#include "core/run/runtime/ops/operands.h"

namespace bitpress::op_kernels {
namespace {

constexpr double kQuietestBand = 1e-12;

/// Far beyond any real filter bank; it bounds the table of cosines.
constexpr int32_t kMostMelBands = 2048;

/// From [samples, channels] to [channels, frames, bins], under a periodic Hann window.
Run audio_spectrogram(OpContext& context) {
  const Value& input = context.input(0);
  require_type(input, {TensorType::Float32});
  require_rank(input, 2);
  const CustomOptions options(context.op());
  const int32_t width = options.count("window_size");
  const int32_t stride = options.count("stride");
  require(width >= 2 && stride >= 1, "it cannot step a window of ", width, " by ", stride);
  const size_t length = std::bit_ceil<uint32_t>(width);
  const int32_t frames = input.shape[0] < width ? 0 : 1 + (input.shape[0] - width) / stride;
  const int32_t channels = input.shape[1];
  resize_like(context, input, {channels, frames, static_cast<int32_t>(length / 2 + 1)});
  if (frames == 0 || channels == 0) return [](OpContext& /*op*/) {};

  std::vector<double> window(width);
  for (int32_t i = 0; i < width; ++i)
    window[i] = (1 - std::cos(2 * std::numbers::pi * i / width)) / 2;
  return [=, is_squared = options.number("magnitude_squared", 0) != 0, fourier = Fourier(length),
          bins = std::vector<Complex>(length)](OpContext& op) mutable {
    const std::span<const float> samples = op.input(0).as<float>();
    float* to = op.output(0).as<float>().data();
    for (size_t channel = 0; channel < channels; ++channel) {
      for (size_t frame = 0; frame < frames; ++frame) {
        std::ranges::fill(bins, Complex{});
        for (size_t i = 0; i < window.size(); ++i)
          bins[i].real = window[i] * samples[(frame * stride + i) * channels + channel];
        fourier.transform(bins.data(), 1);
        for (const Complex& bin : std::span(bins).first(length / 2 + 1)) {
          const double power = bin.real * bin.real + bin.imaginary * bin.imaginary;
          *to++ = static_cast<float>(is_squared ? power : std::sqrt(power));
        }
      }
    }
  };
}

/// Triangular bands, evenly spaced in mels, each of which ends at its neighbours' peaks.
class MelBands {
 public:
  MelBands(int32_t bands, double lowest_hz, double highest_hz, double hz_a_bin, int32_t bins)
      : sums_(bands + 2) {
    require(lowest_hz < highest_hz && highest_hz / hz_a_bin < bins,
            "its bands do not lie within the spectrum");
    const auto mels = [](double hz) { return std::log1p(hz / 700); };
    const double spacing = (mels(highest_hz) - mels(lowest_hz)) / (bands + 1);
    first_bin_ = static_cast<size_t>(1.5 + lowest_hz / hz_a_bin);
    for (size_t bin = first_bin_; bin <= static_cast<size_t>(highest_hz / hz_a_bin); ++bin)
      places_.push_back((mels(static_cast<double>(bin) * hz_a_bin) - mels(lowest_hz)) / spacing);
  }

  /// The logarithm of each band's sum of magnitudes.
  std::span<const double> logarithms(const float* powers) {
    std::ranges::fill(sums_, 0);
    for (size_t i = 0; i < places_.size(); ++i) {
      const size_t below = std::min(static_cast<size_t>(places_[i]), sums_.size() - 2);
      const double share = places_[i] - static_cast<double>(below);
      const double magnitude = std::sqrt(double{powers[first_bin_ + i]});
      sums_[below] += magnitude * (1 - share);
      sums_[below + 1] += magnitude * share;
    }
    for (double& sum : sums_) sum = std::log(std::max(sum, kQuietestBand));
    return std::span(sums_).subspan(1, sums_.size() - 2);
  }

 private:
  size_t first_bin_ = 0;
  std::vector<double> places_;  ///< Of each bin, where band n peaks at n + 1.
  std::vector<double> sums_;    ///< With a spare one at each end.
};

/// From a power spectrogram to the cosine transform of its log-mel bands.
Run mfcc(OpContext& context) {
  const Value& input = context.input(0);
  require_type(input, {TensorType::Float32});
  require_rank(input, 3);
  const CustomOptions options(context.op());
  const int32_t bands = options.count("filterbank_channel_count");
  const int32_t count = options.count("dct_coefficient_count");
  const int32_t bins = input.shape[2];
  const int64_t rate = integer_at(context, 1);
  require(count >= 1 && count <= bands && bands <= kMostMelBands, "it cannot take ", count,
          " coefficients from ", bands, " bands");
  require(rate > 0 && bins >= 2, "it cannot read ", bins, " bins at the sample rate ", rate);
  resize_like(context, input, {input.shape[0], input.shape[1], count});

  std::vector<double> cosines;
  for (int32_t k = 0; k < count; ++k) {
    for (int32_t band = 0; band < bands; ++band)
      cosines.push_back(std::sqrt(2.0 / bands) *
                        std::cos(std::numbers::pi * k * (band + 0.5) / bands));
  }
  MelBands mel(bands, options.count("lower_frequency_limit", 0),
               options.count("upper_frequency_limit"), static_cast<double>(rate) / 2 / (bins - 1),
               bins);
  return [=, frames = extent_product(input.shape, 0, 2)](OpContext& op) mutable {
    float* to = op.output(0).as<float>().data();
    for (size_t frame = 0; frame < frames; ++frame) {
      const std::span<const double> levels = mel.logarithms(&op.input(0).as<float>()[frame * bins]);
      for (auto row = cosines.begin(); row != cosines.end(); row += bands)
        *to++ = static_cast<float>(std::inner_product(levels.begin(), levels.end(), row, 0.0));
    }
  };
}

}  // namespace

Rows audio_rows() {
  static constexpr Row kRows[] = {
      {OpCode::Custom, audio_spectrogram, "AudioSpectrogram"},
      {OpCode::Custom, mfcc, "Mfcc"},
  };
  return kRows;
}

}  // namespace bitpress::op_kernels
