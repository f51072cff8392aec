#version 450
layout(vertices = 3) out;
layout(location = 0) in float dead_in[];
layout(location = 1) in float fixed_in[];
layout(location = 2) in float live_in[];
layout(location = 0) out float dead[];
layout(location = 1) out float fixed_[];
layout(location = 2) out float live[];
layout(location = 3) patch out float total;

void main() {
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;
    dead[gl_InvocationID] = dead_in[gl_InvocationID] + 1.0;
    fixed_[gl_InvocationID] = fixed_in[gl_InvocationID];
    live[gl_InvocationID] = live_in[gl_InvocationID] + 1.0;
    total = live_in[0] + live_in[2];
    gl_TessLevelOuter = float[](1, 1, 1, 1);
    gl_TessLevelInner = float[](1, 1);
}
