extern "C" __global__ __aicore__ void stop() { asm("trap"); }
