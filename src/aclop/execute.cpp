// aclopCompileAndExecute and its options. Nothing is compiled: a type is planned like any aclnn call.
#include <map>
#include <mutex>

#include "acl/acl_op_compiler.h"
#include "aclop/operation.h"
#include "executor/executor.h"
#include "opdev/op_errno.h"
#include "runtime/arguments.h"
#include "runtime/device/context.h"
#include "runtime/float_mode.h"
#include "runtime/memory/heap.h"
#include "runtime/stream/stream_state.h"

using namespace opapi;
using namespace opapi::runtime;

namespace {

constexpr int kMaxOperands = 1024;

ProcessLock options_lock;

// The caller gives no workspace, so each stream keeps its own. An outgrown one may still be in use, and stays until the
// stream has gone. They come straight from the heap, since they are not the program's allocations.
void* workspace_for(aclrtStream stream, uint64_t bytes) {
  static auto& workspaces = *new std::multimap<aclrtStream, Region*>;
  if (bytes == 0) return nullptr;
  const int32_t device = current_context().device;
  const std::lock_guard lock(memory_lock());
  if (const auto [first, end] = workspaces.equal_range(stream); first != end) {
    const Allocation largest = std::prev(end)->second->allocation();
    if (bytes <= largest.usable) return reinterpret_cast<void*>(largest.begin);
    bytes = std::max(bytes, 2 * largest.usable);
  }
  std::erase_if(workspaces, [](const auto& entry) {
    const bool is_gone = find_stream(entry.first) == nullptr;
    if (is_gone) give_back_block(*entry.second, true);
    return is_gone;
  });
  check_room(device, bytes);
  Region& block = take_block({0, bytes, bytes, MemoryKind::kDevice, device});
  workspaces.emplace(stream, &block);
  return reinterpret_cast<void*>(block.allocation().begin);
}

struct Side {
  const char* name;
  const char* count_name;
  const char* descriptions_name;
};

std::vector<aclop::Operand> operands_of(const Side& side, int count, const aclTensorDesc* const* descriptions,
                                        const aclDataBuffer* const* buffers) {
  check_range(count, 0, kMaxOperands, side.count_name);
  std::vector<aclop::Operand> operands;
  for (int i = 0; i < count; ++i) {
    check_not_null(descriptions, side.descriptions_name);
    check_not_null(buffers, side.name);
    operands.push_back({description_of(descriptions[i], concat(side.descriptions_name, "[", i, "]")),
                        buffer_of(buffers[i], concat(side.name, "[", i, "]")),
                        {side.name, i}});
  }
  return operands;
}

void execute(const aclop::Type& type, const aclop::Call& call) {
  static constexpr OperatorInfo kInfo{"aclopCompileAndExecute", "aclopCompileAndExecute", ""};
  Executor executor;
  try {
    const DefaultFloatMode float_mode;
    executor.reset(kInfo, Author::kLibrary);
    Plan plan(executor);
    aclop::Operation operation(plan, call, type.dtypes);
    type.compose(operation);
    operation.finish();
    executor.finish();
    executor.bind(workspace_for(call.stream, executor.workspace_bytes()), executor.workspace_bytes());
  } catch (const Error& error) {
    const bool is_of_arguments = error.status() == ACLNN_ERR_PARAM_INVALID || error.status() == ACLNN_ERR_PARAM_NULLPTR;
    fail(is_of_arguments ? ACL_ERROR_OP_INPUT_NOT_MATCH : error.status(), type.name, ": ", error.what());
  }
  submit(call.stream, executor);
}

std::map<aclCompileOpt, std::string>& options() {
  static auto& all = *new std::map<aclCompileOpt, std::string>{{ACL_OP_JIT_COMPILE, "disable"}};
  return all;
}

std::string option(aclCompileOpt opt) {
  check_range(opt, ACL_PRECISION_MODE, ACL_OP_DEBUG_OPTION, "opt");
  const std::lock_guard lock(options_lock);
  return options()[opt];
}

}  // namespace

aclError aclopCompileAndExecute(const char* opType, int numInputs, const aclTensorDesc* const inputDesc[],
                                const aclDataBuffer* const inputs[], int numOutputs,
                                const aclTensorDesc* const outputDesc[], aclDataBuffer* const outputs[],
                                const aclopAttr* attr, aclopEngineType engineType, aclopCompileType compileFlag,
                                const char* /*opPath*/, aclrtStream stream) {
  return acl_call(__func__, [&] {
    check_not_null(opType, "opType");
    check_range(engineType, ACL_ENGINE_SYS, ACL_ENGINE_VECTOR, "engineType");
    check_range(compileFlag, ACL_COMPILE_SYS, ACL_COMPILE_SYS, "compileFlag");
    const aclop::Type* type = aclop::find_type(opType);
    if (type == nullptr) {
      fail(ACL_ERROR_OP_NOT_FOUND, "opapi does not have the operator type ", opType,
           ". PyTorch asks for such types if jit_compile or allow_internal_format is on, and for some old npu_ "
           "functions");
    }
    execute(*type, {operands_of({"inputs", "numInputs", "inputDesc"}, numInputs, inputDesc, inputs),
                    operands_of({"outputs", "numOutputs", "outputDesc"}, numOutputs, outputDesc, outputs),
                    attr != nullptr ? attributes_of(attr) : Attributes(), stream_for_work(stream).handle});
  });
}

// This form also reports the outputs' shapes. No type of ours has one that depends on data, so they stay as given.
aclError aclopCompileAndExecuteV2(const char* opType, int numInputs, aclTensorDesc* inputDesc[],
                                  aclDataBuffer* inputs[], int numOutputs, aclTensorDesc* outputDesc[],
                                  aclDataBuffer* outputs[], aclopAttr* attr, aclopEngineType engineType,
                                  aclopCompileType compileFlag, const char* opPath, aclrtStream stream) {
  return aclopCompileAndExecute(opType, numInputs, inputDesc, inputs, numOutputs, outputDesc, outputs, attr, engineType,
                                compileFlag, opPath, stream);
}

aclError aclSetCompileopt(aclCompileOpt opt, const char* value) {
  return acl_call(__func__, [&] {
    check_range(opt, ACL_PRECISION_MODE, ACL_OP_DEBUG_OPTION, "opt");
    check_not_null(value, "value");
    const std::lock_guard lock(options_lock);
    options()[opt] = value;
  });
}

size_t aclGetCompileoptSize(aclCompileOpt opt) {
  size_t length = 0;
  acl_call(__func__, [&] { length = option(opt).size(); });
  return length > 0 ? length + 1 : 0;
}

aclError aclGetCompileopt(aclCompileOpt opt, char* value, size_t length) {
  return acl_call(__func__, [&] {
    check_not_null(value, "value");
    const std::string text = option(opt);
    check(!text.empty(), ACL_ERROR_API_NOT_SUPPORT, "opt ", static_cast<int>(opt), " has no value");
    check(length > text.size(), ACL_ERROR_FAILURE, "length must be over ", text.size(), ", got ", length);
    std::copy_n(text.c_str(), text.size() + 1, value);
  });
}
