#include "core/format/container/executor_metadata.h"

#include <algorithm>

#include "core/base/error.h"

namespace bitpress {
namespace {

// The numbers of the protocol buffer's fields, from the outermost message inwards.
constexpr uint64_t kLlmExecutorField = 1;
constexpr uint64_t kMaskSettingsField = 3;
constexpr uint64_t kSlidingWindowField = 3;

enum class WireType : uint8_t { Varint = 0, Fixed64 = 1, Bytes = 2, Fixed32 = 5 };

[[noreturn]] void refuse_executor_metadata() {
  fail(ErrorKind::Malformed, "The container's ExecutorMetadata section is damaged");
}

ByteView take_bytes(ByteView& rest, uint64_t count) {
  if (count > rest.size()) refuse_executor_metadata();
  const ByteView taken = rest.first(count);
  rest = rest.subspan(count);
  return taken;
}

uint64_t take_varint(ByteView& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint8_t byte = take_bytes(rest, 1).front();
    value |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return value;
  }
  refuse_executor_metadata();
}

ByteView take_value(ByteView& rest, WireType type) {
  const ByteView start = rest;
  switch (type) {
    case WireType::Varint: take_varint(rest); return start.first(start.size() - rest.size());
    case WireType::Fixed64: return take_bytes(rest, sizeof(uint64_t));
    case WireType::Bytes: return take_bytes(rest, take_varint(rest));
    case WireType::Fixed32: return take_bytes(rest, sizeof(uint32_t));
  }
  refuse_executor_metadata();
}

/// The bytes of the field's last value, which are empty if the message lacks it.
ByteView message_field(ByteView message, uint64_t number) {
  ByteView found;
  while (!message.empty()) {
    const uint64_t key = take_varint(message);
    const ByteView value = take_value(message, static_cast<WireType>(key & 7));
    if (key >> 3 == number) found = value;
  }
  return found;
}

}  // namespace

std::optional<size_t> sliding_window_of(const std::vector<Section>& sections) {
  const auto section = std::ranges::find(sections, "ExecutorMetadataProto", &Section::data_type);
  if (section == sections.end()) return std::nullopt;
  const auto memory = section->data.load();
  ByteView value = memory->as<uint8_t>();
  for (const uint64_t number : {kLlmExecutorField, kMaskSettingsField, kSlidingWindowField})
    value = message_field(value, number);
  if (value.empty()) return std::nullopt;
  const uint64_t tokens = take_varint(value);
  if (tokens == 0 || tokens > INT32_MAX) refuse_executor_metadata();
  return tokens;
}

}  // namespace bitpress
