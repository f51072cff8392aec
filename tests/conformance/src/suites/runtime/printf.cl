// OpenCL's printf. `mod.rs` explains the comments before each kernel.

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

// prints: item 0: 0.000000 0.00e+00 a -5000000000 100%
// prints: item 200: 50.000000 6.67e+01 i -4999999800 100%
kernel void print_scalars(global int *out) {
    int id = get_global_id(0);
    out[id] = id % 200 != 0 || printf("item %d: %f %.2e %c %ld 100%%\n", id, id / 4.0f, id / 3.0, 'a' + id % 24, id - 5000000000) == 0;
}

// prints: 1.00,2.00,3.00,4.00|0xfa,0xfb|-1,2,-3|1,2,3|   7,   8|0.5,1.5|1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1|9
kernel void print_vectors(global int *out) {
    int id = get_global_id(0);
    if (id == 1)
        printf("%2.2v4hlf|%#v2hhx|%v3hd|%v3hld|%4v2lu|%v2hg|%v16hhd|%d\n", (float4)(id, 2, 3, 4), (uchar2)(0xfa, 0xfb),
               (short3)(-id, 2, -3), (int3)(id, 2, 3), (ulong2)(7, 8), (half2)(0.5, 1.5), (char16)(id), 9);
    out[id] = 1;
}

// prints: [fives][  abc][]["a": b]
// prints: nothing else
kernel void print_strings(global int *out) {
    int id = get_global_id(0);
    if (id == 3) printf("[%s][%5s][%s][\"a\": %s]\n", "fives", "abc", "", "b");
    if (id == 287) printf("nothing else\n");
    out[id] = 1;
}

// lines: 288
kernel void print_from_all_lanes(global int *out) {
    out[get_global_id(0)] = printf("%u %u\n", (uint)get_group_id(0), (uint)get_local_id(0)) == 0;
}
