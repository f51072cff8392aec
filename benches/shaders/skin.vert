// Blends four bone matrices, and passes on what lights.frag reads.
#version 450

layout(binding = 0) uniform Camera { mat4 view_projection; };
layout(binding = 1) readonly buffer Skeleton { mat4 bones[]; };

layout(location = 0) in vec3 position;
layout(location = 1) in vec3 normal;
layout(location = 2) in vec2 uv;
layout(location = 3) in uvec4 joints;
layout(location = 4) in vec4 weights;

layout(location = 0) out vec3 world_position;
layout(location = 1) out vec3 world_normal;
layout(location = 2) out vec2 surface;
layout(location = 3) flat out uint material;

void main() {
    mat4 skin = mat4(0.0);
    for (int i = 0; i < 4; i++)
        skin += weights[i] * bones[joints[i]];
    vec4 world = skin * vec4(position, 1.0);
    gl_Position = view_projection * world;
    world_position = world.xyz;
    world_normal = normalize(mat3(skin) * normal);
    surface = uv;
    material = gl_InstanceIndex;
}
