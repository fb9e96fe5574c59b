// Has ranges and no capture: only_linked (returns | terminates | forks)
#include <csignal>
#include <cstring>
#include <sys/wait.h>
#include <unistd.h>

#include <gpuprof/gpuprof.h>

// Its header comes in a package of its own.
extern "C" cudaError_t cudaProfilerStart();
extern "C" cudaError_t cudaProfilerStop();

__global__ void inside()
{
}

__global__ void outside()
{
}

static bool child_can_use_cuda()
{
    int status = 1;

    if (fork() == 0) {
        alarm(10);
        outside<<<1, 1>>>();
        _exit(cudaDeviceSynchronize());
    }
    wait(&status);
    return status == 0;
}

int main(int, char **words)
{
    if (std::strcmp(words[1], "forks") == 0 && !child_can_use_cuda())
        return 3;
    gpuprof_range_begin("all");
    for (int i = 0; i < 3; i++) {
        outside<<<1, 1>>>();
        cudaProfilerStart();
        inside<<<1, 1>>>();
        cudaProfilerStop();
    }
    gpuprof_range_end();
    if (std::strcmp(words[1], "terminates") == 0)
        std::raise(SIGTERM);
    return cudaDeviceSynchronize();
}
