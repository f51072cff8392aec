#version 450
layout(constant_id = 0) const float GREEN = 0.0;
layout(constant_id = 1) const bool HAS_BLUE = false;
layout(location = 0) in float red;
layout(location = 0) out vec4 color;
void main() {
    color = vec4(red, GREEN, HAS_BLUE, 1);
}
