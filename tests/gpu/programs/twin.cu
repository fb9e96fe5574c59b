// Built twice. The two cubins differ only in a constant and in the number of the line that loads,
// so CUPTI gives them one CRC.
#ifndef FACTOR
#define FACTOR 3
#endif

extern "C" __global__ void twin(float *data)
{
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;

#if FACTOR == 3
    float value = data[i * 8] * FACTOR; // twin 3
#else
    float value = data[i * 8] * FACTOR; // twin 5
#endif
    data[i * 8] = value;
}
