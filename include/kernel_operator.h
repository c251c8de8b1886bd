// Ascend C for the emulated AI core. A kernel that needs only some parts compiles faster if it includes them itself.
#pragma once

#include "ascendc/arithmetic.h"
#include "ascendc/cast.h"
#include "ascendc/copy.h"
#include "ascendc/core.h"
#include "ascendc/global_memory.h"
#include "ascendc/list_tensor.h"
#include "ascendc/pipe.h"
#include "ascendc/simt.h"
#include "ascendc/sync.h"
#include "ascendc/tensor.h"
