// The numbers of element types and formats, as kernels and tiling keys spell them.
#pragma once

// X(name, number). The numbers are those of aclDataType and aclFormat.
// clang-format off
#define OPAPI_GE_DATA_TYPES(X)                                                                                     \
  X(FLOAT, 0) X(FLOAT16, 1) X(INT8, 2) X(INT32, 3) X(UINT8, 4) X(INT16, 6) X(UINT16, 7) X(UINT32, 8) X(INT64, 9)   \
  X(UINT64, 10) X(DOUBLE, 11) X(BOOL, 12) X(STRING, 13) X(DUAL_SUB_INT8, 14) X(DUAL_SUB_UINT8, 15)                 \
  X(COMPLEX64, 16) X(COMPLEX128, 17) X(QINT8, 18) X(QINT16, 19) X(QINT32, 20) X(QUINT8, 21) X(QUINT16, 22)         \
  X(RESOURCE, 23) X(STRING_REF, 24) X(DUAL, 25) X(VARIANT, 26) X(BF16, 27) X(UNDEFINED, 28) X(INT4, 29)            \
  X(UINT1, 30) X(INT2, 31) X(UINT2, 32) X(COMPLEX32, 33) X(HIFLOAT8, 34) X(FLOAT8_E5M2, 35) X(FLOAT8_E4M3FN, 36)   \
  X(FLOAT8_E8M0, 37) X(FLOAT6_E3M2, 38) X(FLOAT6_E2M3, 39) X(FLOAT4_E2M1, 40) X(FLOAT4_E1M2, 41) X(MAX, 43)
#define OPAPI_GE_FORMATS(X)                                                                                        \
  X(NCHW, 0) X(NHWC, 1) X(ND, 2) X(NC1HWC0, 3) X(FRACTAL_Z, 4) X(NC1HWC0_C04, 12) X(FRACTAL_Z_C04, 13) X(CHWN, 14) \
  X(HWCN, 16) X(C1HWNCoC0, 25) X(NDHWC, 27) X(FRACTAL_NZ, 29) X(NCDHW, 30) X(DHWCN, 31) X(NDC1HWC0, 32)            \
  X(FRACTAL_Z_3D, 33) X(NC, 35) X(RESERVED, 40) X(ALL, 41) X(NCL, 47) X(FRACTAL_NZ_C0_16, 50)                      \
  X(FRACTAL_NZ_C0_32, 51) X(MAX, 255)
// clang-format on

#define OPAPI_C_DATA_TYPE(name, number) C_DT_##name = number,
#define OPAPI_C_FORMAT(name, number) C_FORMAT_##name = number,
enum C_DataType { OPAPI_GE_DATA_TYPES(OPAPI_C_DATA_TYPE) };
enum C_Format { OPAPI_GE_FORMATS(OPAPI_C_FORMAT) };
