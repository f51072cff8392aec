#version 450
#extension GL_KHR_shader_subgroup_ballot : require
layout(constant_id = 0) const bool LOOKS_ROUND = false;
layout(push_constant) uniform Triangle { vec2 corners[3]; float w, distance; };
layout(location = 0) out float costly;
void main() {
    gl_Position = vec4(corners[gl_VertexIndex % 3], 0, 1) * w;
    gl_CullDistance[0] = distance;
    costly = gl_VertexIndex;
    for (int i = 0; i < 500 + gl_InstanceIndex; i++) costly = sin(costly);
    if (LOOKS_ROUND) costly = subgroupBroadcastFirst(costly);
}
