#include <cmath>

#include "runtime/boundary.h"
#include "runtime/config/environment.h"
#include "runtime/config/host_limits.h"
#include "runtime/device/chip.h"
#include "runtime/fixture.h"
#include "runtime/log.h"
#include "runtime/observation/findings.h"
#include "runtime/thread_pool.h"
#include "tiling/platform/platform_ascendc.h"

namespace opapi::test {
namespace {

using testing::HasSubstr;
using Init = RuntimeTest;

TEST_F(Init, RepeatsAndCountsReferences) {
  EXPECT_EQ(aclInit(nullptr), 100002);
  EXPECT_EQ(aclrtSynchronizeStream(stream), 0);
  uint64_t left = 9;
  EXPECT_EQ(aclFinalizeReference(&left), 0);
  EXPECT_EQ(left, 1);
  EXPECT_EQ(aclInit(""), 100002);
  EXPECT_EQ(aclFinalize(), 0);
  EXPECT_TRUE(refused(aclFinalize(), 100037, "already finalized"));
  EXPECT_EQ(aclInit(nullptr), 0);
}

TEST_F(Init, ProfilesHoldTheDocumentedSizes) {
  const struct {
    const char* asked;
    const char* name;
    Arch arch;
    int64_t cube, vector, ub, l2_mib;
  } rows[] = {{"", "Ascend910B3", Arch::k910B, 20, 40, 196608, 192},
              {"Ascend910B1", "Ascend910B1", Arch::k910B, 24, 48, 196608, 192},
              {"ascend910b4", "Ascend910B4", Arch::k910B, 20, 40, 196608, 96},
              {"Ascend310P3", "Ascend310P3", Arch::k310P, 8, 8, 262144, 16},
              {"Ascend310P1", "Ascend310P1", Arch::k310P, 10, 10, 262144, 16},
              {"Ascend910B4-1", "Ascend910B4-1", Arch::k910B, 20, 40, 196608, 168},
              {"Ascend910_9391", "Ascend910_9391", Arch::k910B, 24, 48, 196608, 192},
              {"Ascend310B4", "Ascend310B4", Arch::k910B, 1, 1, 253952, 4},
              {"Ascend950", "Ascend950PR_9599", Arch::k950, 36, 72, 253952, 128},
              {"Ascend950DT_9571", "Ascend950DT_9571", Arch::k950, 28, 56, 253952, 128}};
  for (const auto& row : rows) {
    set("OPAPI_SOC", row.asked);
    ASSERT_EQ(restart(), 0);
    EXPECT_STREQ(aclrtGetSocName(), row.name);
    EXPECT_EQ(chip().arch, row.arch);
    EXPECT_EQ(chip().ub_bytes, row.ub);
    const bool has_threads = row.arch == Arch::k950;
    for (const auto& [attr, expected] : {std::pair{ACL_DEV_ATTR_CUBE_CORE_NUM, row.cube},
                                         {ACL_DEV_ATTR_VECTOR_CORE_NUM, row.vector},
                                         {ACL_DEV_ATTR_UBUF_PER_VECTOR_CORE, has_threads ? row.ub : 0},
                                         {ACL_DEV_ATTR_WARP_SIZE, has_threads ? 32 : 0},
                                         {ACL_DEV_ATTR_IS_VIRTUAL, 0},
                                         {ACL_DEV_ATTR_L2_CACHE_SIZE, row.l2_mib << 20}}) {
      int64_t value = 0;
      EXPECT_EQ(aclrtGetDeviceInfo(0, attr, &value), 0);
      EXPECT_EQ(value, expected) << row.name << " " << attr;
    }
  }
}

TEST_F(Init, AFamilyOrAPartMayDifferFromItsModel) {
  using platform_ascendc::SocVersion;
  const struct {
    const char* name;
    SocVersion version;
    uint64_t vector_only_cores, usable_ub;
  } rows[] = {{"Ascend310P1", SocVersion::ASCEND310P, 8, 262144},
              {"Ascend310P3", SocVersion::ASCEND310P, 7, 262144},
              {"Ascend910_9362", SocVersion::ASCEND910B, 0, 196608 - 256},
              {"Ascend310B1", SocVersion::ASCEND310B, 0, 253952}};
  // Whichever chip is running.
  for (const auto& row : rows) {
    const auto* platform = platform_ascendc::PlatformAscendCManager::GetInstance(row.name);
    uint64_t bytes = 0;
    platform->GetCoreMemSize(platform_ascendc::CoreMemType::UB, bytes);
    EXPECT_EQ(bytes, row.usable_ub) << row.name;
    EXPECT_EQ(platform->GetSocVersion(), row.version) << row.name;
    EXPECT_EQ(platform->GetCoreNumVector(), row.vector_only_cores) << row.name;
  }
}

TEST_F(Init, NamesABadVariableAndWhatItAccepts) {
  const char* rows[][3] = {{"OPAPI_SOC", "Ascend910B", "Ascend910B3"},
                           {"OPAPI_THREADS", "0", "1 to 256"},
                           {"OPAPI_THREADS", "2x", "1 to 256"},
                           {"OPAPI_THREADS", "99999999999999999999", "1 to 256"},
                           {"OPAPI_DEVICES", "-1", "1 to 16"},
                           {"OPAPI_DEVICES", "17", "1 to 16"},
                           {"OPAPI_SIMD", "AVX512", "AVX3"}};
  for (const auto& [name, value, accepted] : rows) {
    const ScopedVariable variable(name, value);
    EXPECT_EQ(restart(), 100000);
    EXPECT_THAT(recent_message(), testing::AllOf(HasSubstr(name), HasSubstr(value), HasSubstr(accepted)));
    EXPECT_TRUE(refused(aclrtSetDevice(0), 100000, name));
    EXPECT_EQ(aclrtGetSocName(), nullptr);
  }
}

TEST_F(Init, VisibleDevicesEndAtTheFirstBadEntry) {
  set("OPAPI_DEVICES", "4");
  for (const auto& [list, expected] :
       {std::pair{"0,1,2,3", 4U}, {"1,3", 2}, {"2,1", 1}, {"0,x,2", 1}, {"1,4", 1}, {"", 0}}) {
    set("ASCEND_RT_VISIBLE_DEVICES", list);
    ASSERT_EQ(restart(), 0);
    uint32_t count = 99;
    EXPECT_EQ(aclrtGetDeviceCount(&count), 0);
    EXPECT_EQ(count, expected) << list;
    EXPECT_TRUE(refused(aclrtSetDevice(expected), 107001, "deviceId"));
  }
}

TEST_F(Init, TheTightestCpuQuotaLimitsTheThreads) {
  write_file("a/cpu.max", "250000 100000\n");
  write_file("a/b/cpu.max", "max 100000\n");
  write_file("cpu,cpuacct/job/cpu.cfs_quota_us", "500000\n");
  write_file("cpu,cpuacct/job/cpu.cfs_period_us", "100000\n");
  write_file("cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  const auto limit_of = [&](const char* membership) {
    write_file("proc/self/cgroup", membership);
    return runtime::cgroup_cpu_limit(100, {folder / "proc", folder});
  };
  EXPECT_EQ(limit_of("0::/a/b\n"), 3);
  EXPECT_EQ(limit_of("3:cpuset:/a\n2:cpu,cpuacct:/job\n"), 5);
  EXPECT_EQ(limit_of("0::/\n"), 100);
}

TEST_F(Init, HostMemoryIsWhatOtherProcessesAndTheCgroupsLeave) {
  write_file("proc/meminfo", "MemTotal:  9000 kB\nMemFree:  10 kB\nMemAvailable:  5000 kB\n");
  write_file("proc/self/status", "Name:\tsome name\nRssAnon:\t  12 kB\n");
  write_file("a/memory.max", "1000000\n");
  write_file("a/memory.current", "700000\n");
  write_file("a/memory.stat", "anon 500000\ninactive_file 150000\nactive_file 50000\n");
  write_file("a/b/memory.max", "max\n");
  write_file("memory/job/memory.limit_in_bytes", "4096\n");
  write_file("memory/job/memory.usage_in_bytes", "5000\n");
  write_file("memory/job/memory.stat", "inactive_file 1\ntotal_inactive_file 1000\n");
  const auto memory_of = [&](const char* membership) {
    write_file("proc/self/cgroup", membership);
    return runtime::read_host_memory({folder / "proc", folder});
  };
  EXPECT_EQ(memory_of("0::/\n").available, 5000 * 1024);
  EXPECT_EQ(memory_of("0::/\n").resident, 12 * 1024);
  EXPECT_EQ(memory_of("0::/a/b\n").available, 500000);
  EXPECT_EQ(memory_of("4:memory:/job\n").available, 96);
}

TEST_F(Init, TheMessageIsThatOfTheThreadsLatestFailure) {
  observe::warn("fp16 overflow", "an earlier warning");
  aclrtSetDevice(7);
  aclrtFree(nullptr);
  on_another_thread([] { EXPECT_EQ(aclGetRecentErrMsg(), nullptr); });
  EXPECT_EQ(recent_message(), "EH0001: aclrtFree: devPtr must not be null");
  EXPECT_EQ(aclGetRecentErrMsg(), nullptr);
  EXPECT_EQ(aclrtPeekAtLastError(ACL_RT_THREAD_LEVEL), 100000);
  EXPECT_EQ(aclrtGetLastError(ACL_RT_THREAD_LEVEL), 100000);
  EXPECT_EQ(aclrtGetLastError(ACL_RT_THREAD_LEVEL), 0);

  for (int i = 0; i < 2000; ++i) observe::warn("fp16 overflow", "in a loop");
  EXPECT_LT(recent_message().size(), 20000);
}

TEST_F(Init, TheBoundaryGivesEachFamilyItsStatus) {
  const auto aclnn = [](auto body) { return guard(Api::kAclnn, "aclnnX", body); };
  EXPECT_TRUE(refused(aclnn([] { fail(161002, "bad"); }), 161002, "EZ1001: aclnnX: bad"));
  EXPECT_TRUE(refused(aclnn([] { fail(107002, "bad"); }), 361001, "EZ9903: aclnnX: bad (runtime error 107002)"));
  EXPECT_TRUE(refused(aclnn([] { throw 1; }), 561000, "EZ9999"));
  EXPECT_TRUE(refused(guard(Api::kAcl, "f", [] { throw std::bad_alloc(); }), 200000, "out of memory"));
}

TEST_F(Init, TheLogObeysItsVariables) {
  set("ASCEND_GLOBAL_LOG_LEVEL", "2");
  set("ASCEND_PROCESS_LOG_PATH", folder / "new");
  ASSERT_EQ(restart(), 0);
  log_message(LogLevel::kInfo, "too quiet");
  log_message(LogLevel::kWarning, "{} %s stays text");
  ACL_APP_LOG(ACL_ERROR, "from the program: %d", 7);
  std::string text;
  std::getline(std::ifstream(folder / "new" / concat("opapi-", getpid(), ".log")), text, '\0');
  EXPECT_THAT(text, testing::AllOf(HasSubstr("{} %s stays text"), HasSubstr("from the program: 7"),
                                   testing::Not(HasSubstr("too quiet"))));

  set("ASCEND_GLOBAL_LOG_LEVEL", "loud");
  set("ASCEND_LOG_PRINT_TO_STDOUT", "1");
  ASSERT_EQ(restart(), 0);
  EXPECT_FALSE(log_enabled(LogLevel::kWarning));
  testing::internal::CaptureStdout();
  aclrtFree(nullptr);
  EXPECT_THAT(testing::internal::GetCapturedStdout(), HasSubstr("aclrtFree: devPtr"));
}

TEST_F(Init, AModulesLevelOutranksTheGlobalOne) {
  const std::tuple<const char*, bool, bool, bool> rows[] = {{"RUNTIME=0", true, false, false},
                                                            {"TBE=0:OP=1:APP=0", false, true, true},
                                                            {"RUNTIME=4:ASCENDCL=1", true, false, false},
                                                            {"RUNTIME=0:OP", false, false, false}};
  for (const auto& [levels, runtime, operators, program] : rows) {
    set("ASCEND_MODULE_LOG_LEVEL", levels);
    forget_log_settings();
    EXPECT_EQ(log_enabled(LogLevel::kInfo), runtime) << levels;
    EXPECT_EQ(log_enabled(LogLevel::kInfo, LogSource::kOperators), operators) << levels;
    EXPECT_EQ(log_enabled(LogLevel::kInfo, LogSource::kProgram), program) << levels;
  }
  set("ASCEND_GLOBAL_EVENT_ENABLE", "1");
  testing::internal::CaptureStderr();
  restart();
  EXPECT_THAT(testing::internal::GetCapturedStderr(), HasSubstr("emulating 2 x Ascend910B3"));
}

TEST_F(Init, CallbacksSeeTheStartAndTheEnd) {
  std::string seen;
  const aclInitCallbackFunc at_start = [](const char* text, size_t length, void* log) {
    *static_cast<std::string*>(log) += concat("<", std::string_view(text, length), ">");
    return length == 3 ? 123 : 0;
  };
  const aclFinalizeCallbackFunc at_end = [](void* log) {
    *static_cast<std::string*>(log) += "end";
    return aclrtSynchronizeDevice();
  };
  ASSERT_EQ(aclInitCallbackRegister(ACL_REG_TYPE_ACL_DVPP, at_start, &seen), 0);
  ASSERT_EQ(aclFinalizeCallbackRegister(ACL_REG_TYPE_OTHER, at_end, &seen), 0);
  EXPECT_TRUE(refused(aclInitCallbackRegister(ACL_REG_TYPE_ACL_DVPP, at_start, &seen), 500000, "already"));
  EXPECT_EQ(restart(write_file("a.json", "{}").c_str()), 0);
  EXPECT_EQ(aclFinalizeCallbackUnRegister(ACL_REG_TYPE_OTHER, at_end), 0);
  EXPECT_TRUE(refused(restart(write_file("b.json", "{ }").c_str()), 123, "callback"));
  EXPECT_EQ(aclInitCallbackUnRegister(ACL_REG_TYPE_ACL_DVPP, at_start), 0);
  EXPECT_EQ(aclInit(nullptr), 0);
  EXPECT_EQ(seen, "<>end<{}><{ }>");
}

TEST_F(Init, DevicesAreHealthyWhateverTheirTasksDo) {
  aclrtDeviceStatus status = ACL_RT_DEVICE_STATUS_END;
  aclrtErrorInfo error{1, 1, {}, ACL_RT_ERROR_OTHERS, {}};
  aclrtUtilizationInfo use{9, 9, 9, 9, nullptr};
  launch_fault(stream, "of the program");
  EXPECT_EQ(aclrtSynchronizeStream(stream), 507035);
  EXPECT_EQ(aclrtQueryDeviceStatus(0, &status) + aclrtGetErrorVerbose(0, &error), 0);
  EXPECT_EQ(status, ACL_RT_DEVICE_STATUS_NORMAL);
  EXPECT_EQ(error.errorType + error.hasDetail + error.tryRepair, ACL_RT_NO_ERROR);
  EXPECT_EQ(aclrtGetDeviceUtilizationRate(1, &use), 0);
  EXPECT_EQ(std::pair(use.cubeUtilization, use.memoryUtilization), std::pair(0, -1));
  EXPECT_TRUE(refused(aclrtGetErrorVerbose(2, &error), 107001, "deviceId"));
}

TEST_F(Init, DevicesKeepTheirIdentityWhenOthersAreHidden) {
  set("OPAPI_DEVICES", "4");
  ASSERT_EQ(restart(), 0);
  aclrtUuid uuids[3];
  char bus[13];
  int32_t number = -1;
  ASSERT_EQ(aclrtDeviceGetUuid(3, uuids) + aclrtDeviceGetPCIBusId(3, bus, sizeof bus), 0);
  set("ASCEND_RT_VISIBLE_DEVICES", "1,3");
  ASSERT_EQ(restart(), 0);
  ASSERT_EQ(aclrtDeviceGetUuid(1, uuids + 1) + aclrtDeviceGetUuid(0, uuids + 2), 0);
  EXPECT_THAT(uuids[0].bytes, testing::ElementsAreArray(uuids[1].bytes));
  EXPECT_THAT(uuids[0].bytes, testing::Not(testing::ElementsAreArray(uuids[2].bytes)));
  EXPECT_EQ(aclrtDeviceGetByPCIBusId(bus, &number), 0);
  EXPECT_EQ(number, 1);
  for (const auto outwards :
       {aclrtGetLogicDevIdByUserDevId, aclrtGetPhyDevIdByUserDevId, aclrtGetPhyDevIdByLogicDevId}) {
    EXPECT_EQ(outwards(1, &number), 0);
    EXPECT_EQ(number, 3);
    EXPECT_EQ(outwards(2, &number), 107001);
  }
  for (const auto inwards :
       {aclrtGetUserDevIdByLogicDevId, aclrtGetUserDevIdByPhyDevId, aclrtGetLogicDevIdByPhyDevId}) {
    EXPECT_EQ(inwards(3, &number), 0);
    EXPECT_EQ(number, 1);
    EXPECT_TRUE(refused(inwards(2, &number), 107001, "visible"));
  }
  EXPECT_EQ(aclrtDeviceGetBareTgid(&number), 0);
  EXPECT_EQ(number, getpid());
  for (const auto& [name, expected] : {std::pair{"Ascend910B1", 1}, {"Ascend310P3", 0}}) {
    EXPECT_EQ(aclrtCheckArchCompatibility(name, &number), 0);
    EXPECT_EQ(number, expected);
  }
}

TEST_F(Init, ExitHandlersMayStillCall) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto leave = [this] {
    static aclrtStream late_stream = stream;
    static void* late_memory = allocate(64);
    std::atexit([] {
      const bool fine = aclrtMemsetAsync(late_memory, 64, 0, 64, late_stream) == 0 &&
                        aclrtDestroyStream(late_stream) == 0 && aclrtFree(late_memory) == 0 &&
                        refused(aclrtFree(late_memory), 107000, "already freed");
      std::_Exit(fine ? 0 : 1);
    });
    runtime::parallel_for(8, [](int64_t) {});
    aclrtFree(nullptr);
    aclFinalize();
    std::filesystem::remove_all(folder);
    std::exit(2);
  };
  EXPECT_EXIT(leave(), testing::ExitedWithCode(0), "");
}

TEST(DataTypes, HaveTheirSizesAndHalfRoundsToEven) {
  EXPECT_EQ(aclDataTypeSize(ACL_BF16), 2);
  EXPECT_EQ(aclDataTypeSize(ACL_COMPLEX128), 16);
  EXPECT_EQ(aclDataTypeSize(static_cast<aclDataType>(256)), 0);
  EXPECT_EQ(aclFloatToFloat16(1.0F + 0x1p-11F), 0x3C00);
  EXPECT_EQ(aclFloatToFloat16(1.0F + 0x3p-11F), 0x3C02);
  EXPECT_EQ(aclFloat16ToFloat(0x0001), 0x1p-24F);
  EXPECT_EQ(aclFloat16ToFloat(0xFC00), -INFINITY);
}

}  // namespace
}  // namespace opapi::test
