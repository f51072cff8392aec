// Bends one grid of 160 by 16 squares into three shapes, one for each instance: a trefoil knot, its shadow
// and the floor. It needs no vertex buffer.
#version 450

layout(push_constant) uniform Camera { float aspect; };

layout(location = 0) out vec2 uv;
layout(location = 1) out vec3 normal;
layout(location = 2) out vec3 to_eye;
layout(location = 3) flat out int shape;

const int KNOT = 0, SHADOW = 1;
const ivec2 GRID = ivec2(160, 16);
const ivec2 CORNERS[6] = ivec2[](ivec2(0, 0), ivec2(1, 0), ivec2(1, 1), ivec2(0, 0), ivec2(1, 1), ivec2(0, 1));
const vec3 EYE = vec3(0.0, 9.0, 12.0), FOCUS = vec3(0.9, 2.2, 0.0);
const vec3 LIGHT = normalize(vec3(-0.6, 0.8, 0.35));
const float TURN = 6.2831853;

vec3 trefoil(float t) {
    vec3 p = vec3(sin(t) + 2.0 * sin(2.0 * t), 1.1 * sin(3.0 * t), cos(t) - 2.0 * cos(2.0 * t));
    return vec3(p.x, 2.9 + 0.7 * (p.y + p.z), 0.7 * (p.y - p.z));
}

void main() {
    int square = gl_VertexIndex / 6;
    vec2 grid = vec2(ivec2(square / GRID.y, square % GRID.y) + CORNERS[gl_VertexIndex % 6]) / vec2(GRID);
    vec2 angle = TURN * fract(grid);

    vec3 center = trefoil(angle.x);
    vec3 along = normalize(trefoil(angle.x + 0.05) - trefoil(angle.x - 0.05));
    vec3 across = normalize(cross(along, vec3(0.0, 1.0, 1.0)));
    normal = cos(angle.y) * across + sin(angle.y) * cross(across, along);
    vec3 position = center + 0.55 * normal;
    uv = grid * vec2(64.0, 8.0);

    shape = gl_InstanceIndex;
    if (shape == SHADOW) {
        position -= LIGHT * (position.y - 0.01) / LIGHT.y;
    } else if (shape != KNOT) {
        position = vec3(80.0 * grid.x - 40.0, 0.0, 16.0 - 80.0 * grid.y);
    }
    to_eye = EYE - position;

    vec3 forward = normalize(FOCUS - EYE), right = normalize(cross(forward, vec3(0.0, 1.0, 0.0)));
    vec3 view = -to_eye * mat3(right, cross(forward, right), forward);
    gl_Position = vec4(3.6 * view.xy / vec2(aspect, 1.0), view.z - 1.0, view.z);
}
