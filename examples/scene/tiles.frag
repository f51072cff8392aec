// A texture that repeats: glazed star tiles in colour, and a lattice in alpha.
#version 450

layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;

// The signed distance to an eight-pointed star, which is two squares.
float star(vec2 p, float radius) {
    p = abs(p);
    return min(max(p.x, p.y), (p.x + p.y) * sqrt(0.5)) - radius;
}

void main() {
    vec2 p = uv - 0.5;
    float pixel = fwidth(uv.x);
    float outer = star(p, 0.3535), inner = star(p, 0.16);

    vec3 glaze = outer > 0.0 ? vec3(0.12, 0.42, 0.55) : inner > 0.0 ? vec3(0.93, 0.90, 0.82) : vec3(0.85, 0.50, 0.22);
    float joint = min(abs(outer), abs(inner));
    color.rgb = mix(vec3(0.25, 0.27, 0.30), glaze, smoothstep(-pixel, pixel, joint - 0.008));
    color.a = clamp(0.5 + 4.0 * (length(p) - 0.36), 0.0, 1.0);
}
