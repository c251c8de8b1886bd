#include "op_kernel/resample/aicpu/regions.h"

#include "op_host/common/elementwise/copy.h"
#include "op_host/common/tiling.h"
#include "op_host/resample/regions.ops.h"

namespace opapi::ops {
namespace {

template <class Arguments>
kernels::RegionsTiling regions_of(const Arguments& given, const Tensor& images, const Tensor& pooled) {
  constexpr int64_t kMostSamples = 4096;
  require_rank(images, 4, 4);
  require_rank(given.rois, 2, 2);
  require_shape(given.rois, {given.rois.size(0), 5});
  require_same_dtype(given.rois, images);
  require_same_dtype(pooled, images);
  require(given.pooled_height > 0 && given.pooled_width > 0, "pooledHeight and pooledWidth must be positive, got ",
          given.pooled_height, " and ", given.pooled_width);
  require_shape(pooled, {given.rois.size(0), images.size(1), given.pooled_height, given.pooled_width});
  require(given.spatial_scale > 0, "spatialScale must be positive, got ", given.spatial_scale);
  require(given.sample_num >= 0 && given.sample_num <= kMostSamples, "sampleNum must be in [0, ", kMostSamples,
          "], got ", given.sample_num);
  require(given.roi_end_mode >= 0 && given.roi_end_mode <= 3, "roiEndMode must be in [0, 3], got ", given.roi_end_mode);
  return {.images = images.size(0),
          .channels = images.size(1),
          .regions = pooled.size(0),
          .pixels = {images.size(3), images.size(2)},
          .bins = {given.pooled_width, given.pooled_height},
          .samples = given.sample_num,
          .scale = given.spatial_scale,
          .includes_end = given.roi_end_mode == 1,
          .is_centred = given.roi_end_mode >= 2};
}

Tiling by_channels(const Tensor& pooled) {
  constexpr int64_t kWorkPerBin = 64;
  return {blocks_for(pooled.size(1), kWorkPerBin * pooled.numel(), Engine::kAiCpu)};
}

}  // namespace

void RoiAlign(Plan& plan, const RoiAlignArguments& given) {
  const kernels::RegionsTiling tiling = regions_of(given, given.self, given.out);
  if (given.self.empty() || given.out.empty()) return fill(plan, given.out, 0);
  produce_contiguous(plan, given.out, DType::kF32, [&](const Tensor& pooled) {
    plan.launch(aicpu_kernel<kernels::pool_regions>("RoiAlign"), by_channels(pooled),
                {pooled, contiguous(plan, given.self, DType::kF32), contiguous(plan, given.rois, DType::kF32)}, tiling);
  });
}

void RoiAlignBackward(Plan& plan, const RoiAlignBackwardArguments& given) {
  require(std::ranges::equal(given.input_shape, given.out.shape), given.out, " must have the shape that inputShape ",
          "gives, ", given.input_shape, ", got ", given.out.shape);
  const kernels::RegionsTiling tiling = regions_of(given, given.out, given.grad_output);
  if (given.out.empty() || given.grad_output.empty()) return fill(plan, given.out, 0);
  produce_contiguous(plan, given.out, DType::kF64, [&](const Tensor& totals) {
    fill(plan, totals, 0);
    plan.launch(aicpu_kernel<kernels::spread_regions>("RoiAlignGrad"), by_channels(given.grad_output),
                {totals, contiguous(plan, given.grad_output), contiguous(plan, given.rois)}, tiling);
  });
}

}  // namespace opapi::ops
