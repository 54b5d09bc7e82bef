#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "core/base/thread_pool.h"

namespace bitpress {

/// A value that the first thread to ask makes for all. It is freed when nothing holds it any more.
template <class T>
class Cached {
 public:
  /// `make` gives a std::shared_ptr<T>.
  template <class Make>
  std::shared_ptr<T> get(const Make& make) {
    const std::scoped_lock lock(mutex_);
    return find_or(make);
  }

  /// The same, but the value then stays until `release`.
  template <class Make>
  std::shared_ptr<T> hold(const Make& make) {
    const std::scoped_lock lock(mutex_);
    return held_ = find_or(make);
  }

  void release() {
    const std::scoped_lock lock(mutex_);
    held_.reset();
  }

 private:
  template <class Make>
  std::shared_ptr<T> find_or(const Make& make) {
    std::shared_ptr<T> value = known_.lock();
    if (!value) known_ = value = make();
    return value;
  }

  TaskMutex mutex_;
  std::weak_ptr<T> known_;
  std::shared_ptr<T> held_;
};

/// One Cached for each key.
template <class Key, class T>
class CachedByKey {
 public:
  Cached<T>& operator[](const Key& key) {
    const std::scoped_lock lock(mutex_);
    return entries_[key];
  }

 private:
  std::mutex mutex_;
  std::map<Key, Cached<T>> entries_;
};

}  // namespace bitpress
