# The toolkit's other paths for what our headers declare. Each becomes a generated header of one #include.

# opapi_header_names(<header> <path>...)
function(opapi_header_names header)
  foreach(path IN LISTS ARGN)
    file(CONFIGURE OUTPUT ${OPAPI_GENERATED_DIR}/include/${path} CONTENT "#include <${header}>\n")
  endforeach()
endfunction()

set(basic_api kernel_basic_intf.h kernel_common.h kernel_cube_intf.h kernel_operator_block_sync_intf.h
  kernel_operator_intf.h kernel_operator_list_tensor_intf.h kernel_tensor.h kernel_tpipe.h kernel_type.h
  kernel_vec_intf.h)
list(TRANSFORM basic_api PREPEND basic_api/ OUTPUT_VARIABLE basic_api_in_folder)
opapi_header_names(kernel_operator.h ${basic_api} ${basic_api_in_folder} kernel_log.h kernel_utils.h
  utils/debug/asc_assert.h utils/debug/asc_dump.h utils/debug/asc_printf.h
  simt_api/asc_bf16.h simt_api/asc_fp16.h simt_api/asc_simt.h simt_api/common_functions.h
  simt_api/device_atomic_functions.h simt_api/device_functions.h simt_api/device_sync_functions.h)
opapi_header_names(ascendc/matmul_config.h lib/matmul/tiling.h lib/matmul/constant_tiling.h lib/matrix/matmul/tiling.h
  adv_api/matmul/tiling.h adv_api/matmul/constant_tiling.h)
opapi_header_names(lib/matmul_intf.h lib/matmul/matmul.h lib/matmul/matmul_intf.h lib/matrix/matmul/matmul.h
  adv_api/matmul_intf.h adv_api/matmul/matmul.h adv_api/matmul/matmul_intf.h)
opapi_header_names(tiling/matmul_tiling.h lib/matmul/matmul_tiling.h lib/matmul/bmm_tiling.h
  adv_api/matmul/matmul_tiling.h adv_api/matmul/bmm_tiling.h)
set(parts atomic cache common data_copy dump_tensor fixpipe mm scalar set_atomic sys_var utils vec_binary
  vec_binary_scalar vec_brcb vec_cmpsel vec_duplicate vec_gather vec_reduce vec_transpose vec_unary vec_vconv)
foreach(part IN LISTS parts)
  opapi_header_names(kernel_operator.h kernel_operator_${part}_intf.h basic_api/kernel_operator_${part}_intf.h)
endforeach()
opapi_header_names(kernel_operator.h kernel_event.h kernel_macros.h kernel_pop_stack_buffer.h adv_api/kernel_api.h
  impl/dav_c220/kernel_operator_reg_others_impl.h)

set(activation geglu gelu logsoftmax reglu sigmoid silu simplesoftmax softmax softmaxflashv2 softmaxflashv3 softmaxgrad
  swiglu swish)
set(math acos acosh asin asinh atan atanh axpy ceil clamp cos cosh cumsum digamma erf erfc exp floor fmod frac hypot
  lgamma log power round sign sin sinh tan tanh trunc xor)
set(normalization batchnorm deepnorm groupnorm layernorm layernormgrad layernormgradbeta normalize rmsnorm
  welfordfinalize)
set(pad broadcast pad)
set(quantization ascend_antiquant ascend_dequant ascend_quant)
set(reduce mean reduce sum)
set(sort sort topk)
foreach(family IN ITEMS activation math normalization pad quantization reduce sort)
  foreach(name IN LISTS ${family})
    opapi_header_names(kernel_operator.h adv_api/${family}/${name}.h lib/${family}/${name}.h
      lib/${family}/kernel_operator_${name}_intf.h)
  endforeach()
endforeach()

opapi_header_names(tiling/platform/platform_ascendc.h platform/platform_ascendc.h platform/platform_infos_def.h
  utils/tiling/platform/platform_ascendc.h)
opapi_header_names(acl/acl_rt.h acl/acl_mdl.h acl/acl_op.h)

# An operator's host side.
opapi_header_names(tiling/platform/platform_ascendc.h platform/platform_info.h)
set(contexts continuous_vector.h infer_datatype_context.h infer_shape_context.h infer_shape_range_context.h shape.h
  storage_shape.h tiling_context.h tiling_parse_context.h)
list(TRANSFORM contexts PREPEND exe_graph/runtime/)
opapi_header_names(register/op_impl_registry.h ${contexts} register/device_op_impl_registry.h)
opapi_header_names(graph/types.h graph/ascend_string.h graph/ge_error_codes.h graph/utils/type_utils.h)
opapi_header_names(op_common/math_util.h op_common/op_kernel/math_util.h op_common/op_kernel/platform_util.h)
set(host_utilities infershape_broadcast_util.h infershape_elewise_util.h tiling_base_util.h util/const_util.h
  util/math_util.h util/platform_util.h util/shape_util.h)
list(TRANSFORM host_utilities PREPEND op_common/op_host/)
opapi_header_names(op_common/op_host/host_util.h ${host_utilities})

# Hand-written aclnn functions and level-0 operators.
set(opdev aicpu/aicpu_task.h data_type_utils.h fast_vector.h format_utils.h make_op_executor.h op_def.h op_dfx.h
  platform.h shape_utils.h tensor_view_utils.h)
list(TRANSFORM opdev PREPEND opdev/)
opapi_header_names(opdev/op_executor.h ${opdev})
set(level0 cast.h contiguous.h reshape.h slice.h transdata.h transpose.h)
list(TRANSFORM level0 PREPEND aclnn_kernels/)
opapi_header_names(aclnn_kernels/level0.h ${level0} level0/broadcast_to.h)
