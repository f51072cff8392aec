#version 450
layout(location = 0) in uvec4 whole[4];
layout(location = 4) in uvec4 partial;
layout(binding = 0) buffer Result { uvec4 result[]; };
layout(push_constant) uniform Draw { int first_vertex, first_instance, vertices; };
void main() {
    int at = 5 * ((gl_InstanceIndex - first_instance) * vertices + gl_VertexIndex - first_vertex);
    for (int location = 0; location < 4; location++)
        result[at + location] = whole[location];
    result[at + 4] = uvec4(0, partial.y, 0, partial.w);
    gl_Position = vec4(0, 0, 0, 1);
    gl_PointSize = 1;
}
