// Functions of the program as tasks of a stream.
#pragma once

#include "acl/acl_base.h"

namespace opapi::runtime {

// No thread takes the stream's reports any more.
void forget_subscriptions(aclrtStream stream);

}  // namespace opapi::runtime
