#include "core/run/kernels/staging.h"

#include "core/run/kernels/lanes.h"

namespace bitpress::kernels {
namespace {

Extent with_whole_input(Extent extent, const Axis& axis) {
  return {std::min<int64_t>(extent.first, 0), std::max<int64_t>(extent.end, axis.input)};
}

/// In place and from the end, where nothing unread is overwritten.
template <class Element>
void repeat_elements(Element* elements, size_t count, size_t repeats) {
  for (size_t i = count; i-- > 0;) {
    const Element element = elements[i];
    for (size_t copy = 0; copy < repeats; ++copy) elements[i * repeats + copy] = element;
  }
}

}  // namespace

StagedInput::StagedInput(const Convolution& shape, const InputFormat& format, Extent y, Extent x,
                         size_t repeats)
    : window_(shape),
      channels_(shape.input_channels),
      repeats_(repeats),
      format_(format),
      y_(with_whole_input(y, shape.y)),
      x_(with_whole_input(x, shape.x)),
      has_border_(y_.end - y_.first > shape.y.input || x_.end - x_.first > shape.x.input) {
  const bool is_centered = !format || (format->type == CodeType::Int16 && format->zero_point == 0);
  if (is_centered && !has_border_ && repeats == 1) return;
  // In floating point, since dilation can make the product overflow any integer.
  const double size_bytes = static_cast<double>(y_.end - y_.first) *
                            static_cast<double>(x_.end - x_.first) *
                            static_cast<double>(shape.batches) *
                            static_cast<double>(uint64_t{channels_} * repeats * element_bytes());
  copy_.emplace(Scratch::Use::Staged, static_cast<uint64_t>(std::min(size_bytes, 0x1p63)));
}

void StagedInput::copy_elements(const uint8_t* from, size_t count, uint8_t* to) const {
  if (format_) {
    center_codes(*format_, from, count, reinterpret_cast<int16_t*>(to));
    if (repeats_ > 1) repeat_elements(reinterpret_cast<int16_t*>(to), count, repeats_);
  } else {
    std::memcpy(to, from, count * sizeof(float));
    if (repeats_ > 1) repeat_elements(reinterpret_cast<float*>(to), count, repeats_);
  }
}

const uint8_t* StagedInput::stage(const void* input) const {
  const auto* from = static_cast<const uint8_t*>(input);
  if (!copy_) return from;
  uint8_t* const staged = copy_->data();
  if (!has_border_) {
    copy_elements(from, window_.batches * window_.input_pixels() * channels_, staged);
    return staged;
  }

  const size_t line_elements = window_.x.input * channels_;
  uint8_t* written = staged;
  for (size_t batch = 0; batch < window_.batches; ++batch) {
    for (int32_t y = 0; y < window_.y.input; ++y) {
      uint8_t* line = staged + batch * image_bytes() + offset_bytes(y, 0);
      std::fill(written, line, 0);
      copy_elements(from, line_elements, line);
      from += line_elements * (format_ ? bytes_per_code(format_->type) : sizeof(float));
      written = line + window_.x.input * pixel_bytes();
    }
  }
  std::fill(written, staged + window_.batches * image_bytes(), 0);
  return staged;
}

[[gnu::noinline]] void center_codes(const CodeFormat& format, const void* codes, size_t count,
                                    int16_t* centered) {
  const I16x8 zero_point = I16x8{} + static_cast<int16_t>(format.zero_point);
  with_code_type(format.type, [&]<class Code>(Code) {
    const auto* from = static_cast<const Code*>(codes);
    size_t i = 0;
    for (; i + 8 <= count; i += 8) simd::store(centered + i, load_codes(from + i) - zero_point);
    if (i < count) store_codes(centered + i, load_codes(from + i) - zero_point, count - i);
  });
}

}  // namespace bitpress::kernels
