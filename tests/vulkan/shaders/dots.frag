#version 460
#extension GL_EXT_mesh_shader : require
layout(location = 0) flat in float parts[2];
layout(location = 2) perprimitiveEXT in float own;
layout(location = 0) out vec4 color;

void main() {
    color = vec4(parts[0], parts[1], own, 1.0);
}
