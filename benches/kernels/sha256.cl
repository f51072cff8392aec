// SHA-256 compression (FIPS 180-4) of one run of blocks for each work-item, fully unrolled.
// run: sha256 grid=128 group=64
// arg: in u32[4096] random 0 4294967296
// arg: u32 2
// arg: out u32[1024] any

constant uint ROUND[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2,
};

static uint right(uint word, uint bits) { return rotate(word, 32 - bits); }

static uint big_endian(uint word) { return as_uint(as_uchar4(word).wzyx); }

kernel void sha256(global const uint *restrict messages, uint blocks, global uint8 *restrict digests) {
    global const uint *words = messages + get_global_id(0) * blocks * 16;
    uint8 state = (uint8)(0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a, 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19);

    for (uint block = 0; block < blocks; block++, words += 16) {
        uint w[16];
        uint8 s = state;
#pragma unroll
        for (uint i = 0; i < 64; i++) {
            if (i < 16) {
                w[i] = big_endian(words[i]);
            } else {
                uint early = w[(i + 1) % 16], late = w[(i + 14) % 16];
                w[i % 16] += (right(early, 7) ^ right(early, 18) ^ early >> 3) + w[(i + 9) % 16]
                           + (right(late, 17) ^ right(late, 19) ^ late >> 10);
            }
            uint first = s.s7 + (right(s.s4, 6) ^ right(s.s4, 11) ^ right(s.s4, 25)) + bitselect(s.s6, s.s5, s.s4)
                       + ROUND[i] + w[i % 16];
            uint second = (right(s.s0, 2) ^ right(s.s0, 13) ^ right(s.s0, 22)) + bitselect(s.s0, s.s1, s.s0 ^ s.s2);
            s = (uint8)(first + second, s.s012, s.s3 + first, s.s456);
        }
        state += s;
    }
    digests[get_global_id(0)] = state;
}
