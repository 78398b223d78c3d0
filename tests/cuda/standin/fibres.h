// What a kernel needs of the scheduler in fibres.cpp.
struct dim3 { unsigned x, y, z; };

extern "C" {
extern dim3 threadIdx, blockIdx, blockDim, gridDim;
void standin_sync_block();
void standin_sync_warp();
unsigned standin_lane();
// Sixteen bytes that a lane of this warp shows to the others; null if it is absent or has returned.
void *standin_mailbox(int lane);
}
