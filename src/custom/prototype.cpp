#include "src/custom/prototype.h"

#include <algorithm>

#include "ascendc/host_api/tiling/template_argument.h"
#include "executor/rules.h"
#include "runtime/device/chip.h"

namespace opapi::custom {
namespace {

using Kind = TemplateValues::Kind;

constexpr size_t kMostCombinations = 65536;

// Every list of `lists`, extended in turn by every choice.
template <class T>
std::vector<std::vector<T>> extended(const std::vector<std::vector<T>>& lists, const std::vector<T>& choices) {
  require(lists.size() * choices.size() <= kMostCombinations, "there may be at most ", kMostCombinations,
          " combinations of dtypes or of template arguments");
  std::vector<std::vector<T>> longer;
  for (const std::vector<T>& list : lists) {
    for (const T& choice : choices) longer.emplace_back(list).push_back(choice);
  }
  return longer;
}

// What a parameter's list allows in one row of the OpDef's table.
template <class T>
std::vector<T> choices_in(const std::vector<T>& column, bool any, size_t row, const std::string& name) {
  if (any || column.size() == 1) return column;
  require(row < column.size(), name, " must list a dtype and a format for each combination, got only ", column.size());
  return {column[row]};
}

std::vector<Prototype::Row> rows_of(const std::vector<::ops::OpParamDef>& parameters) {
  size_t height = 1;
  for (const auto& each : parameters) height = std::max(height, each.any_dtype ? 1 : each.dtypes.size());
  std::vector<Prototype::Row> all;
  for (size_t row = 0; row < height; ++row) {
    std::vector<Prototype::Row> rows(1);
    for (const auto& each : parameters) {
      const size_t followed =
          std::ranges::find(parameters, each.followed, &::ops::OpParamDef::name) - parameters.begin();
      if (followed < rows[0].size()) {
        for (Prototype::Row& cells : rows) cells.push_back(cells[followed]);
        continue;
      }
      const std::vector<ge::Format> formats = each.formats.empty() ? std::vector{ge::FORMAT_ND} : each.formats;
      std::vector<Prototype::Cell> cells;
      for (const ge::DataType dtype : choices_in(each.dtypes, each.any_dtype && !each.dtypes.empty(), row, each.name)) {
        for (const ge::Format format : choices_in(formats, each.any_format, row, each.name)) {
          cells.push_back({dtype, format});
        }
      }
      rows = extended(rows, cells);
    }
    all.insert(all.end(), rows.begin(), rows.end());
  }
  return all;
}

void replace_parameters(std::vector<::ops::OpParamDef>& general, const std::vector<::ops::OpParamDef>& special) {
  for (const auto& each : special) entry_named(general, each.name.c_str()) = each;
}

// `listed` starts with how an unsigned parameter lists its values.
std::vector<uint64_t> unsigned_values(std::span<const uint64_t> listed) {
  if (listed.size() < 2) return {};
  if (listed[0] == ASCENDC_TPL_UI_LIST) return {listed.begin() + 1, listed.end()};
  std::vector<uint64_t> values;
  const std::span<const uint64_t> ends = listed.subspan(2, std::min(2 * listed[1], listed.size() - 2));
  for (size_t at = 0; at + 1 < ends.size(); at += 2) {
    for (uint64_t value = ends[at]; value <= ends[at + 1] && values.size() <= kMostCombinations; ++value) {
      values.push_back(value);
    }
  }
  values.insert(values.end(), listed.begin() + 2 + std::ssize(ends), listed.end());
  return values;
}

std::vector<uint64_t> values_of(const TemplateValues& list, bool is_declaration) {
  if (list.kind == Kind::kUnsigned) return unsigned_values(std::span(list.values).subspan(is_declaration ? 1 : 0));
  std::vector<uint64_t> values = list.values;
  std::erase_if(values, [](uint64_t value) { return value >= ASCENDC_TPL_INPUT_BIAS; });
  return values;
}

}  // namespace

size_t Prototype::origin_of(size_t parameter) const {
  return std::ranges::find(parameters, parameters[parameter].name, &::ops::OpParamDef::name) - parameters.begin();
}

int npu_arch_of(std::string_view soc) {
  if (soc == "ascend910b" || soc == "ascend910_93") return 2201;
  if (soc == "ascend950" || soc == "ascend910_95") return 3510;
  if (soc == "ascend310b") return 3002;
  return soc == "ascend310p" ? 2002 : 0;
}

Prototype resolve(const Operator& op, std::string_view soc) {
  ::ops::OpDef::Definition definition = op.define().definition;
  Prototype prototype{.type = definition.type, .attributes = definition.attributes};
  const auto& configs = definition.core.configs;
  auto config = configs.find(std::string(soc));
  if (config == configs.end()) {
    config = std::ranges::find(configs, npu_arch_of(soc), [](const auto& each) { return npu_arch_of(each.first); });
  }
  if (config == configs.end()) return prototype;

  replace_parameters(definition.inputs, config->second.inputs);
  replace_parameters(definition.outputs, config->second.outputs);
  prototype.parameters = definition.inputs;
  prototype.parameters.insert(prototype.parameters.end(), definition.outputs.begin(), definition.outputs.end());
  prototype.input_count = definition.inputs.size();
  prototype.settings = config->second.settings;
  prototype.rows = rows_of(prototype.parameters);
  prototype.infer_shape = op.infer_shape != nullptr ? op.infer_shape : definition.infer_shape;
  prototype.tiling = op.tiling != nullptr ? op.tiling : definition.core.tiling;
  require(prototype.tiling != nullptr, prototype.type, " has no tiling function for ", soc);
  return prototype;
}

const Prototype& prototype_of(const Operator& op) {
  check(npu_arch_of(op.soc) == chip().npu_arch, ACLNN_ERR_INNER_FIND_KERNEL_ERROR, "the operator was built for ",
        op.soc, ", but the chip is ", chip().name, "; rebuild it or set OPAPI_SOC");
  std::call_once(op.resolved, [&] { op.prototype = std::make_shared<Prototype>(resolve(op, op.soc)); });
  return *op.prototype;
}

// From the lowest bit up, each parameter has a field: an unsigned one holds the value's place in its list.
uint64_t tiling_key(const KernelTemplate& kernel, const std::vector<uint64_t>& arguments) {
  if (arguments.size() != kernel.parameters.size()) return UINT64_MAX;
  uint64_t key = 0;
  uint64_t shift = 0;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const TemplateValues& parameter = kernel.parameters[index];
    const std::vector<uint64_t> values = values_of(parameter, true);
    const auto place = static_cast<uint64_t>(std::ranges::find(values, arguments[index]) - values.begin());
    if (place == values.size() || shift >= 64) return UINT64_MAX;
    key |= (parameter.kind == Kind::kUnsigned ? place : arguments[index]) << shift;
    shift += parameter.kind == Kind::kUnsigned ? parameter.values[0] : parameter.kind == Kind::kBool ? 1 : 8;
  }
  return key;
}

std::vector<std::vector<uint64_t>> instantiations(const KernelTemplate& kernel) {
  std::vector<std::vector<uint64_t>> all;
  for (const std::vector<TemplateValues>& selection : kernel.selections) {
    std::vector<std::vector<uint64_t>> lists(1);
    for (const TemplateValues& parameter : kernel.parameters) {
      const auto selected = std::ranges::find(selection, parameter.name, &TemplateValues::name);
      require(selected != selection.end(), "each ASCENDC_TPL_ARGS_SEL of ", kernel.name, " must name ", parameter.name);
      lists = extended(lists, values_of(*selected, false));
    }
    all.insert(all.end(), lists.begin(), lists.end());
  }
  return all;
}

}  // namespace opapi::custom
