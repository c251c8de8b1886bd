// The vendor's CPU mode needs this header for `<<<>>>`. opapi-cc needs none.
#pragma once

#include "acl/acl.h"
#include "tikicpulib.h"
