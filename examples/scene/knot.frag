// Lights the shapes of knot.vert, and cuts a lattice out of the knot and its shadow.
#version 450

layout(binding = 0) uniform sampler2D tiles;

layout(location = 0) in vec2 uv;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec3 to_eye;
layout(location = 3) flat in int shape;
layout(location = 0) out vec4 color;

const int KNOT = 0, SHADOW = 1;
const vec3 LIGHT = normalize(vec3(-0.6, 0.8, 0.35));
const vec3 GOLD = vec3(1.0, 0.56, 0.12), DUSK = vec3(0.004, 0.008, 0.018);

void main() {
    float lattice = shape <= SHADOW ? texture(tiles, uv).a : 1.0;
    vec3 glaze = shape >= SHADOW ? texture(tiles, 0.6 * to_eye.xz * mat2(0.8, 0.6, -0.6, 0.8)).rgb : GOLD;
    // The edge of a hole covers some of a pixel's four samples.
    float edge = max(fwidthFine(lattice), 0.001);
    int covered = clamp(int((lattice - 0.5) / edge * 4.0 + 2.5), 0, 4);
    if (covered == 0)
        discard;
    gl_SampleMask[0] = (1 << covered) - 1;

    vec3 light;
    if (shape == KNOT) {
        vec3 eye = normalize(to_eye), n = normalize(gl_FrontFacing ? normal : -normal);
        float diffuse = max(dot(n, LIGHT), 0.0);
        float gleam = pow(max(dot(n, normalize(LIGHT + eye)), 0.0), 40.0);
        float rim = pow(1.0 - clamp(dot(n, eye), 0.0, 1.0), 3.0);
        light = gl_FrontFacing ? glaze * (0.06 + 0.8 * diffuse + 0.4 * rim) + vec3(1.0, 0.9, 0.7) * gleam
                               : vec3(0.45, 0.06, 0.02) * (0.08 + 0.5 * diffuse);
    } else {
        vec2 from_middle = to_eye.xz - vec2(-1.0, 12.0);
        float pool = exp(-0.022 * dot(from_middle, from_middle));
        light = DUSK + glaze * glaze * (shape == SHADOW ? vec3(0.05, 0.07, 0.11) : vec3(0.5)) * pool;
    }
    color = vec4(sqrt(light), 1.0);
}
