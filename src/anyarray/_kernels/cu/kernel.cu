// The one entry point. `program.py` puts the headers before it, and defines `Work` and `NAME`.

extern "C" __global__ void NAME(const Job job, const Work work)
{
    u64 threads = (u64)gridDim.x * blockDim.x;
#pragma unroll 1
    for (u64 item = (u64)blockIdx.x * blockDim.x + threadIdx.x; item < job.items; item += threads)
        work(job, item);
}
