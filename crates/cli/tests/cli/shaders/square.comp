// Squares each number of a buffer in place, and paints a pixel for it.
#version 450
layout(local_size_x = 4) in;
layout(binding = 0) buffer Numbers { uint numbers[]; };
layout(set = 1, binding = 2, rgba8) uniform image2D picture;
void main() {
    uint i = gl_GlobalInvocationID.x;
    numbers[i] *= numbers[i];
    ivec2 at = ivec2(i % 4, i / 4);
    imageStore(picture, at, imageLoad(picture, at) + vec4(numbers[i], 0, 1, 0) / 255.0);
}
