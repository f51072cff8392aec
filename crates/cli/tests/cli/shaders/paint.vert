#version 450
layout(location = 0) in vec2 position;
layout(location = 1) in vec4 color;
layout(location = 0) out vec4 shade;
layout(set = 1, binding = 2) uniform Tint { vec4 tint; };
void main() {
    gl_Position = vec4(position, 0.5, 1.0);
    shade = color * tint;
}
