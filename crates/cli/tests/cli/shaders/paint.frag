#version 450
layout(constant_id = 3) const float BLUE = 0.0;
layout(location = 0) in vec4 shade;
layout(location = 0) out vec4 color;
void main() {
    color = shade + vec4(0.0, 0.0, BLUE, 0.0);
}
