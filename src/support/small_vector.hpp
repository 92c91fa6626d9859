// The planner makes thousands of short lists, and would spend most of its time in the allocator.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <type_traits>
#include <utility>

namespace einloom::detail {

// A vector that keeps up to `Room` elements within itself.
template <class T, std::size_t Room>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  SmallVector() {}  // not defaulted, which would let `{}` zero the room
  explicit SmallVector(std::size_t count, const T& value = {}) { resize(count, value); }
  SmallVector(std::initializer_list<T> values) { append(values.begin(), values.end()); }
  SmallVector(const T* first, const T* last) { append(first, last); }
  SmallVector(const SmallVector& other) { append(other.begin(), other.end()); }
  ~SmallVector() { release(); }

  SmallVector& operator=(const SmallVector& other) {
    if (this != &other) {
      size_ = 0;
      append(other.begin(), other.end());
    }
    return *this;
  }

  // A move allocates nothing, so that what holds a SmallVector moves without throwing.
  SmallVector(SmallVector&& other) noexcept { take(other); }

  SmallVector& operator=(SmallVector&& other) noexcept {
    if (this != &other) {
      release();
      take(other);
    }
    return *this;
  }

  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  auto rbegin() { return std::reverse_iterator(end()); }
  auto rend() { return std::reverse_iterator(begin()); }
  auto rbegin() const { return std::reverse_iterator(end()); }
  auto rend() const { return std::reverse_iterator(begin()); }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) { return data_[index]; }
  const T& operator[](std::size_t index) const { return data_[index]; }
  T& back() { return data_[size_ - 1]; }
  const T& back() const { return data_[size_ - 1]; }

  // Neither this value nor the range below may lie in this vector.
  void push_back(const T& value) {
    reserve(size_ + 1);
    data_[size_++] = value;
  }

  void append(const T* first, const T* last) {
    reserve(size_ + (last - first));
    for (; first != last; ++first) {
      data_[size_++] = *first;
    }
  }

  void resize(std::size_t count, T value = {}) {
    reserve(count);
    std::fill(data_ + std::min(size_, count), data_ + count, value);
    size_ = count;
  }

  void clear() { size_ = 0; }

  T* erase(T* position) {
    std::copy(position + 1, end(), position);
    --size_;
    return position;
  }

  bool operator==(const SmallVector& other) const {
    return std::equal(begin(), end(), other.begin(), other.end());
  }

 private:
  void reserve(std::size_t count) {
    if (count > capacity_) [[unlikely]] {
      grow(2 * count);
    }
  }

  [[gnu::noinline]] void grow(std::size_t capacity) {
    T* larger = std::allocator<T>().allocate(capacity);
    std::memcpy(larger, data_, size_ * sizeof(T));
    release();
    data_ = larger;
    capacity_ = capacity;
  }

  void take(SmallVector& other) noexcept {
    const bool is_inline = other.capacity_ == Room;
    data_ = reinterpret_cast<T*>(room_);
    size_ = std::exchange(other.size_, 0);
    capacity_ = std::exchange(other.capacity_, Room);
    if (is_inline) {
      std::copy_n(other.data_, size_, data_);
    } else {
      data_ = std::exchange(other.data_, reinterpret_cast<T*>(other.room_));
    }
  }

  void release() {
    if (data_ != reinterpret_cast<T*>(room_)) {
      std::allocator<T>().deallocate(data_, capacity_);
    }
  }

  T* data_ = reinterpret_cast<T*>(room_);
  std::size_t size_ = 0;
  std::size_t capacity_ = Room;
  alignas(T) std::byte room_[Room * sizeof(T)];
};

// A stable sort that, unlike the standard one, allocates nothing. For a few dozen elements.
template <class List, class Key>
void sort_few(List& list, Key key) {
  for (auto next = list.begin(); next != list.end(); ++next) {
    const auto value = *next;
    auto place = next;
    for (; place != list.begin() && key(value) < key(place[-1]); --place) {
      *place = place[-1];
    }
    *place = value;
  }
}

}  // namespace einloom::detail
