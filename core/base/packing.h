#pragma once

// Plain data as bytes, between workers of the same build.

#include <cstring>
#include <optional>
#include <tuple>
#include <type_traits>
#include <vector>

#include "core/base/error.h"
#include "core/base/memory.h"

namespace bitpress {

struct Packer {
  std::vector<uint8_t> bytes;

  void copy(const void* from, size_t size) {
    bytes.append_range(ByteView(static_cast<const uint8_t*>(from), size));
  }
};

struct Unpacker {
  ByteView bytes;

  void copy(void* into, size_t size) {
    if (size > bytes.size()) fail(ErrorKind::Internal, "A worker's message ends early");
    if (size > 0) std::memcpy(into, bytes.data(), size);
    bytes = bytes.subspan(size);
  }
};

/// Packs `value` or unpacks into it. It may be made of trivially copyable types, optionals, tuples,
/// vectors, strings, and structs for which `fields_of` gives a tuple of references.
template <class Archive, class T>
void transfer(Archive& archive, T& value) {
  if constexpr (requires { fields_of(value); }) {
    std::apply([&](auto&... fields) { (transfer(archive, fields), ...); }, fields_of(value));
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    std::apply([&](auto&... fields) { (transfer(archive, fields), ...); }, value);
  } else if constexpr (std::is_trivially_copyable_v<T>) {
    archive.copy(&value, sizeof(T));
  } else if constexpr (requires { value.has_value(); }) {
    bool is_present = value.has_value();
    transfer(archive, is_present);
    if (is_present) transfer(archive, value ? *value : value.emplace());
  } else {
    size_t size = value.size();
    transfer(archive, size);
    value.resize(size);
    if constexpr (std::is_trivially_copyable_v<typename T::value_type>) {
      archive.copy(value.data(), size * sizeof(typename T::value_type));
    } else {
      for (auto& element : value) transfer(archive, element);
    }
  }
}

}  // namespace bitpress
