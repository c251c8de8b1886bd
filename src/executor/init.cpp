#include "acl/acl_rt.h"
#include "aclnn/aclnn_base.h"

// Operators need no state beyond the runtime's, which may be initialised already.
aclnnStatus aclnnInit(const char* /*configPath*/) { return OK; }
aclnnStatus aclnnFinalize() { return OK; }
