#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace bitpress {

struct MelSettings {
  size_t sample_rate = 0;
  size_t window = 0;  ///< In samples, as is the hop.
  size_t hop = 0;
  size_t bands = 0;
};

/// Whisper's features, as [bands, sound.size() / hop]: the power of centred Hann windows in
/// Slaney's mel bands, as a logarithm that is floored 80 dB under its peak and scaled to about
/// [-1, 1]. Refuses settings that the sound is too short for, as ErrorKind::BadData.
std::vector<float> log_mel(std::span<const float> sound, const MelSettings& settings);

}  // namespace bitpress
