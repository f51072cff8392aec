#version 450
layout(binding = 0) uniform texture2D picture;
layout(binding = 1) uniform sampler filtering;
layout(push_constant) uniform Constants { float gain; };
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 color;
void main() {
    color = gain * texture(sampler2D(picture, filtering), uv);
}
