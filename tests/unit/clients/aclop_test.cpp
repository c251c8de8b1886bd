// aclopCompileAndExecute as a C program calls it. tests/torch has the types that PyTorch reaches.
#include "acl/acl_op_compiler.h"
#include "support/operators.h"

namespace opapi::test {
namespace {

using testing::ElementsAre;

struct Operand {
  const DeviceTensor& tensor;
  aclDataType dtype;
  Sizes shape;
  size_t bytes;
  aclFormat stored_format = ACL_FORMAT_ND;
  Sizes stored_shape = shape;
};

Outcome execute(const Npu& npu, const char* type, const std::vector<Operand>& operands,
                const aclopAttr* attr = nullptr) {
  std::vector<aclTensorDesc*> descriptions;
  std::vector<aclDataBuffer*> buffers;
  for (const Operand& operand : operands) {
    descriptions.push_back(aclCreateTensorDesc(operand.dtype, static_cast<int>(operand.shape.size()),
                                               operand.shape.data(), ACL_FORMAT_ND));
    aclSetTensorFormat(descriptions.back(), operand.stored_format);
    aclSetTensorShape(descriptions.back(), static_cast<int>(operand.stored_shape.size()), operand.stored_shape.data());
    buffers.push_back(aclCreateDataBuffer(operand.tensor.address(), operand.bytes));
  }
  const int status = aclopCompileAndExecute(type, static_cast<int>(operands.size()) - 1, descriptions.data(),
                                            buffers.data(), 1, &descriptions.back(), &buffers.back(), attr,
                                            ACL_ENGINE_SYS, ACL_COMPILE_SYS, nullptr, npu.stream);
  for (const aclTensorDesc* description : descriptions) aclDestroyTensorDesc(description);
  for (const aclDataBuffer* buffer : buffers) aclDestroyDataBuffer(buffer);
  return {status != 0 ? status : aclrtSynchronizeStream(npu.stream), recent_message()};
}

TEST(Aclop, ReadsShapingInputsFromTheDevice) {
  const Npu npu;
  const DeviceTensor x(ACL_FLOAT, {2, 3}, {1, 2, 3, 4, 5, 6});
  const DeviceTensor order(ACL_INT32, {2}, {1, 0});
  const DeviceTensor y(ACL_FLOAT, {3, 2});
  ASSERT_TRUE(succeeded(
      execute(npu, "Transpose", {{x, ACL_FLOAT, {2, 3}, 24}, {order, ACL_INT32, {2}, 8}, {y, ACL_FLOAT, {3, 2}, 24}})));
  EXPECT_THAT(y.values(), ElementsAre(1, 4, 2, 5, 3, 6));
}

TEST(Aclop, StoresAResultInAPrivateFormat) {
  const Npu npu;
  const DeviceTensor x(ACL_FLOAT16, {2, 2}, {1, 2, 3, 4});
  const DeviceTensor y(ACL_FLOAT16, {256}, Values(256, 9));
  const Operand input{x, ACL_FLOAT16, {2, 2}, 8};
  ASSERT_TRUE(succeeded(
      execute(npu, "Add", {input, input, {y, ACL_FLOAT16, {2, 2}, 512, ACL_FORMAT_FRACTAL_NZ, {1, 1, 16, 16}}})));
  Values expected(256, 0);
  expected[0] = 2, expected[1] = 4, expected[16] = 6, expected[17] = 8;
  EXPECT_EQ(y.values(), expected);
}

TEST(Aclop, RefusesByName) {
  const Npu npu;
  const DeviceTensor x(ACL_FLOAT, {4}, {1, 2, 3, 4});
  const DeviceTensor y(ACL_FLOAT, {4});
  const Operand input{x, ACL_FLOAT, {4}, 16};
  const Operand output{y, ACL_FLOAT, {4}, 16};
  EXPECT_TRUE(refused(execute(npu, "DecodeJpeg", {input, output}), ACL_ERROR_OP_NOT_FOUND, {"DecodeJpeg"}));
  EXPECT_TRUE(refused(execute(npu, "Add", {input, output}), 100021, {"Add", "inputs[1]"}));
  EXPECT_TRUE(refused(execute(npu, "Identity", {input, {y, ACL_FLOAT, {4}, 15}}), 100021, {"16 bytes, got 15"}));
  EXPECT_TRUE(refused(execute(npu, "Identity", {input, {y, ACL_FLOAT, {-1}, 16}}), 100021, {"outputs[0]"}));
  EXPECT_TRUE(refused(execute(npu, "Mish", {{x, ACL_INT32, {4}, 16}, output}), 100021, {"DT_INT32"}));
  aclopAttr* attr = aclopCreateAttr();
  aclopSetAttrString(attr, "scale", "1");
  EXPECT_TRUE(refused(execute(npu, "Swish", {input, output}, attr), ACL_ERROR_OP_ATTR_NOT_MATCH, {"scale"}));
  aclopDestroyAttr(attr);
  EXPECT_EQ(aclopSetAttrInt(attr, "axis", 1), ACL_ERROR_INVALID_PARAM);
  EXPECT_THAT(recent_message(), testing::HasSubstr("already destroyed"));
  EXPECT_THAT(y.values(), ElementsAre(0, 0, 0, 0));
}

}  // namespace
}  // namespace opapi::test
