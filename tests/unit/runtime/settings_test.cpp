#include "runtime/fixture.h"

namespace opapi::test {
namespace {

using Settings = RuntimeTest;

TEST_F(Settings, VersionsAgreeInEachForm) {
  aclCANNPackageVersion parts;
  ASSERT_EQ(aclsysGetCANNVersion(ACL_PKG_NAME_DRIVER, &parts), 0);
  EXPECT_STREQ(parts.version, "25.5.0");
  EXPECT_STREQ(parts.majorVersion, "25");
  char package[] = "runtime";
  char text[ACL_PKG_VERSION_MAX_SIZE];
  int32_t number = 0;
  ASSERT_EQ(aclsysGetVersionStr(package, text), 0);
  ASSERT_EQ(aclsysGetVersionNum(package, &number), 0);
  EXPECT_STREQ(text, "9.1.0");
  EXPECT_EQ(number, 90100000);
  package[0] = 'p';
  EXPECT_TRUE(refused(aclsysGetVersionStr(package, text), ACL_ERROR_INVALID_FILE, "got puntime"));
}

TEST_F(Settings, OptionsBelongToTheProcessOrToAContext) {
  int64_t value = -1;
  ASSERT_EQ(aclrtGetSysParamOpt(ACL_OPT_ENABLE_DEBUG_KERNEL, &value), 0);
  EXPECT_EQ(value, 0);
  aclrtContext context = nullptr;
  ASSERT_EQ(aclrtCreateContext(&context, 1), 0);
  EXPECT_TRUE(refused(aclrtCtxGetSysParamOpt(ACL_OPT_DETERMINISTIC, &value), 107021, "has no value"));
  ASSERT_EQ(aclrtCtxSetSysParamOpt(ACL_OPT_DETERMINISTIC, 2), 0);
  EXPECT_TRUE(refused(aclrtCtxSetSysParamOpt(ACL_OPT_DETERMINISTIC, 4), 100000, "got 4"));
  ASSERT_EQ(aclrtCtxGetSysParamOpt(ACL_OPT_DETERMINISTIC, &value), 0);
  EXPECT_EQ(value, 2);
  EXPECT_EQ(aclrtDestroyContext(context), 0);
  EXPECT_EQ(aclrtSetDevice(0), 0);
}

TEST_F(Settings, TimeoutsAreWholeIntervals) {
  uint64_t interval = 0;
  uint64_t actual = 0;
  ASSERT_EQ(aclrtGetOpTimeOutInterval(&interval), 0);
  ASSERT_EQ(aclrtSetOpExecuteTimeOutV2(interval + 1, &actual), 0);
  EXPECT_EQ(actual, 2 * interval);
  ASSERT_EQ(aclrtSetOpExecuteTimeOutV2(0, &actual), 0);
  EXPECT_EQ(actual, 254 * interval);
}

TEST_F(Settings, AStreamsCoreLimitOutranksItsDevices) {
  const auto in_thread = [] {
    uint32_t cores = 0;
    EXPECT_EQ(aclrtGetResInCurrentThread(ACL_RT_DEV_RES_VECTOR_CORE, &cores), 0);
    return cores;
  };
  EXPECT_EQ(in_thread(), 40);
  EXPECT_TRUE(refused(aclrtSetDeviceResLimit(0, ACL_RT_DEV_RES_VECTOR_CORE, 41), 100000, "got 41"));
  ASSERT_EQ(aclrtSetDeviceResLimit(0, ACL_RT_DEV_RES_VECTOR_CORE, 16), 0);
  ASSERT_EQ(aclrtSetStreamResLimit(stream, ACL_RT_DEV_RES_VECTOR_CORE, 8), 0);
  EXPECT_EQ(in_thread(), 16);
  ASSERT_EQ(aclrtUseStreamResInCurrentThread(stream), 0);
  EXPECT_EQ(in_thread(), 8);
  ASSERT_EQ(aclrtUnuseStreamResInCurrentThread(stream), 0);
  ASSERT_EQ(aclrtResetDeviceResLimit(0), 0);
  EXPECT_EQ(in_thread(), 40);
}

extern "C" aclError rtKernelLaunch();

TEST_F(Settings, AnAbsentFunctionFailsByName) {
  EXPECT_TRUE(refused(rtKernelLaunch(), ACL_ERROR_API_NOT_SUPPORT, "rtKernelLaunch: opapi does not have"));
}

}  // namespace
}  // namespace opapi::test
