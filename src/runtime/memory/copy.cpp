// Single copies, and which kinds and directions each call takes.
#include "runtime/arguments.h"
#include "runtime/device/capabilities.h"
#include "runtime/memory/allocate.h"
#include "runtime/memory/peers.h"
#include "runtime/memory/transfer.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

constexpr size_t kMostRowBytes = 5'000'000;
constexpr size_t kMostRows = 5 << 20;

bool touches_device(const Copy& copy) { return device_reaches(copy.to().kind) || device_reaches(copy.from().kind); }

bool is_between_device_blocks(const Copy& copy) {
  return copy.to().kind == MemoryKind::kDevice && copy.from().kind == MemoryKind::kDevice;
}

// The pointers decide the direction. But one that the runtime does not know cannot be the copy's only device side.
void check_device_side(const Copy& copy, const void* dst, const void* src, aclrtMemcpyKind kind) {
  if (kind == ACL_MEMCPY_HOST_TO_HOST || kind == ACL_MEMCPY_DEFAULT || touches_device(copy)) return;
  check(kind == ACL_MEMCPY_DEVICE_TO_HOST || copy.to().kind != MemoryKind::kUnknown, ACL_ERROR_RT_PARAM_INVALID,
        "dst must be device memory for kind ", static_cast<int>(kind), ", got the host pointer ", dst);
  const bool reads_device = kind == ACL_MEMCPY_DEVICE_TO_HOST || kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
  check(!reads_device || copy.from().kind != MemoryKind::kUnknown, ACL_ERROR_RT_PARAM_INVALID,
        "src must be device memory for kind ", static_cast<int>(kind), ", got the host pointer ", src);
}

// Between the device and ordinary host memory, the calls that look at `kind` refuse one that contradicts the pointers.
void check_kind_fits(const Copy& copy, aclrtMemcpyKind kind) {
  if (!copy.touches(MemoryKind::kUnknown) || !copy.touches(MemoryKind::kDevice)) return;
  const bool is_upload = copy.to().kind == MemoryKind::kDevice;
  const bool names_upload = kind == ACL_MEMCPY_HOST_TO_DEVICE || kind == ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE;
  check(kind == ACL_MEMCPY_DEFAULT || kind == ACL_MEMCPY_DEVICE_TO_DEVICE ||
            (is_upload ? names_upload : kind == ACL_MEMCPY_DEVICE_TO_HOST),
        ACL_ERROR_RT_PARAM_INVALID, "kind must be ACL_MEMCPY_", is_upload ? "HOST_TO_DEVICE" : "DEVICE_TO_HOST",
        " for these pointers, got ", static_cast<int>(kind));
}

Copy plain_copy(void* dst, size_t most, const void* src, size_t count, aclrtMemcpyKind kind) {
  check_range(kind, ACL_MEMCPY_HOST_TO_HOST, ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE, "kind");
  check_not_null(dst, "dst");
  check_not_null(src, "src");
  Copy copy(dst, most, src, count, count, 1);
  check_device_side(copy, dst, src, kind);
  return copy;
}

void copy_on_stream(void* dst, size_t most, const void* src, size_t count, aclrtMemcpyKind kind, aclrtStream stream) {
  if (count == 0) return;
  const Copy copy = plain_copy(dst, most, src, count, kind);
  check(touches_device(copy), ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
        "dst or src must be device memory, got the host pointers ", dst, " and ", src,
        "; aclrtMemcpy copies between those");
  check_kind_fits(copy, kind);
  copy.submit_to(stream);
}

Copy copy_of_rows(void* dst, size_t dst_pitch, const void* src, size_t src_pitch, size_t width, size_t height,
                  aclrtMemcpyKind kind) {
  check_not_null(dst, "dst");
  check_not_null(src, "src");
  check(width <= std::min(dst_pitch, src_pitch), ACL_ERROR_INVALID_PARAM, "width must be at most dpitch, ", dst_pitch,
        ", and spitch, ", src_pitch, ", got ", width);
  check_range(kind, ACL_MEMCPY_HOST_TO_DEVICE, ACL_MEMCPY_DEFAULT, "kind");
  check(width <= kMostRowBytes, ACL_ERROR_RT_PARAM_INVALID, "width must be at most ", kMostRowBytes, ", got ", width);
  check(height <= kMostRows, ACL_ERROR_RT_PARAM_INVALID, "height must be at most ", kMostRows, ", got ", height);
  Copy copy(dst, dst_pitch, src, src_pitch, width, height);
  check(touches_device(copy), ACL_ERROR_RT_PARAM_INVALID, "dst or src must be device memory, got the host pointers ",
        dst, " and ", src);
  check_kind_fits(copy, kind);
  return copy;
}

}  // namespace

aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind) {
  return acl_call(__func__, [&] {
    if (count == 0) return;
    const Copy copy = plain_copy(dst, destMax, src, count, kind);
    const int32_t to = copy.to().device;
    const int32_t from = copy.from().device;
    check(to == from || !is_between_device_blocks(copy) || are_peers(to, from), ACL_ERROR_RT_DRV_INTERNAL_ERROR,
          "a copy from device ", from, " to device ", to, " needs aclrtDeviceEnablePeerAccess first");
    run_blocking(copy);
  });
}

aclError aclrtMemcpyAsync(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind,
                          aclrtStream stream) {
  return acl_call(__func__, [&] { copy_on_stream(dst, destMax, src, count, kind, stream); });
}

aclError aclrtMemcpyAsyncWithCondition(void* dst, size_t destMax, const void* src, size_t count, aclrtMemcpyKind kind,
                                       aclrtStream stream) {
  return acl_call(__func__, [&] { copy_on_stream(dst, destMax, src, count, kind, stream); });
}

aclError aclrtMemcpy2d(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height,
                       aclrtMemcpyKind kind) {
  return acl_call(__func__, [&] {
    if (width == 0 || height == 0) return;
    const Copy copy = copy_of_rows(dst, dpitch, src, spitch, width, height, kind);
    const bool names_devices = kind == ACL_MEMCPY_DEVICE_TO_DEVICE;
    check(!names_devices && !is_between_device_blocks(copy),
          names_devices ? ACL_ERROR_RT_FEATURE_NOT_SUPPORT : ACL_ERROR_RT_PARAM_INVALID,
          "the copy must be between the host and the device; aclrtMemcpy2dAsync copies within a device");
    run_blocking(copy);
  });
}

aclError aclrtMemcpy2dAsync(void* dst, size_t dpitch, const void* src, size_t spitch, size_t width, size_t height,
                            aclrtMemcpyKind kind, aclrtStream stream) {
  return acl_call(__func__, [&] {
    if (width == 0 || height == 0) return;
    const Copy copy = copy_of_rows(dst, dpitch, src, spitch, width, height, kind);
    check_chip_has(!is_between_device_blocks(copy) || capabilities().memory.has_extended_copies,
                   "copies of rows within the device");
    copy.submit_to(stream);
  });
}
