// What every kernel needs: the language's qualifiers, its scalar types, the running core, tiling data and faults.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "opapi/float16.h"

// The host has one address space and one kind of processor, so the qualifiers say nothing to its compiler.
#ifndef __global__
#define __global__
#endif
#define __aicore__
#define __host__
#define __host_aicore__
#define __gm__
#define __ubuf__
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define __biasbuf__
#define __in_pipe__(...)
#define __out_pipe__(...)
#define __inout_pipe__(...)
#define __local_mem__
#define __BLOCK_LOCAL__
#define __forceinline__ inline
#define GM_ADDR __gm__ uint8_t*

using half = opapi::Float16;
using bfloat16_t = opapi::BFloat16;

// Two of them share a byte of a tensor, the first in the low bits.
struct int4b_t {
  uint8_t storage;

  int4b_t() = default;
  constexpr int4b_t(int32_t value) : storage(static_cast<uint8_t>(value & 0xF)) {}
  constexpr operator int8_t() const { return static_cast<int8_t>((storage ^ 8) - 8); }
};

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };

namespace AscendC {

using ::bfloat16_t;
using ::half;
using ::int4b_t;

class TPipe;

inline constexpr int32_t MIX = 0;
inline constexpr int32_t AIC = 1;
inline constexpr int32_t AIV = 2;

enum class Hardware : uint8_t { GM, UB, L1, L0A, L0B, L0C, BIAS, FIXBUF, MAX };

}  // namespace AscendC

namespace opapi::aicore {

inline constexpr int64_t kBlockBytes = 32;
inline constexpr int kBufferCount = static_cast<int>(AscendC::Hardware::MAX);

enum class CoreKind : uint8_t { kVector, kCube };

// One of a core's on-chip memories. The entry for GM is empty.
struct Buffer {
  uint8_t* data = nullptr;
  uint64_t bytes = 0;
};

// The part of an emulated core that kernels read inline.
struct Core {
  int64_t block = 0;  // A cube core and its vector cores share a block.
  int64_t block_count = 1;
  int32_t sub_block = 0;
  int32_t sub_block_count = 1;
  uint64_t tiling_key = 0;
  AscendC::TPipe* pipe = nullptr;
  uint8_t* system_workspace = nullptr;
  CoreKind kind = CoreKind::kVector;
  Buffer buffers[kBufferCount];

  const Buffer& buffer(AscendC::Hardware hardware) const { return buffers[static_cast<int>(hardware)]; }
};

// The core that runs the caller. It stays the same for a whole kernel, even one that resumes on another host thread.
[[gnu::const]] Core& core() noexcept;

// Whether the checker watches the running core. If so, inline code tells it what happens through the `note_` functions.
[[gnu::const]] bool is_watched() noexcept;

// Ends the launch with this printf-style message and the status of the running kind of core.
[[noreturn, gnu::cold, gnu::format(printf, 1, 2)]] void fault(const char* format, ...);

uint8_t* user_workspace(uint8_t* workspace);

template <class T>
T load(const void* address) {
  T value;
  std::memcpy(static_cast<void*>(&value), address, sizeof(T));
  return value;
}

// The language's built-in variables are objects rather than macros, because kernels reuse their names for locals.
template <int64_t Core::*kField>
struct CoreVariable {
  operator int64_t() const { return core().*kField; }
};

}  // namespace opapi::aicore

inline constexpr opapi::aicore::CoreVariable<&opapi::aicore::Core::block> block_idx{};
inline constexpr opapi::aicore::CoreVariable<&opapi::aicore::Core::block_count> block_num{};

// A source compiled for one kind of core knows its kind as a constant; any other asks the running core.
#if defined(__DAV_CUBE__) || defined(__DAV_VEC__)
#ifdef __DAV_CUBE__
constexpr int32_t g_coreType = AscendC::AIC;
#else
constexpr int32_t g_coreType = AscendC::AIV;
#endif
#define ASCEND_IS_AIC constexpr(g_coreType == AscendC::AIC)
#define ASCEND_IS_AIV constexpr(g_coreType == AscendC::AIV)
#else
#define g_coreType (::opapi::aicore::core().kind == ::opapi::aicore::CoreKind::kCube ? AscendC::AIC : AscendC::AIV)
#define ASCEND_IS_AIC (g_coreType == AscendC::AIC)
#define ASCEND_IS_AIV (g_coreType == AscendC::AIV)
#endif
#define ASCEND_IS_NOT_AIC ASCEND_IS_AIV
#define ASCEND_IS_NOT_AIV ASCEND_IS_AIC

enum KernelMetaType : uint8_t {
  KERNEL_TYPE_AIV_ONLY,
  KERNEL_TYPE_AIC_ONLY,
  KERNEL_TYPE_MIX_AIV_1_0,
  KERNEL_TYPE_MIX_AIC_1_0,
  KERNEL_TYPE_MIX_AIC_1_1,
  KERNEL_TYPE_MIX_AIC_1_2,
  KERNEL_TYPE_AICORE,
  KERNEL_TYPE_VECTORCORE,
  KERNEL_TYPE_MIX_AICORE,
  KERNEL_TYPE_MIX_VECTOR_CORE,
  KERNEL_TYPE_MAX,
};

// These speak to whoever launches the kernel; inside it they only check their argument.
#define KERNEL_TASK_TYPE_DEFAULT(type) static_assert((type) < KERNEL_TYPE_MAX)
#define KERNEL_TASK_TYPE(key, type) KERNEL_TASK_TYPE_DEFAULT(type)
#define REGISTER_TILING_FOR_TILINGKEY(condition, Struct) static_assert(sizeof(Struct) > 0)
#define REGISTER_NONE_TILING static_assert(true)

#define TILING_KEY_VAR (::opapi::aicore::core().tiling_key)
#define TILING_KEY_IS(key) (TILING_KEY_VAR == static_cast<uint64_t>(key))

// GET_TILING_DATA reads the innermost AscendCDefaultTiling: the registered one, or one declared before the kernel.
#define REGISTER_TILING_DEFAULT(...) using AscendCDefaultTiling [[maybe_unused]] = __VA_ARGS__
#define GET_TILING_DATA(name, tiling) GET_TILING_DATA_WITH_STRUCT(AscendCDefaultTiling, name, tiling)
#define GET_TILING_DATA_WITH_STRUCT(Struct, name, tiling) \
  [[maybe_unused]] Struct name = ::opapi::aicore::load<Struct>(tiling);
#define GET_TILING_DATA_PTR_WITH_STRUCT(Struct, name, tiling) \
  [[maybe_unused]] const Struct* name = reinterpret_cast<const Struct*>(tiling);
#define GET_TILING_DATA_MEMBER(Struct, member, name, tiling) \
  [[maybe_unused]] auto& name = reinterpret_cast<Struct*>(tiling)->member;

inline int64_t get_block_idx() { return block_idx; }
inline int64_t get_block_num() { return block_num; }
inline int64_t get_subblockid() { return opapi::aicore::core().sub_block; }
inline int64_t get_subblockdim() { return opapi::aicore::core().sub_block_count; }

inline AscendC::TPipe* GetTPipePtr() { return opapi::aicore::core().pipe; }
inline GM_ADDR GetSysWorkSpacePtr() { return opapi::aicore::core().system_workspace; }

namespace AscendC {

using ::GetSysWorkSpacePtr;
using ::GetTPipePtr;

inline int64_t GetBlockNum() { return get_block_num(); }
inline int64_t GetSubBlockIdx() { return get_subblockid(); }
inline int64_t GetSubBlockNum() { return get_subblockdim(); }
inline int64_t GetTaskRatio() { return get_subblockdim(); }
inline int64_t GetTaskRation() { return get_subblockdim(); }

// Counts the cores of the caller's own kind, so two vector cores of one block have different indices.
inline int64_t GetBlockIdx() { return get_block_idx() * get_subblockdim() + get_subblockid(); }

inline void SetSysWorkspaceForce(GM_ADDR workspace) { opapi::aicore::core().system_workspace = workspace; }
inline void SetSysWorkspace(GM_ADDR workspace) {
  if (GetSysWorkSpacePtr() == nullptr) SetSysWorkspaceForce(workspace);
}

// The workspace after the chip's system part.
inline GM_ADDR GetUserWorkspace(GM_ADDR workspace) { return opapi::aicore::user_workspace(workspace); }

}  // namespace AscendC
