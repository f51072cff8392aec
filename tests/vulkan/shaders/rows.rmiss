#version 460
#extension GL_EXT_ray_tracing : require
struct Payload { uint depth, sum; float tiny; };
layout(location = 0) rayPayloadInEXT Payload payload;
layout(location = 0) callableDataEXT float data;

void main() {
    data = payload.tiny;
    executeCallableEXT(gl_LaunchIDEXT.z, 0);
    payload.sum += 1000 + floatBitsToUint(data) + floatBitsToUint(payload.tiny * 0.25);
}
