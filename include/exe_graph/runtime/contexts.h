// What an operator's InferShape and tiling functions are given. An index that does not exist gives null.
#pragma once

#include <cstdint>
#include <vector>

#include "exe_graph/runtime/runtime_attrs.h"
#include "exe_graph/runtime/tensor.h"
#include "graph/tensor.h"
#include "securec.h"
#include "tiling/platform/platform_ascendc.h"

namespace gert {

// Where the tensors of one input or output of the OpDef are, among all that were given.
struct AnchorInstanceInfo {
  size_t start;
  size_t count;

  size_t GetInstanceStart() const { return start; }
  size_t GetInstanceNum() const { return count; }
};

template <class T>
class Range {
 public:
  Range(T* min = nullptr, T* max = nullptr) : min_(min), max_(max) {}

  T* GetMin() const { return min_; }
  T* GetMax() const { return max_; }
  void SetMin(T* min) { min_ = min; }
  void SetMax(T* max) { max_ = max; }

 private:
  T* min_;
  T* max_;
};

}  // namespace gert

namespace opapi::custom {

template <class Vector>
auto* element_at(Vector& vector, size_t index) {
  return index < vector.size() ? &vector[index] : nullptr;
}

// The inputs or the outputs of a call. An absent optional one has no tensor, and a list has several.
struct Anchors {
  std::vector<gert::Tensor> tensors;
  std::vector<gert::AnchorInstanceInfo> anchors;

  const gert::Tensor* member(size_t anchor, size_t index) const {
    return anchor < anchors.size() && index < anchors[anchor].count ? &tensors[anchors[anchor].start + index] : nullptr;
  }
};

// One call of an operator.
struct Node {
  const char* type;
  Anchors inputs;
  Anchors outputs;
  gert::RuntimeAttrs attributes;
  fe::PlatFormInfos platform;
  void* compile_info = nullptr;
};

}  // namespace opapi::custom

namespace gert {

class ExtendedKernelContext {
 public:
  explicit ExtendedKernelContext(opapi::custom::Node& node) : node_(node) {}

  const char* GetNodeName() const { return node_.type; }
  const char* GetNodeType() const { return node_.type; }
  const RuntimeAttrs* GetAttrs() const { return &node_.attributes; }

  const ExtendedKernelContext* GetComputeNodeInfo() const { return this; }
  size_t GetInputsNum() const { return node_.inputs.tensors.size(); }
  size_t GetOutputsNum() const { return node_.outputs.tensors.size(); }
  size_t GetIrInputsNum() const { return node_.inputs.anchors.size(); }
  size_t GetComputeNodeInputNum() const { return GetInputsNum(); }
  size_t GetComputeNodeOutputNum() const { return GetOutputsNum(); }
  const AnchorInstanceInfo* GetIrInputInstanceInfo(size_t anchor) const {
    return opapi::custom::element_at(node_.inputs.anchors, anchor);
  }
  const AnchorInstanceInfo* GetIrOutputInstanceInfo(size_t anchor) const {
    return opapi::custom::element_at(node_.outputs.anchors, anchor);
  }
  const AnchorInstanceInfo* GetInputInstanceInfo(size_t anchor) const { return GetIrInputInstanceInfo(anchor); }

  const Tensor* GetInputTensor(size_t index) const { return opapi::custom::element_at(node_.inputs.tensors, index); }
  const Tensor* GetDynamicInputTensor(size_t anchor, size_t index) const { return node_.inputs.member(anchor, index); }
  const Tensor* GetOptionalInputTensor(size_t anchor) const { return GetDynamicInputTensor(anchor, 0); }
  const Tensor* GetRequiredInputTensor(size_t anchor) const { return GetDynamicInputTensor(anchor, 0); }

  const CompileTimeTensorDesc* GetInputDesc(size_t index) const { return GetInputTensor(index); }
  const CompileTimeTensorDesc* GetDynamicInputDesc(size_t anchor, size_t index) const {
    return GetDynamicInputTensor(anchor, index);
  }
  const CompileTimeTensorDesc* GetOptionalInputDesc(size_t anchor) const { return GetDynamicInputDesc(anchor, 0); }
  const CompileTimeTensorDesc* GetRequiredInputDesc(size_t anchor) const { return GetDynamicInputDesc(anchor, 0); }
  const CompileTimeTensorDesc* GetOutputDesc(size_t index) const { return output(index); }

 protected:
  Tensor* output(size_t index) const { return opapi::custom::element_at(node_.outputs.tensors, index); }

  opapi::custom::Node& node_;
};

class InferShapeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  const Shape* GetInputShape(size_t index) const { return shape_of(GetInputTensor(index)); }
  const Shape* GetDynamicInputShape(size_t anchor, size_t index) const {
    return shape_of(GetDynamicInputTensor(anchor, index));
  }
  const Shape* GetOptionalInputShape(size_t anchor) const { return GetDynamicInputShape(anchor, 0); }
  const Shape* GetRequiredInputShape(size_t anchor) const { return GetDynamicInputShape(anchor, 0); }
  Shape* GetOutputShape(size_t index) {
    return output(index) != nullptr ? &output(index)->GetShape().MutableOriginShape() : nullptr;
  }

 private:
  static const Shape* shape_of(const Tensor* tensor) { return tensor != nullptr ? &tensor->GetOriginShape() : nullptr; }
};

// This and the next serve graphs. An aclnn call has its outputs' types and exact shapes, and runs neither.
class InferDataTypeContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  ge::DataType GetInputDataType(size_t index) const { return dtype_of(GetInputTensor(index)); }
  ge::DataType GetDynamicInputDataType(size_t anchor, size_t index) const {
    return dtype_of(GetDynamicInputTensor(anchor, index));
  }
  ge::DataType GetOptionalInputDataType(size_t anchor) const { return GetDynamicInputDataType(anchor, 0); }
  ge::DataType GetRequiredInputDataType(size_t anchor) const { return GetDynamicInputDataType(anchor, 0); }
  ge::DataType GetOutputDataType(size_t index) const { return dtype_of(output(index)); }
  ge::graphStatus SetOutputDataType(size_t index, ge::DataType dtype) {
    if (output(index) == nullptr) return ge::GRAPH_PARAM_INVALID;
    output(index)->SetDataType(dtype);
    return ge::GRAPH_SUCCESS;
  }

 private:
  static ge::DataType dtype_of(const Tensor* tensor) {
    return tensor != nullptr ? tensor->GetDataType() : ge::DT_UNDEFINED;
  }
};

class InferShapeRangeContext : public ExtendedKernelContext {
 public:
  explicit InferShapeRangeContext(opapi::custom::Node& node)
      : ExtendedKernelContext(node), inputs_(exact_ranges(node.inputs)), outputs_(exact_ranges(node.outputs)) {}

  const Range<Shape>* GetInputShapeRange(size_t index) const { return opapi::custom::element_at(inputs_, index); }
  Range<Shape>* GetOutputShapeRange(size_t index) { return opapi::custom::element_at(outputs_, index); }

 private:
  static std::vector<Range<Shape>> exact_ranges(opapi::custom::Anchors& anchors) {
    std::vector<Range<Shape>> ranges;
    for (Tensor& tensor : anchors.tensors) {
      ranges.emplace_back(&tensor.GetShape().MutableOriginShape(), &tensor.GetShape().MutableStorageShape());
    }
    return ranges;
  }

  std::vector<Range<Shape>> inputs_;
  std::vector<Range<Shape>> outputs_;
};

class TilingParseContext : public ExtendedKernelContext {
 public:
  using ExtendedKernelContext::ExtendedKernelContext;

  fe::PlatFormInfos* GetPlatformInfo() const { return &node_.platform; }
  template <class T>
  T* GetCompiledInfo() const {
    return static_cast<T*>(node_.compile_info);
  }
};

// The bytes that the kernel gets as its last argument. They start as zeros.
class TilingData {
 public:
  static constexpr size_t kCapacity = 65536;

  void* GetData() { return words_.data(); }
  const void* GetData() const { return words_.data(); }
  size_t GetCapacity() const { return kCapacity; }
  size_t GetDataSize() const { return size_; }
  void SetDataSize(size_t bytes) { size_ = bytes; }

  template <class T>
  ge::graphStatus Append(const T* values, size_t count) {
    if (size_ > kCapacity || count > (kCapacity - size_) / sizeof(T)) return ge::GRAPH_FAILED;
    std::memcpy(static_cast<char*>(GetData()) + size_, values, count * sizeof(T));
    size_ += count * sizeof(T);
    return ge::GRAPH_SUCCESS;
  }
  template <class T>
  ge::graphStatus Append(const T& value) {
    return Append(&value, 1);
  }

 private:
  std::vector<uint64_t> words_ = std::vector<uint64_t>(kCapacity / sizeof(uint64_t));
  size_t size_ = 0;
};

class TilingContext : public TilingParseContext {
 public:
  using TilingParseContext::TilingParseContext;

  const StorageShape* GetInputShape(size_t index) const { return shape_of(GetInputTensor(index)); }
  const StorageShape* GetDynamicInputShape(size_t anchor, size_t index) const {
    return shape_of(GetDynamicInputTensor(anchor, index));
  }
  const StorageShape* GetOptionalInputShape(size_t anchor) const { return GetDynamicInputShape(anchor, 0); }
  const StorageShape* GetRequiredInputShape(size_t anchor) const { return GetDynamicInputShape(anchor, 0); }
  const StorageShape* GetOutputShape(size_t index) const { return shape_of(output(index)); }

  template <class T = void>
  const T* GetCompileInfo() const {
    return GetCompiledInfo<T>();
  }

  TilingData* GetRawTilingData() { return &data_; }
  template <class T>
  T* GetTilingData() {
    static_assert(sizeof(T) <= TilingData::kCapacity, "tiling data may take 64 KiB at most");
    data_.SetDataSize(sizeof(T));
    return static_cast<T*>(data_.GetData());
  }

  uint64_t GetTilingKey() const { return key_; }
  ge::graphStatus SetTilingKey(uint64_t key) { return set(key_, key); }
  uint32_t GetSimdNumBlocks() const { return blocks_; }
  uint32_t GetBlockDim() const { return blocks_; }
  ge::graphStatus SetBlockDim(uint32_t blocks) { return set(blocks_, blocks); }
  ge::graphStatus SetSimdNumBlocks(uint32_t blocks) { return SetBlockDim(blocks); }

  size_t GetWorkspaceNum() const { return workspace_count_; }
  size_t* GetWorkspaceSizes(size_t count) {
    if (count > std::size(workspaces_)) return nullptr;
    workspace_count_ = count;
    return workspaces_;
  }

  // Every launch may synchronise its cores, and a core always has its whole UB.
  ge::graphStatus SetDynUBufSize(uint32_t /*bytes*/) { return ge::GRAPH_SUCCESS; }
  ge::graphStatus SetScheduleMode(uint32_t /*mode*/) { return ge::GRAPH_SUCCESS; }
  ge::graphStatus SetLocalMemorySize(uint32_t /*bytes*/) { return ge::GRAPH_SUCCESS; }
  int32_t GetDeterministic() const { return 0; }

 private:
  static const StorageShape* shape_of(const Tensor* tensor) {
    return tensor != nullptr ? &tensor->GetShape() : nullptr;
  }
  template <class T>
  static ge::graphStatus set(T& member, T value) {
    member = value;
    return ge::GRAPH_SUCCESS;
  }

  TilingData data_;
  uint64_t key_ = 0;
  uint32_t blocks_ = 0;
  size_t workspaces_[16] = {};
  size_t workspace_count_ = 0;
};

}  // namespace gert
