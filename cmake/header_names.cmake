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
opapi_header_names(tiling/platform/platform_ascendc.h platform/platform_ascendc.h platform/platform_infos_def.h
  utils/tiling/platform/platform_ascendc.h)
