#version 450
// Divides each face, and drops the one at the back.
layout(constant_id = 0) const float DETAIL = 16.0;
layout(vertices = 4) out;
layout(location = 0) in vec3 corner[];
layout(location = 0) out vec3 control[];

void main() {
    control[gl_InvocationID] = corner[gl_InvocationID];
    bool is_hidden = corner[0].z + corner[3].z > 1.0;
    gl_TessLevelOuter[gl_InvocationID] = is_hidden ? 0.0 : DETAIL;
    if (gl_InvocationID < 2)
        gl_TessLevelInner[gl_InvocationID] = DETAIL;
}
