#include "core/run/language/log_mel.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/base/error.h"
#include "core/run/kernels/gemm.h"

namespace bitpress {
namespace {

constexpr size_t kLongestMelWindow = 4096;
constexpr size_t kFramesAtOnce = 256;
constexpr float kLeastPower = 1e-10F;
constexpr float kKeptDecades = 8;
constexpr double kHighestHertz = 8000;

/// Slaney's scale is linear up to 1 kHz, which is 15 mel, and grows 6.4-fold in each 27 above.
constexpr double kBendHertz = 1000;
constexpr double kBendMel = 15;

double mel_of_hertz(double hertz) {
  return hertz < kBendHertz ? hertz * kBendMel / kBendHertz
                            : kBendMel + 27 * std::log(hertz / kBendHertz) / std::log(6.4);
}

double hertz_of_mel(double mel) {
  return mel < kBendMel ? mel * kBendHertz / kBendMel
                        : kBendHertz * std::pow(6.4, (mel - kBendMel) / 27);
}

/// As [bands, bins]: triangles of equal area.
std::vector<float> mel_filters(const MelSettings& settings, size_t bins) {
  const double step = mel_of_hertz(kHighestHertz) / static_cast<double>(settings.bands + 1);
  std::vector<float> filters;
  for (size_t band = 0; band < settings.bands; ++band) {
    const auto edge = [&](size_t at) {
      return hertz_of_mel(step * static_cast<double>(band + at));
    };
    const double low = edge(0);
    const double middle = edge(1);
    const double high = edge(2);
    for (size_t bin = 0; bin < bins; ++bin) {
      const double hertz = static_cast<double>(bin) * static_cast<double>(settings.sample_rate) /
                           static_cast<double>(settings.window);
      const double height =
          std::min((hertz - low) / (middle - low), (high - hertz) / (high - middle));
      filters.push_back(static_cast<float>(std::max(height, 0.0) * 2 / (high - low)));
    }
  }
  return filters;
}

/// As [window, bins, 2]: each bin's cosine and sine under the Hann window. The window's length is
/// no power of two, and at this size one product is as fast as a transform.
std::vector<float> windowed_waves(size_t window, size_t bins) {
  std::vector<double> cosines;
  std::vector<double> sines;
  for (size_t at = 0; at < window; ++at) {
    const double angle =
        2 * std::numbers::pi * static_cast<double>(at) / static_cast<double>(window);
    cosines.push_back(std::cos(angle));
    sines.push_back(std::sin(angle));
  }
  std::vector<float> waves;
  for (size_t at = 0; at < window; ++at) {
    const double weight = (1 - cosines[at]) / 2;
    for (size_t bin = 0; bin < bins; ++bin) {
      waves.push_back(static_cast<float>(weight * cosines[at * bin % window]));
      waves.push_back(static_cast<float>(weight * sines[at * bin % window]));
    }
  }
  return waves;
}

std::vector<float> with_mirrored_ends(std::span<const float> sound, size_t margin) {
  std::vector<float> padded;
  for (size_t at = margin; at > 0; --at) padded.push_back(sound[at]);
  padded.append_range(sound);
  for (size_t at = 1; at <= margin; ++at) padded.push_back(sound[sound.size() - 1 - at]);
  return padded;
}

}  // namespace

std::vector<float> log_mel(std::span<const float> sound, const MelSettings& settings) {
  using kernels::Matrix;
  const auto [rate, window, hop, bands] = settings;
  const size_t bins = window / 2 + 1;
  if (window < 2 || window > std::min(kLongestMelWindow, sound.size()) || hop == 0 ||
      hop > sound.size() || bands == 0 || bands > bins) {
    fail(ErrorKind::BadData, "Windows of ", window, " samples, ", hop, " apart, give no ", bands,
         " mel bands of a sound of ", sound.size(), " samples");
  }
  const size_t frames = sound.size() / hop;
  const std::vector<float> padded = with_mirrored_ends(sound, window / 2);
  const std::vector<float> waves = windowed_waves(window, bins);
  const std::vector<float> filters = mel_filters(settings, bins);

  // Most of a short recording's frames are the silence that fills it up, which has no power.
  const auto last =
      std::find_if(padded.rbegin(), padded.rend(), [](float one) { return one != 0; });
  const size_t sounding = std::min(frames, static_cast<size_t>(padded.rend() - last) / hop + 1);
  std::vector<float> features(bands * frames);
  std::vector<float> spectra(kFramesAtOnce * bins * 2);
  std::vector<float> powers(kFramesAtOnce * bins);
  for (size_t first = 0; first < sounding; first += kFramesAtOnce) {
    const size_t count = std::min(kFramesAtOnce, sounding - first);
    kernels::gemm({&padded[first * hop], count, window, hop},
                  Matrix::row_major(waves.data(), window, 2 * bins), spectra.data(), 2 * bins);
    for (size_t at = 0; at < count * bins; ++at)
      powers[at] = spectra[2 * at] * spectra[2 * at] + spectra[2 * at + 1] * spectra[2 * at + 1];
    kernels::gemm(Matrix::row_major(filters.data(), bands, bins),
                  Matrix::row_major(powers.data(), count, bins).transposed(), &features[first],
                  frames);
  }
  for (float& value : features) value = std::log10(std::max(value, kLeastPower));
  const float least = std::ranges::max(features) - kKeptDecades;
  for (float& value : features) value = (std::max(value, least) + 4) / 4;
  return features;
}

}  // namespace bitpress
