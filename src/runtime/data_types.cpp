#include "acl/acl_base.h"
#include "opapi/float16.h"

using namespace opapi;

float aclFloat16ToFloat(aclFloat16 value) { return HalfFormat::decode(value); }

aclFloat16 aclFloatToFloat16(float value) { return HalfFormat::encode(value); }

size_t aclDataTypeSize(aclDataType dataType) {
  return dataType >= 0 && dataType <= INT8_MAX ? size_of(static_cast<DType>(dataType)) : 0;
}
