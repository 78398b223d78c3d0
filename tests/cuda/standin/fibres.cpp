// Runs a grid on the host: one block at a time, and one fibre for each of its threads.
#include <csetjmp>
#include <csignal>
#include <cstdlib>
#include <ucontext.h>

dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace fibres {

enum State { READY, AT_WARP_BARRIER, AT_BLOCK_BARRIER, DONE };
struct Fibre { jmp_buf resume; State state; char mailbox[16]; };

constexpr unsigned MAX_THREADS = 1024, STACK_BYTES = 64 << 10;
Fibre all[MAX_THREADS];
char stacks[MAX_THREADS][STACK_BYTES];
unsigned started, count, current;
jmp_buf scheduler;
sigjmp_buf on_fault;
void (*kernel)(void *);
void *arguments;

// _longjmp, unlike swapcontext, makes no system call.
void yield(State state) {
    all[current].state = state;
    if (!_setjmp(all[current].resume)) _longjmp(scheduler, 1);
}

void serve() {
    for (;;) {
        yield(DONE);
        kernel(arguments);
    }
}

void start(unsigned thread) {
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = {stacks[thread], 0, STACK_BYTES};
    makecontext(&context, serve, 0);
    current = thread;
    if (!_setjmp(scheduler)) setcontext(&context);
}

dim3 position(size_t index, dim3 size) {
    return {unsigned(index % size.x), unsigned(index / size.x % size.y),
            unsigned(index / size.x / size.y)};
}

void resume(unsigned thread) {
    current = thread;
    threadIdx = position(thread, blockDim);
    if (!_setjmp(scheduler)) _longjmp(all[thread].resume, 1);
}

bool release(State barrier) {
    bool any = false;
    for (unsigned thread = 0; thread < count; thread++)
        if (all[thread].state == barrier) all[thread].state = READY, any = true;
    return any;
}

void run_grid(bool backwards) {
    count = blockDim.x * blockDim.y * blockDim.z;
    while (started < count) start(started++);
    size_t blocks = size_t(gridDim.x) * gridDim.y * gridDim.z;
    for (size_t block = 0; block < blocks; block++) {
        blockIdx = position(backwards ? blocks - 1 - block : block, gridDim);
        release(DONE);
        do {
            for (unsigned turn = 0; turn < count; turn++) {
                unsigned thread = backwards ? count - 1 - turn : turn;
                if (all[thread].state == READY) resume(thread);
            }
        } while (release(AT_WARP_BARRIER) || release(AT_BLOCK_BARRIER));
    }
}

}  // namespace fibres

void standin_sync_block() { fibres::yield(fibres::AT_BLOCK_BARRIER); }
void standin_sync_warp() { fibres::yield(fibres::AT_WARP_BARRIER); }
unsigned standin_lane() { return fibres::current % 32; }

void *standin_mailbox(int lane) {
    using namespace fibres;
    unsigned thread = current / 32 * 32 + lane;
    bool is_there = lane >= 0 && lane < 32 && thread < count && all[thread].state != DONE;
    return is_there ? all[thread].mailbox : nullptr;
}

// Returns the signal by which the kernel faulted, or 0.
extern "C" int standin_run(void (*kernel)(void *), void *arguments, const dim3 *launch, int backwards) {
    fibres::kernel = kernel, fibres::arguments = arguments;
    gridDim = launch[0], blockDim = launch[1];

    const int signals[] = {SIGSEGV, SIGILL, SIGTRAP};
    struct sigaction ours = {}, theirs[3];
    ours.sa_handler = [](int signal) { siglongjmp(fibres::on_fault, signal); };
    for (int i = 0; i < 3; i++) sigaction(signals[i], &ours, &theirs[i]);
    int fault = sigsetjmp(fibres::on_fault, 1);
    if (fault) fibres::started = 0;  // Some are stuck halfway through the kernel.
    else fibres::run_grid(backwards);
    for (int i = 0; i < 3; i++) sigaction(signals[i], &theirs[i], nullptr);
    free(arguments);
    return fault;
}
