// Reads the descriptor that stands for a list of tensors in a kernel's arguments. In 64-bit words, it holds the byte
// offset of the address table; per tensor, a header (rank, and above it the index) and the dims; then the addresses.
#pragma once

#include "ascendc/tensor.h"

namespace AscendC {

template <class T>
class TensorDesc {
 public:
  // Where GetDesc puts the dims.
  void SetShapeAddr(uint64_t* dims) { dims_ = dims; }

  uint64_t GetDim() const { return rank_; }
  uint64_t GetIndex() const { return index_; }
  uint64_t GetShape(uint32_t dim) const { return dims_[dim]; }
  T* GetDataPtr() const { return data_; }

  GlobalTensor<T> GetDataObj() const {
    uint64_t count = 1;
    for (uint32_t dim = 0; dim < rank_; ++dim) count *= dims_[dim];
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(data_, count);
    return tensor;
  }

 private:
  friend class ListTensorDesc;

  uint32_t rank_ = 0;
  uint32_t index_ = 0;
  uint64_t* dims_ = nullptr;
  T* data_ = nullptr;
};

class ListTensorDesc {
 public:
  ListTensorDesc() = default;
  ListTensorDesc(const void* descriptor, uint32_t length = kUnknown, uint32_t shape_count = kUnknown) {
    Init(descriptor, length, shape_count);
  }

  void Init(const void* descriptor, uint32_t /*length*/ = kUnknown, uint32_t /*shape_count*/ = kUnknown) {
    words_ = static_cast<const uint64_t*>(descriptor);
    table_ = words_[0] / sizeof(uint64_t);
    rank_ = static_cast<uint32_t>(words_[1]);
    size_ = high_half(words_[1]);
    if (size_ == 0 && table_ > entry_words()) size_ = high_half(words_[table_ - entry_words()]) + 1;
  }

  uint32_t GetSize() const { return size_; }

  template <class T>
  T* GetDataPtr(uint32_t index) const {
    if (index >= size_) opapi::aicore::fault("ListTensorDesc: index %u is outside a list of %u", index, size_);
    return reinterpret_cast<T*>(words_[table_ + index]);
  }

  template <class T>
  void GetDesc(TensorDesc<T>& desc, uint32_t index) const {
    desc.data_ = GetDataPtr<T>(index);
    if (rank_ == 0 && words_[2] == kUnknown && size_ > 1 && table_ == 3) {
      opapi::aicore::fault("ListTensorDesc::GetDesc: the list holds addresses only");
    }
    if (rank_ > 0 && desc.dims_ == nullptr) opapi::aicore::fault("ListTensorDesc::GetDesc: call SetShapeAddr first");
    desc.rank_ = rank_;
    desc.index_ = index;
    const uint64_t* dims = words_ + 2 + index * entry_words();
    for (uint32_t dim = 0; dim < rank_; ++dim) desc.dims_[dim] = dims[dim];
  }

 private:
  static constexpr uint32_t kUnknown = 0xFFFFFFFF;

  static uint32_t high_half(uint64_t word) { return static_cast<uint32_t>(word >> 32U); }
  uint64_t entry_words() const { return uint64_t{1} + rank_; }

  const uint64_t* words_ = nullptr;
  uint64_t table_ = 0;
  uint32_t rank_ = 0;
  uint32_t size_ = 0;
};

}  // namespace AscendC
