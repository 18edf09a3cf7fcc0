// Warp functions and atomics. For blocks of 80 threads, whose last warp is half full.

__device__ void check_full_warp(int lane)
{
    const unsigned all = 0xffffffff;
    assert(__shfl_sync(all, lane * 1.5, 5) == 7.5);
    assert(__shfl_sync(all, lane, 9, 8) == lane / 8 * 8 + 1);
    assert(__shfl_sync(all, lane, lane - 1) == (lane + 31) % 32);
    assert(__shfl_up_sync(all, lane, 3, 16) == (lane % 16 < 3 ? lane : lane - 3));
    assert(__shfl_down_sync(all, lane, 3, 16) == (lane % 16 > 12 ? lane : lane + 3));
    assert(__shfl_xor_sync(all, 1ll << lane << 20, 6) == 1ll << (lane ^ 6) << 20);
    assert(__shfl_xor_sync(all, lane, 16, 16) == lane % 16);
    assert(__ballot_sync(all, lane & 2) == 0xcccccccc);
    assert(__any_sync(all, lane == 31) && !__all_sync(all, lane) && __all_sync(all, 4));
    assert(__uni_sync(all, lane + 1) && !__uni_sync(all, lane));
    assert(__match_any_sync(all, lane / 4) == 0xfu << lane / 4 * 4);
    assert(__reduce_add_sync(all, lane) == 496 && __reduce_min_sync(all, lane - 4) == -4);

    // The two halves do different work, and then meet again.
    int value = lane;
    if (lane < 16) {
        for (int by = 8; by; by /= 2)
            value += __shfl_xor_sync(0xffff, value, by);
    } else {
        value = __shfl_sync(0xffff0000, value, 20);
    }
    assert(__shfl_xor_sync(all, value, 16) == (lane < 16 ? 20 : 120));
}

__global__ void k(int *out)
{
    const int t = threadIdx.x, lane = t % warpSize;
    if (t < 64)
        check_full_warp(lane);
    else
        assert(__ballot_sync(0xffff, 1) == 0xffff);
#ifdef __KSWEEP_HOST__
    if (lane % 2)
        assert(__activemask() == (t < 64 ? 0xaaaaaaaa : 0xaaaa));
#endif

    __shared__ unsigned up, down, bits, turn;
    __shared__ int least, most;
    __shared__ double sum;
    if (t == 0)
        sum = least = most = up = down = bits = turn = 0;
    __syncthreads();
    atomicInc(&up, 6);
    atomicDec(&down, 6);
    atomicOr(&bits, 1u << t % 5);
    atomicMin(&least, 3 - t);
    atomicMax_block(&most, t);
    atomicAdd(&sum, 0.5f);
    // Each thread waits for the one after it.
    while (atomicCAS(&turn, 79 - t, 80 - t) != 79 - t)
        continue;
    __syncthreads();
    assert(up == 3 && down == 4 && bits == 31 && least == -76 && most == 79 && sum == 40);
    assert(turn == 80);
    atomicAdd(out, 1);
}
