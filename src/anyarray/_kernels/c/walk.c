#include "general.h"
static void walk(const Job *job, int axis, Run dst, Run src)
{
    Axis a = job->axes[axis];
    if (axis == job->ndim - 1) { general_row(job, dst, src, a.size); return; }
    for (int64_t i = 0; i < a.size; i++) {
        int64_t extra = axis == 0 && job->offsets ? job->offsets[i] : 0;
        walk(job, axis + 1, moved(dst, i * a.dst + (job->op == SCATTER ? extra : 0)), moved(src, i * a.src + (job->op == GATHER ? extra : 0)));
    }
}
void run_job(Job *job, int threads) { (void)threads; arrange_axes(job); walk(job, 0, job->dst, job->src); }
