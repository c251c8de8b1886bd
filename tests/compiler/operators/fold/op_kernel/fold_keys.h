#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

struct FoldTiling {
  int64_t count;
  int64_t rounds;
};

ASCENDC_TPL_ARGS_DECL(Fold, ASCENDC_TPL_DATATYPE_DECL(T, C_DT_FLOAT, C_DT_INT32, ASCENDC_TPL_INPUT(0)),
                      ASCENDC_TPL_UINT_DECL(kFactor, ASCENDC_TPL_4_BW, ASCENDC_TPL_UI_MIX, 1, 1, 3, 10),
                      ASCENDC_TPL_BOOL_DECL(kMultiplies, 0, 1));

ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_FLOAT),
                                     ASCENDC_TPL_UINT_SEL(kFactor, ASCENDC_TPL_UI_RANGE, 1, 1, 2),
                                     ASCENDC_TPL_BOOL_SEL(kMultiplies, 0, 1)),
                ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_DATATYPE_SEL(T, C_DT_INT32),
                                     ASCENDC_TPL_UINT_SEL(kFactor, ASCENDC_TPL_UI_LIST, 10),
                                     ASCENDC_TPL_BOOL_SEL(kMultiplies, 0)));
