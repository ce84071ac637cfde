/* The least that passes for a runtime. Every handle is the same byte, and no call does any work. */
#include <stdint.h>

static char handle;
static _Thread_local void *current;

int aclInit(const char *config) { (void)config; return 0; }
int aclFinalize(void) { return 0; }
const char *aclrtGetSocName(void) { return "Ascend910B3"; }
int aclrtGetRunMode(unsigned *mode) { *mode = 1; return 0; }
int aclrtGetDeviceCount(uint32_t *count) { *count = 1; return 0; }
int aclrtSetDevice(int32_t device) { (void)device; current = &handle; return 0; }
int aclrtResetDevice(int32_t device) { (void)device; return 0; }
int aclrtCreateContext(void **context, int32_t device) { (void)device; *context = current = &handle; return 0; }
int aclrtDestroyContext(void *context) { (void)context; return 0; }
int aclrtSetCurrentContext(void *context) { current = context; return 0; }
int aclrtGetCurrentContext(void **context) { *context = current; return current ? 0 : 107002; }
int aclrtCreateStream(void **stream) { *stream = &handle; return 0; }
int aclrtDestroyStream(void *stream) { (void)stream; return 0; }
int aclrtSynchronizeStream(void *stream) { (void)stream; return 0; }
