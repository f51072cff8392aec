#version 450
// Colours by height, and lights each facet by its own normal.
layout(location = 0) in vec3 position;
layout(location = 1) in float height;
layout(location = 0) out vec4 color;

void main() {
    vec3 normal = normalize(cross(dFdy(position), dFdx(position)));
    vec3 sea = mix(vec3(0.2, 0.55, 0.8), vec3(0.05, 0.2, 0.55), min(-4.0 * height, 1.0));
    vec3 land = mix(vec3(0.3, 0.65, 0.25), vec3(0.95, 0.9, 0.8), smoothstep(0.1, 0.5, height));
    float light = 0.2 + 0.85 * max(dot(normal, normalize(vec3(-0.5, -0.6, -0.7))), 0.0);
    color = vec4((height < 0.0 ? sea : land) * light, 1);
}
