#version 450
layout(location = 1) flat in float fixed_;
layout(location = 2) flat in float live;
layout(location = 9) flat in float far;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(fixed_, live, far, 1);
}
