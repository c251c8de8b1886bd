#include "aicore/library/matmul_operands.h"

#include <algorithm>
#include <cinttypes>
#include <utility>

#include "aicore/core/core_state.h"
#include "aicore/core/stretches.h"
#include "ascendc/sync.h"
#include "opapi/arithmetic.h"

namespace opapi::cube {

using AscendC::Hardware;

Region::Region(const Place& place)
    : data(static_cast<uint8_t*>(const_cast<void*>(place.global))), hardware(place.local.hardware()) {
  if (hardware == Hardware::GM) return;
  data = aicore::locate("Matmul", place.local, 0, 0);
  bytes = static_cast<int64_t>(aicore::core().buffer(hardware).bytes - place.local.offset);
}

void Region::require_inside(const char* name, const Matrix& part) const {
  if (part.rows.size == 0 || part.cols.size == 0) return;
  if (data == nullptr) aicore::fault("Matmul: %s has no tensor", name);
  const int64_t needed = part.address(part.rows.size - 1, part.cols.size - 1) - data + ceil_div(bits_of(part.dtype), 8);
  if (needed > bytes) {
    aicore::fault("Matmul: %s needs %" PRId64 " bytes, but has %" PRId64 " in %s", name, needed, bytes,
                  aicore::name_of(hardware));
  }
}

void Region::require_readable(const char* name, const Matrix& part) const {
  require_inside(name, part);
  if (!aicore::is_watched() || hardware != Hardware::GM || part.rows.size == 0 || part.cols.size == 0) return;
  aicore::for_each_stretch(part, [](const aicore::Stretch& stretch) {
    aicore::note_library_access("Matmul", aicore::Use::kRead, {}, stretch);
  });
}

void Operand::set(const Place& place, bool is_transposed) {
  region = Region(place);
  transposed = is_transposed;
  is_scalar = false;
  if (region.hardware != Hardware::GM) pipe_barrier(PIPE_ALL);
  if (region.hardware != Hardware::UB) return;
  region.bytes = std::min<int64_t>(region.bytes, place.local.bytes);
  copy.assign(region.data, region.data + region.bytes);
  region.data = copy.data();
}

void Operand::set_scalar(uint64_t bits) {
  copy.resize(sizeof(bits));
  std::memcpy(copy.data(), &bits, sizeof(bits));
  region = Region(Place(copy.data()));
  region.hardware = Hardware::UB;  // Like any other copy, it is not in device memory.
  is_scalar = true;
}

Matrix stored_matrix(uint8_t* data, const OperandType& type, Extent used, Extent whole, int64_t side,
                     const BatchLayout& layout, Member member) {
  const auto stride_or = [&](int64_t usual) { return member.stride > 0 ? member.stride : usual; };
  if (type.format == CubeFormat::NZ) {
    return Matrix::nz(data, type.dtype, used.rows, used.cols, side, whole.rows)
        .shifted(member.index * stride_or(whole.rows * round_up(whole.cols, side)));
  }
  const int64_t heads = layout.n * layout.g;
  if (heads > 0 && (type.layout == LayoutMode::BSNGD || type.layout == LayoutMode::SBNGD)) {
    const int64_t side_by_side = type.layout == LayoutMode::BSNGD ? heads : std::max<int64_t>(layout.b, 1) * heads;
    const int64_t pitch = side_by_side * layout.d;
    return Matrix::strided(data, type.dtype, used.rows, used.cols, pitch)
        .shifted(member.index / side_by_side * layout.s * pitch + member.index % side_by_side * stride_or(layout.d));
  }
  const int64_t pitch =
      type.format == CubeFormat::ND_ALIGN ? round_up(whole.cols, aicore::fractal_width(type.dtype)) : whole.cols;
  const Matrix matrix = type.format == CubeFormat::COLUMN_MAJOR
                            ? Matrix::strided(data, type.dtype, used.rows, used.cols, 1, whole.rows)
                            : Matrix::strided(data, type.dtype, used.rows, used.cols, pitch);
  return matrix.shifted(member.index * stride_or(whole.rows * pitch));
}

Matrix operand_matrix(const Operand& operand, const OperandType& type, Extent used, Extent whole,
                      const BatchLayout& layout, Member member) {
  if (operand.is_scalar) return Matrix::strided(operand.region.data, type.dtype, used.rows, used.cols, 0, 0);
  if (operand.region.hardware == Hardware::L1) whole = used;
  if (operand.transposed) {
    std::swap(used.rows, used.cols);
    std::swap(whole.rows, whole.cols);
  }
  if (type.format == CubeFormat::NZ) whole.rows = round_up(whole.rows, kFractalSide);
  const Matrix stored =
      stored_matrix(operand.region.data, type, used, whole, aicore::fractal_width(type.dtype), layout, member);
  return operand.transposed ? stored.transposed() : stored;
}

}  // namespace opapi::cube
