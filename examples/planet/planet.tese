#version 450
// Blows the cube up into a ball, and raises its land.
layout(quads, equal_spacing, ccw) in;
layout(location = 0) in vec3 control[];
layout(location = 0) out vec3 position;
layout(location = 1) out float height;

float terrain(vec3 at) {
    float sum = 0.0;
    for (float scale = 2.0; scale < 20.0; scale *= 2.0) {
        at = at.yzx * vec3(1, -1, 1) + 0.4 * sin(at.zxy * 2.0);
        sum += sin(scale * at.x + 1.0) * sin(scale * at.y) / scale;
    }
    return sum;
}

void main() {
    vec2 uv = gl_TessCoord.xy;
    vec3 up = normalize(mix(mix(control[0], control[1], uv.x), mix(control[2], control[3], uv.x), uv.y));
    height = terrain(up);
    position = up * (0.78 + 0.25 * max(height, 0.0));
    gl_Position = vec4(position.xy, 0.5 + 0.4 * position.z, 1);
}
