// Vector types, 16-bit floats, mathematics and intrinsics. For one thread.
#include <cuda_bf16.h>
#include <cuda_fp16.h>

static_assert(alignof(float2) == 8 && alignof(float3) == 4 && alignof(float4) == 16, "");
static_assert(alignof(char4) == 4 && alignof(short4) == 8 && alignof(double2) == 16, "");
static_assert(sizeof(half) == 2 && alignof(half2) == 4 && sizeof(__nv_bfloat162) == 4, "");
static_assert(sizeof(sqrt(2.0f)) == 4 && sizeof(sqrt(2)) == 8 && sizeof(min(1.0f, 2.0)) == 8, "");

// Every finite value survives a round trip, and a tie between neighbours goes to the even one.
template <class T> __device__ void check_rounding(unsigned short infinity)
{
    for (unsigned short bits = 0; bits + 1 < infinity; bits++) {
        unsigned short pair[2] = {bits, (unsigned short)(bits + 1)};
        T values[2];
        memcpy(values, pair, sizeof pair);
        double low = float(values[0]), high = float(values[1]), middle = (low + high) / 2;
        assert(low < high && float(T(low)) == low && float(T(-low)) == -low);
        assert(float(T(middle)) == (bits % 2 ? high : low));
        assert(float(T(middle * (1 + 1e-12))) == high && float(T(middle * (1 - 1e-12))) == low);
    }
}

__device__ bool near(double a, double b)
{
    return fabs(a - b) < 1e-5;
}

__global__ void k(int *out)
{
    check_rounding<half>(0x7c00);
    check_rounding<__nv_bfloat16>(0x7f80);
    assert(__half_as_ushort(__float2half(0.1f)) == 0x2e66);
    assert(__bfloat16_as_ushort(__float2bfloat16(0.1f)) == 0x3dcd);
    assert(__half2float(__ushort_as_half(1)) == 0x1p-24f && float(half(65519.0f)) == 65504);
    assert(__hisinf(half(-65520.0f)) == -1 && __hisnan(half(nanf(""))));
    half h = 2048;
    h += half(1);
    assert(h == half(2048) && __half2int_rn(__float2half(2.5f)) == 2 && -h < h);
    half2 pair = __hfma2(__floats2half2_rn(1, 2), __float2half2_rn(3), __half2half2(hsqrt(half(4))));
    assert(__low2float(pair) == 5 && __half22float2(pair).y == 8);
    assert(__hmax(h, half(nanf(""))) == h && __hisnan(__hmin_nan(h, half(nanf("")))));
    assert(__hfma_relu(h, -h, h) == half(0) && __high2float(__hadd2_sat(pair, pair)) == 1);
    atomicAdd(&pair, pair);
    assert(__high2float(pair) == 16);

    assert(near(rsqrtf(4), 0.5) && near(__expf(1), 2.718282) && near(pow(2, 0.5f), 1.414214));
    assert(near(sinpif(0.25f), 0.707107) && cospi(0.5) == 0 && near(normcdf(1.0), 0.841345));
    float sine, cosine;
    sincosf(out[1] + 1, &sine, &cosine);
    assert(near(sine, 0.841471) && near(cosine, 0.540302));
    assert(fmaxf(nanf(""), 1) == 1 && fminf(1, nanf("")) == 1 && min(-1, 1u) == 1);
    assert(abs(-1.5f) == 1.5f && __saturatef(2) == 1);
    assert(__float2int_rn(2.5f) == 2 && __float2int_rd(-0.5f) == -1 && __float2uint_rz(-3) == 0);
    assert(__float2int_rz(1e20f) == 2147483647 && __float_as_uint(1) == 0x3f800000);
    assert(__popc(0xf0f) == 8 && __clz(0) == 32 && __ffs(8) == 4 && __brev(6) == 0x60000000);
    assert(__umulhi(1u << 31, 6) == 3 && __mul24(-2, 0x1000003) == -6);
    assert(__byte_perm(0x33221100, 0x77665544, 0x7250) == 0x77225500);
    assert(__funnelshift_l(0x80000000, 1, 1) == 3 && __dp4a(0x01ff0203, 0x01010101, 10) == 15);
    assert(fabs(erfinv(-0.25) + 0.2253120550121781) < 1e-15 && erfinv(0.0) == 0);
    assert(fabs(normcdfinv(0.975) - 1.959963984540054) < 1e-14 && isinf(erfinvf(1)));
    assert(fabs(erfc(erfcinv(1e-200)) / 1e-200 - 1) < 1e-12 && isnan(erfcinv(-0.1)));
    ++*out;
}
